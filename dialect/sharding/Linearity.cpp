// A partial sum is a tensor of which each rank holds one term. An op may run on the terms, and
// leave their sum for later, only if that changes nothing but the rounding.
//
// Being linear in exact arithmetic is not enough. The terms 6 and -2, divided by 0, add up to NaN,
// where their sum gives infinity. So terms are scaled only by numbers that the compiler knows.

#include "dialect/sharding/Linearity.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace sphere {
namespace {

/// The factors of transforms and quadratures are smaller. A much larger one could overflow in the
/// terms, although they cancel.
constexpr double kLargestGain = 0x1p20;

enum class Role : uint8_t { Factor, Divisor };

/// Whether `value`, a tensor or a scalar, is known to scale terms safely.
bool isSafeScale(Value value, Role role) {
  auto isSafe = [role](const APFloat &number) {
    double size = std::abs(number.convertToDouble());
    return role == Role::Factor ? size <= kLargestGain : size >= 1 / kLargestGain;
  };
  if (FloatAttr number; matchPattern(value, m_Constant(&number)))
    return isSafe(number.getValue());
  if (DenseFPElementsAttr numbers; matchPattern(value, m_Constant(&numbers)))
    return numbers.isSplat() ? isSafe(numbers.getSplatValue<APFloat>())
                             : llvm::all_of(numbers.getValues<APFloat>(), isSafe);
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    return isa<Primitive>(owner) && isSafeScale(owner->getOperand(argument.getArgNumber()), role);
  }
  Operation *op = value.getDefiningOp();
  Traits traits = getTraits(op);
  if (traits.access == Access::Pointwise && op->getNumRegions() == 1)
    return isSafeScale(op->getRegion(0).front().back().getOperand(0), role);
  if (isa<arith::NegFOp, arith::ExtFOp>(op) || isAlias(op))
    return isSafeScale(op->getOperand(0), role);
  if (traits.onlyMoves() && op->getNumOperands() == 1)
    return isSafe(APFloat(traits.fill)) && isSafeScale(op->getOperand(0), role);
  return isa<TableOp>(op) && role == Role::Factor;
}

/// Whether a scalar region is a linear function of the arguments marked.
bool isLinearRegion(Region &region, ArrayRef<bool> arguments, bool takesAnyScale = false) {
  DenseSet<Value> linear;
  for (auto [argument, isMarked] : llvm::zip(region.getArguments(), arguments))
    if (isMarked)
      linear.insert(argument);
  auto isLinear = [&](Value value) { return linear.contains(value); };
  auto isTerm = [&](Value value) {
    return isLinear(value) || matchPattern(value, m_AnyZeroFloat());
  };
  for (Operation &op : region.front().without_terminator()) {
    OperandRange operands = op.getOperands();
    if (llvm::none_of(operands, isLinear))
      continue;
    auto scalesBy = [&](unsigned index, Role role) {
      return takesAnyScale ? !isLinear(operands[index]) : isSafeScale(operands[index], role);
    };
    using namespace arith;
    bool staysLinear =
        (isa<AddFOp, SubFOp, NegFOp, ExtFOp>(op) && llvm::all_of(operands, isTerm)) ||
        (isa<SelectOp>(op) && llvm::all_of(operands.drop_front(), isTerm)) ||
        (isa<MulFOp>(op) && (scalesBy(0, Role::Factor) || scalesBy(1, Role::Factor))) ||
        (isa<DivFOp>(op) && scalesBy(1, Role::Divisor));
    if (!staysLinear)
      return false;
    linear.insert(op.getResult(0));
  }
  return isLinear(region.front().back().getOperand(0));
}

/// A `select` by a mask may be there to drop NaN, which a weight's gradient would meet if the
/// weight came first. The tables of a resampling only choose among neighbours.
bool masks(Operation *op, ArrayRef<bool> operands) {
  return !op->getRegion(0).getOps<arith::SelectOp>().empty() &&
         !llvm::all_of_zip(op->getOperands(), operands, [](Value operand, bool isMarked) {
           return isMarked || operand.getDefiningOp<TableOp>();
         });
}

} // namespace

bool isLinearOnPaper(Primitive op, ArrayRef<bool> operands) {
  Traits traits = op.getTraits();
  if (traits.fill != 0 || !llvm::is_contained(operands, true) ||
      !llvm::all_of_zip(op->getOperands(), operands, [&](Value operand, bool isMarked) {
        return !isMarked || getElementType(operand) == getElementType(op->getResult(0));
      }))
    return false;
  if (traits.isProduct)
    return op->getNumOperands() == 2 && operands[0] != operands[1];
  if (op->getNumRegions() == 0)
    return op.isLinearIn(operands);
  return traits.combiner.value_or(Reduction::Sum) == Reduction::Sum && !masks(op, operands) &&
         isLinearRegion(op->getRegion(0), operands, /*takesAnyScale=*/true);
}

// These only move elements, or apply a table of their own.
bool BandedOp::isLinearIn(ArrayRef<bool>) { return true; }
bool ColumnFftOp::isLinearIn(ArrayRef<bool>) { return true; }
bool DftOp::isLinearIn(ArrayRef<bool>) { return true; }
bool FftOp::isLinearIn(ArrayRef<bool>) { return true; }
bool InterpolateOp::isLinearIn(ArrayRef<bool>) { return true; }
bool KfacUnpackOp::isLinearIn(ArrayRef<bool>) { return true; }
bool PackOp::isLinearIn(ArrayRef<bool>) { return true; }
bool ReshapeOp::isLinearIn(ArrayRef<bool>) { return true; }
bool RingFftOp::isLinearIn(ArrayRef<bool>) { return true; }
bool UnfoldOp::isLinearIn(ArrayRef<bool>) { return true; }
bool WignerOp::isLinearIn(ArrayRef<bool>) { return true; }

/// Only the rank of the first term writes the fill.
bool GatherOp::isLinearIn(ArrayRef<bool>) { return true; }

bool ConcatOp::isLinearIn(ArrayRef<bool> operands) { return !llvm::is_contained(operands, false); }

bool ContractOp::isLinearIn(ArrayRef<bool> operands) {
  return isSafeScale(operands[0] ? getRhs() : getLhs(), Role::Factor);
}

bool GemmOp::isLinearIn(ArrayRef<bool> operands) {
  return isSafeScale(operands[0] ? getRhs() : getLhs(), Role::Factor);
}

bool ComplexContractOp::isLinearIn(ArrayRef<bool> operands) {
  return isSafeScale(operands[0] ? getRhs() : getLhs(), Role::Factor);
}

bool MapOp::isLinearIn(ArrayRef<bool> operands) { return isLinearRegion(getBody(), operands); }

bool MapReduceOp::isLinearIn(ArrayRef<bool> operands) {
  return getTraits().combiner == Reduction::Sum && isLinearRegion(getBody(), operands);
}

/// Both of its factors are fields, which the compiler does not know.
bool OuterSumOp::isLinearIn(ArrayRef<bool>) { return false; }

/// It is linear in the values, but their weights are not known.
bool AttendOp::isLinearIn(ArrayRef<bool>) { return false; }

bool KfacInverseOp::isLinearIn(ArrayRef<bool>) { return false; }

} // namespace sphere
