// What a contraction and the wide DISCO kernel share.

#pragma once

#include "codegen/cuda/Elements.h"
#include "passes/fusion/cuda/KernelForms.h"

namespace sphere::cuda {

/// The sums of one block.
struct ProductTile {
  explicit ProductTile(const Spec &spec)
      : rows(spec.getSchedule().getTileSizes()[0]), columns(spec.getSchedule().getTileSizes()[1]) {}

  [[nodiscard]] int64_t getWarpRows() const { return std::min<int64_t>(rows, 32); }
  [[nodiscard]] int64_t getWarpColumns() const { return rows * columns >= 8192 ? 64 : 32; }
  [[nodiscard]] int64_t getThreads() const {
    return 32 * rows / getWarpRows() * columns / getWarpColumns();
  }
  /// The shared memory through which the warps write their sums.
  [[nodiscard]] int64_t countDrainedElements() const {
    return getThreads() / 32 * getWarpRows() * 34;
  }
  void addTo(Spec &spec) const;

  int64_t rows, columns;
};

/// A flat index, and the labels that it runs over.
using Coordinate = std::pair<Index, llvm::ArrayRef<int64_t>>;

/// The index of each label of `wanted`, which are all among those of `coordinates`.
Point locate(Function &function, const ProductLabels &labels,
             llvm::ArrayRef<Coordinate> coordinates, llvm::ArrayRef<int64_t> wanted);

/// Adds the function `lhs` or `rhs` and its constants, for a panel of `step` along the depth.
void addPanel(Spec &spec, mlir::Value operand, llvm::ArrayRef<int64_t> operandLabels,
              const ProductLabels &labels, bool isLhs, int64_t step);

/// Adds the function `output`, which takes `width` neighbouring columns of a row.
void addProductOutput(Spec &spec, mlir::Value result, const ProductLabels &labels, int64_t width);

} // namespace sphere::cuda
