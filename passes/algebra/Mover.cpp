#include "passes/algebra/Mover.h"

#include "passes/algebra/Cones.h"

using namespace mlir;

namespace sphere {
namespace {

/// Whether `op` is the product beside a stencil or the windows of a convolution. Its place was
/// chosen with the algorithm, perhaps by the user, and kernels rely on the form of its weights.
bool mixesFeatures(Operation *op) {
  auto sumsFeatures = [](Operation *user) {
    return getTraits(user).combiner && !getTraits(user).expands && hasWindow(user);
  };
  return getTraits(op).isProduct && (llvm::any_of(op->getOperands(), isExpansion) ||
                                     llvm::any_of(op->getUsers(), sumsFeatures));
}

int64_t countTagged(const Tags &tags) { return std::ssize(tags) - llvm::count(tags, kUntouched); }

/// The number of first axes that are parallel, and that all tensors of the op have alike.
int64_t countBatchAxes(const IndexRule &rule) {
  int64_t count = 0;
  while (count < std::ssize(rule.factors) && rule.factors[count] == FactorKind::Parallel &&
         llvm::all_of(
             rule.operands,
             [&](const Shape &factors) {
               return count < std::ssize(factors) && factors[count] == count;
             }))
    ++count;
  return count;
}

} // namespace

Mover::Mover(Operation *op, unsigned operand, Direction direction, TargetAttr target)
    : op(op), operand(operand), direction(direction), rule(cast<Primitive>(op).getIndexRule()),
      target(target), onlySelects(isa<GatherOp>(op) && !cast<GatherOp>(op).getRuns().hasFill()) {
  const Shape &own = rule.operands[operand];
  int64_t rank = getRank(op->getResult(0));
  lost = llvm::filter_to_vector(own, [&](int64_t factor) { return factor >= rank; });
  for (int64_t factor : llvm::seq(rank)) {
    auto holders = llvm::count_if(
        rule.operands, [&](const Shape &factors) { return llvm::is_contained(factors, factor); });
    if (!llvm::is_contained(own, factor))
      gained.push_back(factor);
    else if (holders > 1)
      kept.push_back(factor);
  }
  if (direction == Direction::Behind)
    std::swap(lost, gained);
}

std::optional<Mover> Mover::create(Operation *op, unsigned operand, Direction direction,
                                   TargetAttr target) {
  if (!canRebuild(op) || !(takesAnyOrder(op) || isa<GatherOp>(op)) || mixesFeatures(op))
    return std::nullopt;
  Mover mover(op, operand, direction, target);
  const Shape &own = mover.rule.operands[operand];
  bool takesDiagonal = llvm::any_of(own, [&](int64_t one) { return llvm::count(own, one) > 1; });
  SmallVector<bool> marks(op->getNumOperands());
  marks[operand] = true;
  if (mover.lost.empty() || takesDiagonal || !(mover.onlySelects || passesSums(op, marks, target)))
    return std::nullopt;
  return mover;
}

Value Mover::getStart() const {
  return direction == Direction::Ahead ? op->getOperand(operand) : op->getResult(0);
}

Tags Mover::getStartTags() const {
  Tags tags =
      direction == Direction::Ahead ? rule.operands[operand] : countUp(0, getRank(getStart()));
  for (int64_t &tag : tags)
    if (!llvm::is_contained(lost, tag) && !llvm::is_contained(kept, tag))
      tag = kUntouched;
  return tags;
}

double Mover::getGrowth() const {
  Shape extents = getFactorExtents(op);
  double growth = 1;
  for (int64_t factor : gained)
    growth *= double(extents[factor]);
  for (int64_t factor : lost)
    growth /= double(extents[factor]);
  return growth;
}

bool Mover::treatsAlike(Operation *other, const IndexRule &its, const Tags &tags) const {
  // A transform or a stencil counts its axes from the last, so only its batch may change.
  Traits traits = getTraits(other);
  bool changesAnywhere = takesAnyOrder(other) || (traits.onlyMoves() && !traits.expands);
  int64_t changeable = changesAnywhere ? std::ssize(tags) : countBatchAxes(its);
  for (auto [axis, tag] : llvm::enumerate(tags)) {
    bool areBothComplex = findParts(op) == tag && findParts(other) == int64_t(axis);
    if (tag != kUntouched && !areBothComplex &&
        (its.factors[axis] != FactorKind::Parallel || int64_t(axis) >= changeable))
      return false;
  }
  return isAlias(other) ||
         llvm::all_of(cast<Primitive>(other).getAxisMaps(),
                      [&](const AxisMap &map) { return tags[map.resultAxis] == kUntouched; });
}

std::optional<SmallVector<Tags>> Mover::findOperandTags(Operation *other, const Tags &tags) const {
  if (!canRebuild(other))
    return std::nullopt;
  IndexRule its = cast<Primitive>(other).getIndexRule();
  if (!treatsAlike(other, its, tags))
    return std::nullopt;
  std::optional<int64_t> parts = findParts(op);
  bool sharesParts = parts && findParts(other) && tags[*findParts(other)] == parts;
  SmallVector<Tags> all;
  SmallVector<bool> marks;
  for (auto [tensor, factors] : llvm::zip(other->getOperands(), its.operands)) {
    Tags &own = all.emplace_back();
    for (auto [factor, extent] : llvm::zip(factors, getShape(tensor))) {
      int64_t tag = factor < std::ssize(tags) ? tags[factor] : kUntouched;
      if (tag != kUntouched &&
          (llvm::is_contained(own, tag) || extent != getShape(other->getResult(0))[factor]))
        return std::nullopt;
      own.push_back(tag);
    }
    marks.push_back(llvm::any_of(lost, [&](int64_t tag) { return llvm::is_contained(own, tag); }));
    if (marks.back()) {
      if (countTagged(own) != countTagged(tags))
        return std::nullopt;
      continue;
    }
    // A complex mix does not commute with a scaling that tells the two parts apart.
    if (!takesAnyOrder(other) || (parts && !sharesParts && llvm::is_contained(own, *parts)))
      return std::nullopt;
    own.clear();
  }
  if ((!onlySelects && !passesSums(other, marks, target)) ||
      (mixesFeatures(other) && marks.front() && lost.size() != gained.size()))
    return std::nullopt;
  return all;
}

bool Mover::canMergeInto(OpOperand &use, const Tags &tags) const {
  Operation *user = use.getOwner();
  if (!getTraits(op).isProduct || !getTraits(user).isProduct || !canRebuild(user))
    return false;
  unsigned index = use.getOperandNumber();
  if (!passesSums(user, {index == 0, index == 1}, target) ||
      isExpansion(user->getOperand(1 - index)) ||
      (mixesFeatures(user) && lost.size() != gained.size()))
    return false;
  Shape factors = cast<Primitive>(user).getIndexRule().operands[index];
  int64_t ofParts = kUntouched;
  bool sums = false;
  for (auto [factor, tag] : llvm::zip(factors, tags)) {
    ofParts = findParts(user) == factor ? tag : ofParts;
    sums |= factor >= getRank(user->getResult(0)) && llvm::is_contained(lost, tag);
  }
  return sums && ofParts == findParts(op).value_or(kUntouched);
}

} // namespace sphere
