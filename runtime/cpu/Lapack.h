// The few routines of LAPACK and the BLAS that sphere calls. The library is loaded on first use, so
// that one build runs with or without it. Each routine ends in the lengths of its strings.

#pragma once

#include <cstdint>
#include <mutex>
#include <string>

namespace sphere::runtime {

struct Lapack {
  /// A library with 32-bit integers uses the lower half, so a status must start as 0.
  using Integer = int64_t;

  /// Throws Error, saying why, if there is none.
  static const Lapack &get();
  /// Some builds of OpenBLAS are not safe across threads.
  static std::unique_lock<std::mutex> takeTurn();

  using OnTriangle = void (*)(const char *triangle, const Integer *order, double *matrix,
                              const Integer *line, Integer *status, size_t);

  std::string file;
  OnTriangle factorise, invertFactorised;
  void (*findEigenvectors)(const char *job, const char *triangle, const Integer *order,
                           double *matrix, const Integer *line, double *values, double *work,
                           const Integer *workCount, Integer *integers, const Integer *integerCount,
                           Integer *status, size_t, size_t);
  void (*multiply)(const char *formOfA, const char *formOfB, const Integer *rows,
                   const Integer *columns, const Integer *depth, const double *alpha,
                   const double *a, const Integer *lineOfA, const double *b, const Integer *lineOfB,
                   const double *beta, double *c, const Integer *lineOfC, size_t, size_t);
};

} // namespace sphere::runtime
