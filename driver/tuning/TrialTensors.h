// The tuner runs a kernel apart from its graph, on tensors of its own. A result never shares the
// memory of an operand here, so a kernel that updates one can run again and again.

#pragma once

#include "dialect/ir/Dialect.h"
#include "runtime/HostBuffer.h"
#include "runtime/plan/Plan.h"

namespace sphere::tuning {

class TrialTensors {
public:
  /// With `wantsSameBits`, results match only if they are equal. Throws Error if the tensors do not
  /// fit into memory.
  TrialTensors(KernelOp kernel, bool wantsSameBits);
  /// For a whole program, whose results match if they differ by `tolerance` of the largest value.
  TrialTensors(const runtime::Signature &signature, double tolerance);

  [[nodiscard]] runtime::Signature getSignature() const;

  /// Those of the kernel's operands, and then those of its results.
  [[nodiscard]] std::span<void *const> getBuffers() const { return pointers; }

  /// Fills the operands with the same random numbers each time, from `least` up to 1.
  void drawOperands(double least);
  /// Marks all elements of the results as not written.
  void clearResults();
  /// Makes the results those that later ones must match. Returns whether all are finite.
  bool expectResults();
  /// Returns whether the results are the expected ones, up to rounding.
  [[nodiscard]] bool resultsMatch() const;

private:
  struct Tensor {
    runtime::TensorInfo info;
    runtime::HostBuffer data, expected;
    /// Of the finite expected values, after their parts are added up.
    double largest = 0;
  };

  void allocate();
  /// Nothing if the kernel has not written it.
  template <typename T> std::optional<double> read(const T *data, size_t size, size_t index) const;
  [[nodiscard]] bool matches(const Tensor &result) const;

  std::vector<Tensor> operands, results;
  std::vector<void *> pointers;
  /// Without it, that follows from the type of each result.
  std::optional<double> tolerance;
  /// Which of the orders that nothing reads are written depends on the tile.
  bool skipsOrders = false;
  /// How an `outer_sum` shares out its terms among its parts depends on the tile, too.
  size_t parts = 1;
};

} // namespace sphere::tuning
