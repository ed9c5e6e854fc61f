// The inner step of every product: an outer product of two sets of vectors, added to sums that
// stay in registers.

#pragma once

#include "codegen/cpu/builder/Builder.h"

namespace sphere::cpu {

struct RegisterTile {
  /// The tile that needs the fewest loads for `rows` by `columns`, where each column takes
  /// `vectorsPerColumn` vectors.
  static RegisterTile choose(TargetAttr target, int64_t rows, int64_t columns,
                             int64_t vectorsPerColumn);

  int64_t rows;
  int64_t columns;
};

using Operand = llvm::function_ref<mlir::Value(int64_t)>;

/// sums[r * n + c] += getRow(r) * getColumn(c), for `rows` rows and n = sums.size() / rows.
/// Columns for which `isSubtracted` holds are subtracted.
Values addOuterProduct(Builder &b, Values sums, int64_t rows, Operand getRow, Operand getColumn,
                       llvm::function_ref<bool(int64_t)> isSubtracted = nullptr);

} // namespace sphere::cpu
