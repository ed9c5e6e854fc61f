#include "codegen/cpu/builder/RegisterTile.h"

using namespace mlir;

namespace sphere::cpu {

RegisterTile RegisterTile::choose(TargetAttr target, int64_t rows, int64_t columns,
                                  int64_t vectorsPerColumn) {
  // More than this on one side gains nothing, and would run out of address registers.
  constexpr int64_t kLongestSide = 12;
  RegisterTile best{1, 1};
  int64_t fewestLoads = INT64_MAX;
  for (int64_t r = 1; r <= std::min(rows, kLongestSide); ++r) {
    for (int64_t c = 1; c <= columns && c * vectorsPerColumn <= kLongestSide; ++c) {
      int64_t vectors = c * vectorsPerColumn;
      int64_t loads = divideUp(rows, r) * columns * vectorsPerColumn + divideUp(columns, c) * rows;
      if (r * vectors + std::min(r, vectors) + 1 <= target.getVectorRegisters() &&
          loads < fewestLoads) {
        fewestLoads = loads;
        best = {r, c};
      }
    }
  }
  return best;
}

// The shorter side is held in registers while the longer one passes through a single one.
Values addOuterProduct(Builder &b, Values sums, int64_t rows, Operand getRow, Operand getColumn,
                       function_ref<bool(int64_t)> isSubtracted) {
  int64_t columns = std::ssize(sums) / rows;
  bool holdsRows = rows <= columns;
  Values held =
      llvm::map_to_vector(llvm::seq(std::min(rows, columns)), holdsRows ? getRow : getColumn);
  for (int64_t i = 0; i < std::max(rows, columns); ++i) {
    Value passing = holdsRows ? getColumn(i) : getRow(i);
    for (int64_t j = 0; j < std::ssize(held); ++j) {
      int64_t column = holdsRows ? i : j;
      Value &sum = sums[(holdsRows ? j : i) * columns + column];
      sum = b.fma(isSubtracted && isSubtracted(column) ? b.neg(passing) : passing, held[j], sum);
    }
  }
  return sums;
}

} // namespace sphere::cpu
