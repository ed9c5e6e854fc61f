// cuSOLVER's Cholesky factorisation, inverse and symmetric eigenvectors, on lower triangles.

#include "test/cuda/stand-ins/Device.h"

#pragma GCC visibility push(default)
#include <cusolverDn.h>
#pragma GCC visibility pop

#include <algorithm>
#include <cmath>
#include <utility>

using namespace stand_in;
using sphere::ElementType;

struct cusolverDnContext {
  CUcontext context;
  CUstream stream = nullptr;
};

namespace {

struct Matrix {
  double &operator()(int row, int column) { return entries[size_t(column) * order + row]; }

  int order;
  std::vector<double> entries;
};

cusolverStatus_t withHandle(cusolverDnHandle_t handle, const std::function<void()> &body,
                            std::source_location caller = std::source_location::current()) {
  return cusolverStatus_t(enter(
      [&] {
        require(handle->context == getContext(), "the handle is of another context");
        body();
      },
      CUSOLVER_STATUS_INVALID_VALUE, caller));
}

/// Each routine asks for another amount.
int countWork(int order, int routine) { return order * routine + 7; }

/// `solve` returns the status.
void submit(cusolverDnHandle_t handle, cublasFillMode_t triangle, int order, double *data, int line,
            std::span<double> work, int routine, int *status,
            const std::function<int(Matrix &)> &solve) {
  checkNotCapturing();
  require(triangle == CUBLAS_FILL_MODE_LOWER && line == order, "the stand-in lacks that");
  require(std::ssize(work) >= countWork(order, routine), "the workspace is too small");
  size_t count = size_t(order) * order;
  checkDeviceMemory(data, count * sizeof(double), sizeof(double));
  checkDeviceMemory(work.data(), work.size_bytes(), sizeof(double));
  checkDeviceMemory(status, sizeof(int), sizeof(int));
  getStream(handle->stream).add([=] {
    Matrix matrix{order, device::readNumbers(data, count, ElementType::F64)};
    int result = solve(matrix);
    device::writeNumbers(data, matrix.entries, ElementType::F64);
    device::writeNumbers(work.data(), std::vector<double>(work.size(), NAN), ElementType::F64);
    device::write(status, &result, sizeof(result));
    return true;
  });
}

int factorise(Matrix &a) {
  for (int j = 0; j < a.order; ++j) {
    for (int i = j; i < a.order; ++i)
      for (int k = 0; k < j; ++k)
        a(i, j) -= a(i, k) * a(j, k);
    if (!(a(j, j) > 0))
      return j + 1;
    double root = std::sqrt(a(j, j));
    for (int i = j; i < a.order; ++i)
      a(i, j) /= root;
  }
  return 0;
}

int invertFactorised(Matrix &a) {
  Matrix inverse{a.order, std::vector<double>(a.entries.size())};
  for (int j = 0; j < a.order; ++j) {
    if (a(j, j) == 0)
      return j + 1;
    for (int i = j; i < a.order; ++i) {
      inverse(i, j) = double(i == j);
      for (int k = j; k < i; ++k)
        inverse(i, j) -= a(i, k) * inverse(k, j);
      inverse(i, j) /= a(i, i);
    }
  }
  for (int j = 0; j < a.order; ++j) {
    for (int i = j; i < a.order; ++i) {
      a(i, j) = 0;
      for (int k = i; k < a.order; ++k)
        a(i, j) += inverse(k, i) * inverse(k, j);
    }
  }
  return 0;
}

/// By Jacobi's rotations. Returns the eigenvalues, in no order.
std::vector<double> findEigenvectors(Matrix &vectors) {
  require(std::ranges::all_of(vectors.entries, [](double x) { return std::isfinite(x); }),
          "the iteration may never end on a matrix that is not finite");
  Matrix a = vectors;
  for (int j = 0; j < a.order; ++j) {
    for (int i = j; i < a.order; ++i) {
      a(j, i) = a(i, j);
      vectors(i, j) = vectors(j, i) = double(i == j);
    }
  }
  constexpr int kSweeps = 12;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (int p = 0; p < a.order; ++p) {
      for (int q = p + 1; q < a.order; ++q) {
        double angle = a(p, q) == 0 ? 0 : std::atan(2 * a(p, q) / (a(q, q) - a(p, p))) / 2;
        auto rotate = [c = std::cos(angle), s = std::sin(angle)](double &x, double &y) {
          y = s * std::exchange(x, c * x - s * y) + c * y;
        };
        for (int k = 0; k < a.order; ++k) {
          rotate(a(k, p), a(k, q));
          rotate(vectors(k, p), vectors(k, q));
        }
        for (int k = 0; k < a.order; ++k)
          rotate(a(p, k), a(q, k));
      }
    }
  }
  std::vector<double> values(a.order);
  for (int i = 0; i < a.order; ++i)
    values[i] = a(i, i);
  return values;
}

} // namespace

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
  return cusolverStatus_t(enter(
      [&] {
        checkNotCapturing();
        *handle = new cusolverDnContext{getContext()};
      },
      CUSOLVER_STATUS_NOT_INITIALIZED));
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return withHandle(handle, [&] { handle->stream = stream; });
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t, int order,
                                             double *, int, int *count) {
  return withHandle(handle, [&] { *count = countWork(order, 1); });
}

cusolverStatus_t cusolverDnDpotri_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t, int order,
                                             double *, int, int *count) {
  return withHandle(handle, [&] { *count = countWork(order, 2); });
}

cusolverStatus_t cusolverDnDsyevd_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t,
                                             cublasFillMode_t, int order, const double *, int,
                                             const double *, int *count) {
  return withHandle(handle, [&] { *count = countWork(order, 3); });
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t triangle, int order,
                                  double *matrix, int line, double *work, int count, int *status) {
  return withHandle(handle, [&] {
    submit(handle, triangle, order, matrix, line, {work, size_t(count)}, 1, status, factorise);
  });
}

cusolverStatus_t cusolverDnDpotri(cusolverDnHandle_t handle, cublasFillMode_t triangle, int order,
                                  double *matrix, int line, double *work, int count, int *status) {
  return withHandle(handle, [&] {
    submit(handle, triangle, order, matrix, line, {work, size_t(count)}, 2, status,
           invertFactorised);
  });
}

cusolverStatus_t cusolverDnDsyevd(cusolverDnHandle_t handle, cusolverEigMode_t job,
                                  cublasFillMode_t triangle, int order, double *matrix, int line,
                                  double *values, double *work, int count, int *status) {
  return withHandle(handle, [&] {
    require(job == CUSOLVER_EIG_MODE_VECTOR, "the stand-in lacks that");
    checkDeviceMemory(values, order * sizeof(double), sizeof(double));
    submit(handle, triangle, order, matrix, line, {work, size_t(count)}, 3, status,
           [values](Matrix &a) {
             device::writeNumbers(values, findEigenvectors(a), ElementType::F64);
             return 0;
           });
  });
}
