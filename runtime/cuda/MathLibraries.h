// cuFFT and cuBLAS. Neither owns work memory: each call gets it from the run's workspace, so runs
// on different streams share nothing.

#pragma once

#include "runtime/cuda/Context.h"

namespace sphere::runtime::cuda {

/// The strictest alignment that the two ask for.
inline constexpr int64_t kWorkAlignment = 256;

inline constexpr const char *kToolkitRemedy =
    "install it from the CUDA toolkit, or name its folder in SPHERE_CUDA_LIBRARY_PATH";

/// `lag` is how far the library's own version is behind the toolkit's.
std::vector<std::string> listFiles(const std::string &stem, int lag);

class Cufft final : public Library {
public:
  static const Cufft &get();

  /// By [element type][real, real inverse, complex].
  static constexpr std::array<std::array<int, 3>, 2> kTypes = {
      {{0x2a, 0x2c, 0x29}, {0x6a, 0x6c, 0x69}}};
  static constexpr int kForward = -1;
  static constexpr int kInverse = 1;

  using Extent = long long;
  Function<int(int *)> create{this, "cufftCreate"};
  Function<int(int)> destroy{this, "cufftDestroy"};
  Function<int(int, int)> setAutoAllocation{this, "cufftSetAutoAllocation"};
  Function<int(int, int, Extent *, Extent *, Extent, Extent, Extent *, Extent, Extent, int, Extent,
               size_t *)>
      makePlan{this, "cufftMakePlanMany64"};
  Function<int(int, Handle)> setStream{this, "cufftSetStream"};
  Function<int(int, void *)> setWorkArea{this, "cufftSetWorkArea"};
  Function<int(int, void *, void *, int)> execute{this, "cufftXtExec"};

private:
  Cufft();
  [[nodiscard]] std::string describe(int status) const override;
};

class Cublas final : public Library {
public:
  static const Cublas &get();

  static constexpr int kFloat = 0;
  static constexpr int kDouble = 1;
  static constexpr int kHalf = 2;
  static constexpr int kBfloat = 14;
  static constexpr int kFloatSums = 68;
  static constexpr int kDoubleSums = 70;
  static constexpr int kFloatSumsOfTf32 = 77;
  /// The parts of a long sum stay in f32, even if the result has 16 bits.
  static constexpr int kExactReductions = 16;
  static constexpr int kDefaultAlgorithm = -1;
  /// What NVIDIA recommends for Hopper and later; earlier GPUs need less.
  static constexpr int64_t kWorkBytes = int64_t(32) << 20;

  Function<int(Handle *)> create{this, "cublasCreate_v2"};
  Function<const char *(int)> getStatusString{this, "cublasGetStatusString"};
  Function<int(Handle, int)> setMathMode{this, "cublasSetMathMode"};
  Function<int(Handle, Handle)> setStream{this, "cublasSetStream_v2"};
  Function<int(Handle, void *, size_t)> setWorkspace{this, "cublasSetWorkspace_v2"};
  Function<int(Handle, int, int, int, int, int, const void *, const void *, int, int, long long,
               const void *, int, int, long long, const void *, void *, int, int, long long, int,
               int, int)>
      multiply{this, "cublasGemmStridedBatchedEx"};

private:
  Cublas();
  [[nodiscard]] std::string describe(int status) const override {
    return getStatusString.call(status);
  }
};

/// The library calls of one plan in one context, which must be current. Safe across threads.
class LibraryCalls {
public:
  LibraryCalls(const Plan &plan, Context &context);

  [[nodiscard]] int64_t getWorkBytes() const { return workBytes; }
  void run(const LibraryCall &call, std::span<void *const> buffers, void *work, Handle stream);

private:
  struct FftPlan {
    int handle = 0;
    Resource owner;
  };
  struct Blas {
    Handle handle = nullptr;
    std::mutex mutex;
  };

  void addFft(const FftCall &call, Context &context);
  void multiply(const ProductCall &call, std::span<void *const> buffers, void *work, Handle stream);

  int64_t workBytes = 0;
  std::mutex fftMutex;
  std::map<FftCall, FftPlan> ffts;
  Blas *blas = nullptr;
};

} // namespace sphere::runtime::cuda
