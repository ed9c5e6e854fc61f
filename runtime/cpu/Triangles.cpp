// The upper triangle of a row-major matrix is, to LAPACK, the lower one.

#include "runtime/cpu/Triangles.h"

#include "runtime/cpu/Lapack.h"
#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <cmath>

namespace sphere::runtime {
namespace {

using Kind = TriangleCall::Kind;

/// Where the diagonal entry of `row` lies in a packed triangle.
int64_t findDiagonal(int64_t row, int64_t order) { return row * (2 * order - row + 1) / 2; }

/// What dsyevd needs at least, and enough for its blocks in a small matrix.
int64_t countEigenWork(int64_t order) { return 1 + 70 * order + 2 * order * order; }
int64_t countEigenIntegers(int64_t order) { return 3 + 5 * order; }

template <typename From, typename To> void pack(const From *full, To *packed, int64_t order) {
  for (int64_t row = 0; row < order; ++row)
    std::copy_n(full + row * order + row, order - row, packed + findDiagonal(row, order));
}

template <typename From, typename To>
void unpackUpper(const From *packed, To *full, int64_t order) {
  for (int64_t row = 0; row < order; ++row)
    std::copy_n(packed + findDiagonal(row, order), order - row, full + row * order + row);
}

/// In bands of rows, which read whole cache lines of the columns.
template <typename T> void mirror(T *full, int64_t order) {
  constexpr int64_t kBand = 16;
  for (int64_t first = 0; first < order; first += kBand) {
    int64_t end = std::min(order, first + kBand);
    for (int64_t column = 0; column < end; ++column)
      for (int64_t row = std::max(first, column + 1); row < end; ++row)
        full[row * order + column] = full[column * order + row];
  }
}

/// These two return the inverse, or null. They overwrite `matrix`, after which their work lies.
const double *invertByCholesky(double *matrix, int64_t order, double damping) {
  const Lapack &lapack = Lapack::get();
  for (int64_t i = 0; i < order; ++i)
    matrix[i * order + i] += damping;
  int64_t status = 0;
  lapack.factorise("L", &order, matrix, &order, &status, 1);
  if (status == 0)
    lapack.invertFactorised("L", &order, matrix, &order, &status, 1);
  return status == 0 ? matrix : nullptr;
}

const double *invertByEigenvalues(double *matrix, int64_t order, double damping) {
  const Lapack &lapack = Lapack::get();
  int64_t entries = order * order;
  int64_t workCount = countEigenWork(order);
  int64_t integerCount = countEigenIntegers(order);
  double *values = matrix + entries;
  double *work = values + order;
  int64_t status = 0;
  lapack.findEigenvectors("V", "L", &order, matrix, &order, values, work, &workCount,
                          reinterpret_cast<int64_t *>(work + workCount), &integerCount, &status, 1,
                          1);
  if (status != 0)
    return nullptr;
  for (int64_t k = 0; k < order; ++k)
    for (int64_t i = k * order; i < (k + 1) * order; ++i)
      work[i] = matrix[i] / (values[k] + damping);
  constexpr double kOne = 1;
  constexpr double kZero = 0;
  lapack.multiply("N", "T", &order, &order, &order, &kOne, work, &order, matrix, &order, &kZero,
                  work + entries, &order, 1, 1);
  return work + entries;
}

template <typename T>
void invert(const TriangleCall &call, const T *input, const T *dampings, T *result,
            double *scratch) {
  int64_t entries = findDiagonal(call.order, call.order);
  std::unique_lock turn = Lapack::takeTurn();
  for (int64_t i = 0; i < call.count; ++i, input += entries, result += entries) {
    const double *inverse = nullptr;
    // LAPACK may never end on a NaN.
    if (std::isfinite(dampings[i]) &&
        std::all_of(input, input + entries, [](T entry) { return std::isfinite(entry); })) {
      unpackUpper(input, scratch, call.order);
      inverse = (call.kind == Kind::EigenInverse ? invertByEigenvalues : invertByCholesky)(
          scratch, call.order, dampings[i]);
    }
    if (inverse)
      pack(inverse, result, call.order);
    else
      std::fill_n(result, entries, NAN);
  }
}

template <typename T>
void runAs(const TriangleCall &call, std::span<void *const> buffers, void *scratch, int threads) {
  const auto *input = static_cast<const T *>(buffers.front());
  auto *result = static_cast<T *>(buffers.back());
  if (call.inverts()) {
    invert(call, input, static_cast<const T *>(buffers[1]), result, static_cast<double *>(scratch));
    return;
  }
  int64_t full = call.order * call.order;
  int64_t packed = findDiagonal(call.order, call.order);
  parallelFor(threads, call.count, [&](int, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (call.kind == Kind::Pack) {
        pack(input + i * full, result + i * packed, call.order);
      } else {
        unpackUpper(input + i * packed, result + i * full, call.order);
        mirror(result + i * full, call.order);
      }
    }
  });
}

} // namespace

int64_t getScratchBytes(const TriangleCall &call) {
  int64_t count = call.inverts() ? call.order * call.order : 0;
  if (call.kind == Kind::EigenInverse)
    count += call.order + countEigenWork(call.order) + countEigenIntegers(call.order);
  return count * int64_t(sizeof(double));
}

void run(const TriangleCall &call, std::span<void *const> buffers, void *scratch, int threads) {
  withFloatType(call.element, [&]<typename T>(T) { runAs<T>(call, buffers, scratch, threads); });
}

} // namespace sphere::runtime
