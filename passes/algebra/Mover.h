// A mover is an op seen as a linear map of one operand, whose other operands are its weights. The
// index rule says which factors it takes `from` that operand, which it gives `to` its result, and
// which it keeps although its weights depend on them. It treats all other axes alike:
//
//   einsum "gol,gilm->golm"    from i    to o    kept g, l
//   slice, or a pad            from an axis      to a shorter or longer one
//   sum, or an integral        from some axes    to none
//
// It commutes with another op if that op treats all entries of the axes `from` or `to` alike, does
// not mix the entries of the kept ones, and is linear. A mover that only selects needs no
// linearity.

#pragma once

#include "passes/algebra/Draft.h"

namespace sphere {

enum class Direction : uint8_t { Ahead, Behind };

/// For each axis of a tensor, the factor of the mover that it is, or `kUntouched`.
using Tags = Shape;
inline constexpr int64_t kUntouched = -1;

class Mover {
public:
  static std::optional<Mover> create(mlir::Operation *op, unsigned operand, Direction direction,
                                     TargetAttr target);

  /// The tensor between the mover and the first op that it passes.
  [[nodiscard]] mlir::Value getStart() const;
  [[nodiscard]] Tags getStartTags() const;
  /// The factor by which the tensors that the mover passes grow.
  [[nodiscard]] double getGrowth() const;

  /// If the mover commutes with `other`, whose result has the tags `tags`, returns those of each
  /// operand. They are empty for an operand that the mover does not go to.
  [[nodiscard]] std::optional<llvm::SmallVector<Tags>> findOperandTags(mlir::Operation *other,
                                                                       const Tags &tags) const;
  /// Returns whether the user is a product which sums over an axis that the mover makes. The
  /// mover's weights can then be multiplied with its other factor first.
  [[nodiscard]] bool canMergeInto(mlir::OpOperand &use, const Tags &tags) const;

  mlir::Operation *op;
  unsigned operand;
  Direction direction;
  IndexRule rule;
  /// The factors that the tensors of the cone have now, and those that replace them in the move.
  Shape lost, gained;

private:
  Mover(mlir::Operation *op, unsigned operand, Direction direction, TargetAttr target);

  [[nodiscard]] bool treatsAlike(mlir::Operation *other, const IndexRule &its,
                                 const Tags &tags) const;

  TargetAttr target;
  Shape kept;
  bool onlySelects;
};

} // namespace sphere
