// Moving ahead, M(T(x, y)) becomes T(M(x), M(y)), and moving behind is the reverse. Either way the
// ops of the cone are built again with other axes, and the mover is applied at the cone's far edge.
// If T is a product, that reassociates a chain: (A B) v becomes A (B v).

#include "passes/algebra/Cones.h"
#include "passes/algebra/Mover.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace sphere {
namespace {

/// A move is built only if a first estimate says that it saves this share of the price.
constexpr double kLeastPromise = 0.02;

struct Step {
  Operation *op;
  /// Those of each operand, and empty where the mover does not go.
  SmallVector<Tags> operandTags;
  /// Whether the mover ends in this op, by merging with its other factor.
  bool merges = false;
};

/// The ops that a mover passes, in the order in which it meets them.
class Cone {
public:
  explicit Cone(Mover given) : mover(std::move(given)) {
    tags[mover.getStart()] = mover.getStartTags();
    if (isAhead())
      depthOfUse[&mover.op->getOpOperand(mover.operand)] = 0;
    while (steps.size() < kDeepestCone && grow()) {
    }
  }

  [[nodiscard]] bool isAhead() const { return mover.direction == Direction::Ahead; }

  /// The tensors to which the mover is applied, once it has passed the first `depth` ops.
  [[nodiscard]] SmallVector<Value> listEdge(size_t depth) const {
    auto isPassed = [&](OpOperand &use) { return depthOfUse.lookup_or(&use, depth + 1) <= depth; };
    SmallVector<Operation *> inside = listOps(depth);
    inside.push_back(mover.op);
    SmallVector<Value> edge;
    for (Value value : llvm::make_first_range(tags)) {
      bool isInside = llvm::is_contained(inside, value.getDefiningOp());
      if (isAhead() ? !isInside && llvm::any_of(value.getUses(), isPassed)
                    : isInside && !llvm::all_of(value.getUses(), isPassed))
        edge.push_back(value);
    }
    return edge;
  }

  [[nodiscard]] SmallVector<Operation *> listOps(size_t depth) const {
    return llvm::map_to_vector(ArrayRef(steps).take_front(depth),
                               [](const Step &step) { return step.op; });
  }

  Mover mover;
  SmallVector<Step> steps;
  llvm::MapVector<Value, Tags> tags;

private:
  /// Tries the nearest op next, since all ops between it and the mover have been decided.
  bool grow() {
    for (size_t attempt = 0; attempt < kDeepestCone; ++attempt) {
      Operation *nearest = nullptr;
      auto consider = [&](Operation *op) {
        if (op && !tried.contains(op) && (!nearest || nearest->isBeforeInBlock(op) == isAhead()) &&
            isa<Primitive>(op))
          nearest = op;
      };
      for (Value value : llvm::make_first_range(tags)) {
        if (isAhead())
          consider(value.getDefiningOp());
        else
          llvm::for_each(value.getUsers(), consider);
      }
      if (!nearest)
        return false;
      tried.insert(nearest);
      if (isAhead() ? takeProducer(nearest) : takeUser(nearest))
        return true;
    }
    return false;
  }

  bool takeProducer(Operation *op) {
    if (!llvm::all_of(op->getUses(), [&](OpOperand &use) { return depthOfUse.contains(&use); }))
      return false;
    std::optional<SmallVector<Tags>> found = mover.findOperandTags(op, tags[op->getResult(0)]);
    if (!found)
      return false;
    // A tensor that is read in two ways, such as with its transpose, would need two movers.
    llvm::MapVector<Value, Tags> extended = tags;
    for (auto [operand, own] : llvm::zip(op->getOperands(), *found))
      if (!own.empty() && extended.try_emplace(operand, own).first->second != own)
        return false;
    tags = std::move(extended);
    enter({op, *found});
    return true;
  }

  bool takeUser(Operation *op) {
    IndexRule rule = cast<Primitive>(op).getIndexRule();
    OpOperand &use = *llvm::find_if(op->getOpOperands(),
                                    [&](OpOperand &some) { return tags.contains(some.get()); });
    Tags given = tags[use.get()];
    if (mover.canMergeInto(use, given)) {
      Step step{op, {{}, {}}, /*merges=*/true};
      step.operandTags[use.getOperandNumber()] = given;
      enter(std::move(step));
      return true;
    }
    Tags ofResult(getRank(op->getResult(0)), kUntouched);
    for (auto [factor, tag] : llvm::zip(rule.operands[use.getOperandNumber()], given))
      if (factor < std::ssize(ofResult))
        ofResult[factor] = tag;
    std::optional<SmallVector<Tags>> found = mover.findOperandTags(op, ofResult);
    if (!found || (*found)[use.getOperandNumber()] != given)
      return false;
    for (auto [operand, own] : llvm::zip(op->getOperands(), *found))
      if (!own.empty() && tags.lookup(operand) != own)
        return false;
    tags[op->getResult(0)] = ofResult;
    enter({op, *found});
    return true;
  }

  void enter(Step step) {
    for (auto [use, own] : llvm::zip(step.op->getOpOperands(), step.operandTags))
      if (!own.empty())
        depthOfUse[&use] = steps.size() + 1;
    steps.push_back(std::move(step));
  }

  /// For each use along which the mover goes, the depth from which it does.
  DenseMap<OpOperand *, size_t> depthOfUse;
  DenseSet<Operation *> tried;
};

/// Builds one move. Each tensor of the cone gets a counterpart. Its labels are the numbers of the
/// axes that it shares with that tensor, and ~f for a factor f that it gains from the mover.
class Rebuilder {
public:
  Rebuilder(const Cone &cone, size_t depth, Draft &draft)
      : cone(cone), mover(cone.mover), steps(ArrayRef(cone.steps).take_front(depth)),
        edge(cone.listEdge(depth)), extents(getFactorExtents(mover.op)), draft(draft) {
    draft.oldOps = cone.listOps(depth);
    draft.oldOps.push_back(mover.op);
  }

  void moveAhead() {
    for (Value value : edge) {
      Shape axes = listAxes(value);
      counterparts[value] = {applyMover(value, Labelled::inOrder(value), axes), axes};
    }
    // The last op gives the axes in the order of the mover's result, if it can.
    const Shape &own = mover.rule.operands[mover.operand];
    Shape wanted = countUp(0, getRank(mover.op->getResult(0)));
    for (int64_t &axis : wanted)
      axis = llvm::is_contained(own, axis) ? llvm::find(own, axis) - own.begin() : ~axis;
    for (const Step &step : llvm::reverse(steps))
      pass(step, &step == steps.begin() && takesAnyOrder(step.op)
                     ? wanted
                     : listAxes(step.op->getResult(0)));
    replace(mover.op->getResult(0), draft.arrange(counterparts.at(mover.getStart()), wanted));
  }

  void moveBehind() {
    Labelled input{mover.op->getOperand(mover.operand), mover.rule.operands[mover.operand]};
    for (int64_t &factor : input.labels)
      factor = llvm::is_contained(mover.gained, factor) ? ~factor : factor;
    counterparts[mover.getStart()] = input;
    finish(mover.getStart());
    for (const Step &step : steps) {
      Value result = step.op->getResult(0);
      draft.moveTo(step.op);
      if (step.merges) {
        replace(result, merge(step));
      } else {
        pass(step, listAxes(result));
        finish(result);
      }
    }
  }

private:
  void replace(Value old, Value replacement) {
    draft.oldResults.push_back(old);
    draft.newResults.push_back(replacement);
  }

  void finish(Value value) {
    if (llvm::is_contained(edge, value))
      replace(value,
              applyMover(value, getCounterpart(value, mover.op), countUp(0, getRank(value))));
  }

  /// The labels of a counterpart in which the gained axes stand where the first lost one did.
  [[nodiscard]] Shape listAxes(Value value) const {
    Shape axes;
    bool hasGained = false;
    for (auto [axis, tag] : llvm::enumerate(cone.tags.find(value)->second)) {
      if (!llvm::is_contained(mover.lost, tag))
        axes.push_back(int64_t(axis));
      else if (!std::exchange(hasGained, true))
        llvm::append_range(axes, llvm::map_range(mover.gained, std::bit_not()));
    }
    return axes;
  }

  Labelled getCounterpart(Value value, Operation *user) {
    const Labelled &counterpart = counterparts.at(value);
    if (takesAnyOrder(user))
      return counterpart;
    return {draft.arrange(counterpart, listAxes(value)), listAxes(value)};
  }

  /// Turns the labels of a counterpart into an op's. `ofAxes` has those of the old tensor, and the
  /// mover's factors follow from `offset` on.
  static Shape translate(ArrayRef<int64_t> axes, ArrayRef<int64_t> ofAxes, int64_t offset) {
    return llvm::map_to_vector(
        axes, [&](int64_t axis) { return axis >= 0 ? ofAxes[axis] : offset + ~axis; });
  }

  static SmallVector<Labelled> listOperands(Operation *op, const IndexRule &rule) {
    SmallVector<Labelled> operands;
    for (auto [operand, factors] : llvm::zip(op->getOperands(), rule.operands))
      operands.push_back({operand, factors});
    return operands;
  }

  /// Of `input` and the result, one is like `value` and the other like its counterpart.
  Value applyMover(Value value, const Labelled &input, ArrayRef<int64_t> axes) {
    Shape labels = cone.tags.find(value)->second;
    for (auto [axis, label] : llvm::enumerate(labels))
      label = label == kUntouched ? int64_t(extents.size() + axis) : label;
    SmallVector<Labelled> operands = listOperands(mover.op, mover.rule);
    operands[mover.operand] = {input.value, translate(input.labels, labels, 0)};
    Shape all = extents;
    llvm::append_range(all, getShape(value));
    return draft.rebuild(mover.op, operands, translate(axes, labels, 0), all);
  }

  SmallVector<Labelled> listNewOperands(const Step &step, const IndexRule &rule) {
    SmallVector<Labelled> operands = listOperands(step.op, rule);
    for (auto [operand, own] : llvm::zip(operands, step.operandTags)) {
      if (own.empty())
        continue;
      Labelled counterpart = getCounterpart(operand.value, step.op);
      operand = {counterpart.value,
                 translate(counterpart.labels, operand.labels, std::ssize(rule.factors))};
    }
    return operands;
  }

  void pass(const Step &step, const Shape &axes) {
    IndexRule rule = cast<Primitive>(step.op).getIndexRule();
    Value result = step.op->getResult(0);
    Shape all = getFactorExtents(step.op);
    llvm::copy(getShape(result), all.begin());
    all.append(extents);
    Shape labels = translate(axes, countUp(0, getRank(result)), std::ssize(rule.factors));
    Value rebuilt = draft.rebuild(step.op, listNewOperands(step, rule), labels, all);
    counterparts[result] = {rebuilt, axes};
  }

  /// W (M x) -> (W M) x, where the two products may share any of their labels.
  Value merge(const Step &step) {
    IndexRule rule = cast<Primitive>(step.op).getIndexRule();
    SmallVector<Labelled> operands = listNewOperands(step, rule);
    unsigned index = step.operandTags[0].empty() ? 1 : 0;
    const Tags &tags = step.operandTags[index];
    Labelled weights = listOperands(mover.op, mover.rule)[1 - mover.operand];
    for (int64_t &label : weights.labels)
      label = llvm::is_contained(tags, label)
                  ? rule.operands[index][llvm::find(tags, label) - tags.begin()]
                  : std::ssize(rule.factors) + label;

    int64_t rank = getRank(step.op->getResult(0));
    Labelled &other = operands[1 - index];
    auto isNeeded = [&](int64_t label) {
      return label < rank || llvm::is_contained(operands[index].labels, label);
    };
    Shape labels = llvm::filter_to_vector(other.labels, isNeeded);
    Shape added = llvm::filter_to_vector(weights.labels, [&](int64_t label) {
      return isNeeded(label) && !llvm::is_contained(labels, label);
    });
    int64_t firstSummed = llvm::find_if_not(other.labels, isNeeded) - other.labels.begin();
    labels.insert(labels.begin() + firstSummed, added.begin(), added.end());
    std::optional<int64_t> parts = findParts(step.op);
    other = {draft.multiply(mover.op, weights, other, labels,
                            findParts(mover.op) ? parts : std::nullopt),
             labels};
    return draft.multiply(step.op, operands[0], operands[1], countUp(0, rank), parts);
  }

  const Cone &cone;
  const Mover &mover;
  ArrayRef<Step> steps;
  SmallVector<Value> edge;
  Shape extents;
  Draft &draft;
  DenseMap<Value, Labelled> counterparts;
};

Move makeMove(const std::shared_ptr<const Cone> &cone, size_t depth) {
  auto build = [=](Draft &draft) {
    Rebuilder rebuilder(*cone, depth, draft);
    cone->isAhead() ? rebuilder.moveAhead() : rebuilder.moveBehind();
  };
  auto describe = [=] {
    return describeOp(cone->mover.op) + (cone->isAhead() ? " moved ahead of " : " moved behind ") +
           describeOps(cone->listOps(depth));
  };
  return {build, describe};
}

void listDepths(const std::shared_ptr<const Cone> &cone, const Prices &prices,
                SmallVectorImpl<Move> &moves) {
  double ofMover = prices.get(cone->mover.op).work;
  double growth = cone->mover.getGrowth();
  double passed = 0;
  bool hasPassedWork = false;
  bool merges = false;
  size_t width = 1;
  for (auto [index, step] : llvm::enumerate(cone->steps)) {
    passed += prices.get(step.op).work;
    hasPassedWork |= isWorthPassing(step.op);
    merges |= step.merges;
    SmallVector<Value> edge = cone->listEdge(index + 1);
    bool joinsBranches = edge.size() < std::exchange(width, edge.size());
    // Features and windows are never stored, so nothing may come between them and their product.
    if (!(isWorthPassing(step.op) || (hasPassedWork && joinsBranches)) ||
        llvm::any_of(edge, isExpansion))
      continue;
    double share = 0;
    for (Value value : edge)
      share += double(countElements(value)) / double(countElements(cone->mover.getStart()));
    if (merges || passed * growth + ofMover * share < (1 - kLeastPromise) * (passed + ofMover))
      moves.push_back(makeMove(cone, index + 1));
  }
}

} // namespace

void listMovesAlongAxes(Operation *op, const Prices &prices, SmallVectorImpl<Move> &moves) {
  for (Direction direction : {Direction::Behind, Direction::Ahead})
    for (unsigned operand : llvm::seq(op->getNumOperands()))
      if (std::optional<Mover> mover = Mover::create(op, operand, direction, prices.getTarget()))
        if (auto cone = std::make_shared<const Cone>(std::move(*mover)); !cone->steps.empty())
          listDepths(cone, prices, moves);
}

} // namespace sphere
