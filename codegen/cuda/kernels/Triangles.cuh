// Symmetric matrices, each packed as its upper triangle row by row. A block takes one row of one
// matrix. To cuSOLVER, that triangle of a full matrix is the lower one.

#pragma once

#include "Basics.cuh"

template <typename T, long long kCount>
DEVICE void storeOne(const Target<T, kCount> &to, long long offset, T value) {
  to.template store<1>(offset, Pack<T, 1>{{value}});
}

template <typename T, long long kCount, long long kOrder, int kThreads> struct Triangles {
  static constexpr long long kPacked = kCount * kOrder * (kOrder + 1) / 2;
  static constexpr long long kFull = kCount * kOrder * kOrder;

  DEVICE long long findPacked(long long column) const {
    long long upper = least(row, column), lower = row + column - upper;
    return matrix * (kPacked / kCount) + lower + upper * (2 * kOrder - upper - 1) / 2;
  }
  DEVICE long long findFull(long long inRow, long long column) const {
    return (matrix * kOrder + inRow) * kOrder + column;
  }

  DEVICE void pack(const T *full, T *packed) const {
    for (long long column = row + threadIdx.x; column < kOrder; column += kThreads)
      storeOne(Target<T, kPacked>{packed}, findPacked(column),
               loadOne(Source<T, kFull>{full}, findFull(row, column)));
  }

  DEVICE void unpack(const T *packed, T *full) const {
    for (long long column = threadIdx.x; column < kOrder; column += kThreads)
      storeOne(Target<T, kFull>{full}, findFull(row, column),
               loadOne(Source<T, kPacked>{packed}, findPacked(column)));
  }

  /// Runs before cuSOLVER, to give it finite matrices, and after it. Each matrix has two statuses.
  template <bool kByEigenvalues>
  DEVICE void invert(const T *packed, const T *dampings, T *inverses, double *matrices,
                     const double *values, const int *statuses, bool isSolved) const {
    double damping = loadOne(Source<T, kCount>{dampings}, matrix);
    Source<double, kFull> solved{matrices};
    Source<int, 2 * kCount> status{statuses};
    for (long long column = (isSolved ? row : 0) + threadIdx.x; column < kOrder;
         column += kThreads) {
      double entry = loadOne(Source<T, kPacked>{packed}, findPacked(column));
      double damped = column == row ? entry + damping : entry;
      bool isFinite = damped - damped == 0;
      if (!isSolved) {
        storeOne(Target<double, kFull>{matrices}, findFull(row, column),
                 isFinite ? (kByEigenvalues ? entry : damped) : 0.0);
        continue;
      }
      double inverse = kByEigenvalues ? 0 : loadOne(solved, findFull(row, column));
      for (long long k = 0; kByEigenvalues && k < kOrder; ++k)
        inverse +=
            loadOne(solved, findFull(k, row)) * loadOne(solved, findFull(k, column)) /
            (loadOne(Source<double, kCount * kOrder>{values}, matrix * kOrder + k) + damping);
      bool exists = isFinite && loadOne(status, 2 * matrix) == 0 &&
                    (kByEigenvalues || loadOne(status, 2 * matrix + 1) == 0);
      storeOne(Target<T, kPacked>{inverses}, findPacked(column),
               exists ? T(inverse) : T(__uint_as_float(0x7fc00000)));
    }
  }

  long long matrix = blockIdx.x / kOrder;
  long long row = blockIdx.x % kOrder;
};
