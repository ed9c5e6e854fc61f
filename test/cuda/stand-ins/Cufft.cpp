// cuFFT by the definition of the transform. It does all the harm that the real one may: it
// overwrites its work area and the input of a real inverse, and gives NaN for a spectrum that is
// not Hermitian.

#include "test/cuda/stand-ins/Device.h"

#pragma GCC visibility push(default)
#include <cufftXt.h>
#pragma GCC visibility pop

#include <complex>
#include <numbers>

using namespace stand_in;
using sphere::ElementType;

namespace {

constexpr size_t kWorkBytes = 1000;

struct Plan {
  CUcontext context;
  bool allocates = true;
  long long points = 0, rows = 0;
  cufftType type = CUFFT_C2C;
  CUstream stream = nullptr;
  void *work = nullptr;

  [[nodiscard]] ElementType getElement() const {
    return type == CUFFT_D2Z || type == CUFFT_Z2D || type == CUFFT_Z2Z ? ElementType::F64
                                                                       : ElementType::F32;
  }
  [[nodiscard]] bool readsReal() const { return type == CUFFT_R2C || type == CUFFT_D2Z; }
  [[nodiscard]] bool writesReal() const { return type == CUFFT_C2R || type == CUFFT_Z2D; }
  [[nodiscard]] long long countNumbers(bool isReal) const {
    return isReal ? points : 2 * (readsReal() || writesReal() ? points / 2 + 1 : points);
  }
};

std::map<cufftHandle, Plan> &getPlans() {
  static auto *plans = new std::map<cufftHandle, Plan>;
  return *plans;
}

cufftResult withPlan(cufftHandle handle, const std::function<void(Plan &)> &body,
                     std::source_location caller = std::source_location::current()) {
  return cufftResult(enter(
      [&] {
        require(getPlans().contains(handle) && getPlans()[handle].context == getContext(),
                "the plan is not one of the current context");
        body(getPlans()[handle]);
      },
      CUFFT_INVALID_VALUE, caller));
}

void transformRow(const Plan &plan, std::span<const std::complex<double>> roots, const double *from,
                  double *to) {
  std::vector<std::complex<double>> x(plan.points);
  for (long long p = 0; p < plan.points; ++p) {
    long long held = plan.writesReal() ? std::min(p, plan.points - p) : p;
    x[p] = plan.readsReal()
               ? from[p]
               : std::complex(from[2 * held], held == p ? from[2 * p + 1] : -from[2 * held + 1]);
    if (plan.writesReal() && 2 * p % plan.points == 0 && x[p].imag() != 0)
      x[p] = NAN;
  }
  for (long long m = 0; m < plan.countNumbers(plan.writesReal()) / (plan.writesReal() ? 1 : 2);
       ++m) {
    std::complex<double> sum;
    for (long long p = 0; p < plan.points; ++p)
      sum += x[p] * roots[m * p % plan.points];
    *to++ = sum.real();
    if (!plan.writesReal())
      *to++ = sum.imag();
  }
}

void transform(const Plan &plan, void *input, void *output, int sign) {
  long long fromRow = plan.countNumbers(plan.readsReal());
  long long toRow = plan.countNumbers(plan.writesReal());
  device::write(plan.work, std::vector<char>(kWorkBytes, -1).data(), kWorkBytes);
  std::vector<double> from = device::readNumbers(input, plan.rows * fromRow, plan.getElement());
  std::vector<double> to(plan.rows * toRow);
  std::vector<std::complex<double>> roots(plan.points);
  for (long long p = 0; p < plan.points; ++p)
    roots[p] = std::polar(1.0, sign * 2 * std::numbers::pi * double(p) / double(plan.points));
  for (long long row = 0; row < plan.rows; ++row)
    transformRow(plan, roots, &from[row * fromRow], &to[row * toRow]);
  device::writeNumbers(output, to, plan.getElement());
  if (plan.writesReal())
    device::writeNumbers(input, std::vector<double>(from.size(), NAN), plan.getElement());
}

} // namespace

cufftResult cufftCreate(cufftHandle *handle) {
  static cufftHandle count = 0;
  return cufftResult(
      enter([&] { getPlans()[ *handle = ++count] = {getContext()}; }, CUFFT_SETUP_FAILED));
}

cufftResult cufftDestroy(cufftHandle handle) {
  return withPlan(handle, [&](Plan &) { getPlans().erase(handle); });
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return withPlan(handle, [&](Plan &plan) { plan.allocates = allocates != 0 || plan.points != 0; });
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *points,
                                long long *inputExtents, long long, long long,
                                long long *outputExtents, long long, long long, cufftType type,
                                long long rows, size_t *workBytes) {
  return withPlan(handle, [&](Plan &plan) {
    checkNotCapturing();
    require(plan.points == 0, "a handle takes one plan");
    require(*points > 0 && rows > 0, "the sizes must be positive");
    require(rank == 1 && !inputExtents && !outputExtents && !plan.allocates,
            "the stand-in lacks that");
    plan.points = *points;
    plan.rows = rows;
    plan.type = type;
    *workBytes = kWorkBytes;
  });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return withPlan(handle, [&](Plan &plan) { plan.stream = stream; });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *work) {
  return withPlan(handle, [&](Plan &plan) { plan.work = work; });
}

cufftResult cufftXtExec(cufftHandle handle, void *input, void *output, int direction) {
  return withPlan(handle, [&](Plan &plan) {
    size_t bytes = getBytes(plan.getElement());
    // The real side too must be aligned as a complex number.
    checkDeviceMemory(input, plan.rows * plan.countNumbers(plan.readsReal()) * bytes, 2 * bytes);
    checkDeviceMemory(output, plan.rows * plan.countNumbers(plan.writesReal()) * bytes, 2 * bytes);
    checkDeviceMemory(plan.work, kWorkBytes, 256);
    require(input != output, "a transform in place needs padded rows");
    int sign = plan.readsReal() || (!plan.writesReal() && direction == CUFFT_FORWARD) ? -1 : 1;
    getStream(plan.stream).add([=] {
      require(getPlans().contains(handle), "a plan was destroyed before it ran");
      if (!countsTraffic())
        transform(plan, input, output, sign);
      return true;
    });
  });
}
