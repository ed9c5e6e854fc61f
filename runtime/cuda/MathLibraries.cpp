#include "runtime/cuda/MathLibraries.h"

namespace sphere::runtime::cuda {

std::vector<std::string> listFiles(const std::string &stem, int lag) {
  std::vector<std::string> files;
  for (int version : listToolkitVersions())
    files.push_back(stem + std::to_string(version - lag));
  return files;
}

Cufft::Cufft() : Library("cuFFT", listFiles("libcufft.so.", 1), kToolkitRemedy) {}

const Cufft &Cufft::get() {
  static const Cufft *library = new Cufft;
  return *library;
}

std::string Cufft::describe(int status) const {
  static const std::map<int, std::string> texts = {
      {2,
       "out of device memory; free some, use a smaller batch, or shard the graph over more GPUs"},
      {4, "invalid value"},
      {5, "internal error, which is often too little device memory"},
      {6, "the transform did not run"},
      {7, "the library did not start"},
      {8, "unsupported size"}};
  return (texts.contains(status) ? texts.at(status) : "error") + " (" + std::to_string(status) +
         ")";
}

Cublas::Cublas() : Library("cuBLAS", listFiles("libcublas.so.", 0), kToolkitRemedy) {}

const Cublas &Cublas::get() {
  static const Cublas *library = new Cublas;
  return *library;
}

LibraryCalls::LibraryCalls(const Plan &plan, Context &context) {
  for (const Step &step : plan.steps) {
    if (const auto *fft = std::get_if<FftCall>(&step.call); fft && !ffts.contains(*fft))
      addFft(*fft, context);
    if (!std::holds_alternative<ProductCall>(step.call) || blas)
      continue;
    // A handle is slow to make and synchronises the device when it goes, so each context keeps one.
    static std::mutex mutex;
    static auto &handles = *new std::map<Context *, Blas>;
    std::scoped_lock lock(mutex);
    blas = &handles[&context];
    if (!blas->handle) {
      Cublas::get().create(&blas->handle);
      Cublas::get().setMathMode(blas->handle, Cublas::kExactReductions);
    }
    workBytes = std::max(workBytes, Cublas::kWorkBytes);
  }
}

void LibraryCalls::addFft(const FftCall &call, Context &context) {
  const Cufft &cufft = Cufft::get();
  FftPlan &plan = ffts[call];
  cufft.create(&plan.handle);
  plan.owner =
      context.own(&plan, [handle = plan.handle](Handle) { Cufft::get().destroy.call(handle); });
  cufft.setAutoAllocation(plan.handle, 0);
  // Without extents of its own, a layout is the dense one, and the strides are ignored.
  Cufft::Extent points = call.points;
  size_t bytes = 0;
  cufft.makePlan(plan.handle, 1, &points, nullptr, 1, 0, nullptr, 1, 0,
                 Cufft::kTypes[size_t(call.element)][call.isReal ? int(call.isInverse) : 2],
                 call.rows, &bytes);
  workBytes = std::max(workBytes, int64_t(bytes));
}

void LibraryCalls::run(const LibraryCall &call, std::span<void *const> buffers, void *work,
                       Handle stream) {
  const auto *fft = std::get_if<FftCall>(&call);
  if (!fft) {
    multiply(std::get<ProductCall>(call), buffers, work, stream);
    return;
  }
  const Cufft &cufft = Cufft::get();
  int plan = ffts.at(*fft).handle;
  std::scoped_lock lock(fftMutex);
  cufft.setStream(plan, stream);
  cufft.setWorkArea(plan, work);
  cufft.execute(plan, buffers[0], buffers[1], fft->isInverse ? Cufft::kInverse : Cufft::kForward);
}

/// To cuBLAS a row-major matrix is its own transpose, so the operands change places.
void LibraryCalls::multiply(const ProductCall &call, std::span<void *const> buffers, void *work,
                            Handle stream) {
  bool isDouble = call.result.element == ElementType::F64;
  auto getScale = [&](int value) -> const void * {
    static constexpr std::array<float, 2> kFloats = {0, 1};
    static constexpr std::array<double, 2> kDoubles = {0, 1};
    return isDouble ? static_cast<const void *>(&kDoubles[value]) : &kFloats[value];
  };
  auto locate = [&](const ProductCall::Matrices &matrices) {
    return static_cast<std::byte *>(buffers[matrices.buffer]) +
           matrices.offset * getBytes(matrices.element);
  };
  auto getType = [&](const ProductCall::Matrices &matrices) {
    return matrices.element == ElementType::BF16  ? Cublas::kBfloat
           : matrices.element == ElementType::F16 ? Cublas::kHalf
           : isDouble                             ? Cublas::kDouble
                                                  : Cublas::kFloat;
  };
  const auto &[batches, rows, columns, depth, lhs, rhs, result, rounds] = call;
  const Cublas &cublas = Cublas::get();
  std::scoped_lock lock(blas->mutex);
  // In this order: setting the stream resets the workspace.
  cublas.setStream(blas->handle, stream);
  cublas.setWorkspace(blas->handle, work, Cublas::kWorkBytes);
  cublas.multiply(blas->handle, rhs.isTransposed, lhs.isTransposed, columns, rows, depth,
                  getScale(1), locate(rhs), getType(rhs), rhs.lineStride, rhs.batchStride,
                  locate(lhs), getType(lhs), lhs.lineStride, lhs.batchStride, getScale(0),
                  locate(result), getType(result), result.lineStride, result.batchStride, batches,
                  isDouble ? Cublas::kDoubleSums
                  : rounds ? Cublas::kFloatSumsOfTf32
                           : Cublas::kFloatSums,
                  Cublas::kDefaultAlgorithm);
}

} // namespace sphere::runtime::cuda
