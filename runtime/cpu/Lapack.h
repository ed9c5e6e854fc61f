// The few routines of LAPACK and the BLAS that sphere calls. The library is loaded on first use, so
// that one build runs with or without it. Each routine ends in the lengths of its strings.

#pragma once

#include <mutex>
#include <string>

namespace sphere::runtime {

struct Lapack {
  /// Throws Error, saying why, if there is none.
  static const Lapack &get();
  /// Some builds of OpenBLAS are not safe across threads.
  static std::unique_lock<std::mutex> takeTurn();

  using OnTriangle = void (*)(const char *triangle, const int *order, double *matrix,
                              const int *line, int *status, size_t);

  std::string file;
  OnTriangle factorise, invertFactorised;
  void (*findEigenvectors)(const char *job, const char *triangle, const int *order, double *matrix,
                           const int *line, double *values, double *work, const int *workCount,
                           int *integers, const int *integerCount, int *status, size_t, size_t);
  void (*multiply)(const char *formOfA, const char *formOfB, const int *rows, const int *columns,
                   const int *depth, const double *alpha, const double *a, const int *lineOfA,
                   const double *b, const int *lineOfB, const double *beta, double *c,
                   const int *lineOfC, size_t, size_t);
};

} // namespace sphere::runtime
