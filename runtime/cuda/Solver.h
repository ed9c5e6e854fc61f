// cuSOLVER, and the inverses that it computes between two launches of a step's kernel.

#pragma once

#include "runtime/cuda/Context.h"

namespace sphere::runtime::cuda {

class Cusolver final : public Library {
public:
  static const Cusolver &get();

  static constexpr int kLower = 0;
  static constexpr int kWithVectors = 1;

  using Count = Function<int(Handle, int, int, double *, int, int *)>;
  using OnTriangle = Function<int(Handle, int, int, double *, int, double *, int, int *)>;
  Function<int(Handle *)> create{this, "cusolverDnCreate"};
  Function<int(Handle, Handle)> setStream{this, "cusolverDnSetStream"};
  Count countWorkToFactorise{this, "cusolverDnDpotrf_bufferSize"};
  OnTriangle factorise{this, "cusolverDnDpotrf"};
  Count countWorkToInvert{this, "cusolverDnDpotri_bufferSize"};
  OnTriangle invertFactorised{this, "cusolverDnDpotri"};
  Function<int(Handle, int, int, int, const double *, int, const double *, int *)>
      countWorkForEigenvectors{this, "cusolverDnDsyevd_bufferSize"};
  Function<int(Handle, int, int, int, double *, int, double *, double *, int, int *)>
      findEigenvectors{this, "cusolverDnDsyevd"};

private:
  Cusolver();
  [[nodiscard]] std::string describe(int status) const override;
};

/// The inverses of one plan in one context, which must be current. Safe across threads.
class Solver {
public:
  Solver(const Plan &plan, Context &context);

  [[nodiscard]] int64_t getWorkBytes() const { return workBytes; }
  /// For a step with a `TriangleCall` that inverts.
  void run(const Step &step, const Resource &kernel, std::vector<void *> buffers, void *work,
           Handle stream) const;

private:
  struct Shared {
    Handle handle = nullptr;
    std::mutex mutex;
  };

  [[nodiscard]] int countWork(const TriangleCall &call) const;

  int64_t workBytes = 0;
  /// The doubles that cuSOLVER itself gets.
  int workCount = 0;
  Shared *shared = nullptr;
};

} // namespace sphere::runtime::cuda
