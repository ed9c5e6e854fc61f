// s T(a) + t T(b) + c -> T(s a + t b) + c. The two terms are like two channels that a mix adds up,
// but each has ops of its own. So the cone takes in pairs of equal linear ops, one from each side.

#include "passes/algebra/Cones.h"
#include "passes/algebra/Redundancy.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr size_t kMostTerms = 8;
constexpr size_t kLongestPath = 12;

/// Whether all elements of `tensor` are one number.
bool isUniform(Value tensor, size_t depth = 0) {
  auto map = tensor.getDefiningOp<MapOp>();
  return getRank(tensor) == 0 ||
         (map && canRebuild(map) && depth < 2 &&
          llvm::all_of(map.getInputs(), [&](Value input) { return isUniform(input, depth + 1); }));
}

/// Returns the one scalar op of `op`, if it only adds or subtracts its two operands.
Operation *findAddition(Operation *op) {
  auto map = dyn_cast_if_present<MapOp>(op);
  if (!map || !canRebuild(op) || !llvm::all_of(op->getOpOperands(), isReadInPlace))
    return nullptr;
  Block &body = map.getBody().front();
  Operation *scalar = body.back().getOperand(0).getDefiningOp();
  return isa_and_present<arith::AddFOp, arith::SubFOp>(scalar) &&
                 llvm::equal(scalar->getOperands(), body.getArguments())
             ? scalar
             : nullptr;
}

/// The uses that lead from a sum to one of its terms, through further sums and scalings.
using Path = SmallVector<OpOperand *>;

void collectTerms(Path path, TargetAttr target, SmallVectorImpl<Path> &terms) {
  Value value = path.back()->get();
  if (!value.hasOneUse() || !canRebuild(value.getDefiningOp()) || terms.size() >= kMostTerms)
    return;
  Operation *op = value.getDefiningOp();
  SmallVector<OpOperand *> next;
  if (findAddition(op)) {
    next = {&op->getOpOperand(0), &op->getOpOperand(1)};
  } else if (isa<MapOp>(op)) {
    auto marks = llvm::map_to_vector(op->getOperands(), [](Value x) { return !isUniform(x); });
    if (llvm::count(marks, true) == 1 && passesSums(op, marks, target))
      if (OpOperand &scaled = op->getOpOperand(llvm::find(marks, true) - marks.begin());
          isReadInPlace(scaled))
        next = {&scaled};
  }
  if (next.empty())
    terms.push_back(path);
  path.push_back(nullptr);
  for (OpOperand *use : path.size() <= kLongestPath ? next : decltype(next)()) {
    path.back() = use;
    collectTerms(path, target, terms);
  }
}

using Pair = std::pair<Value, Value>;

/// The pairs of ops that two terms went through, from the last to the first.
class PairedCone {
public:
  struct Step {
    Operation *left, *right;
    /// The operands that the sum goes to.
    SmallVector<bool> marks;
    /// The pairs of tensors that are added, if the sum stops after this step.
    SmallVector<Pair> edge{};
  };

  PairedCone(Path left, Path right, TargetAttr target)
      : left(std::move(left)), right(std::move(right)), target(target) {
    uses[getTerms()] = 1;
    while (steps.size() < kDeepestCone && grow())
      steps.back().edge = llvm::to_vector(llvm::make_first_range(uses));
  }

  [[nodiscard]] Pair getTerms() const { return {left.back()->get(), right.back()->get()}; }

  Path left, right;
  SmallVector<Step> steps;

private:
  bool grow() {
    for (auto [pair, count] : uses) {
      Operation *a = pair.first.getDefiningOp();
      Operation *b = pair.second.getDefiningOp();
      if (a == b || !pair.first.hasNUses(count) || !pair.second.hasNUses(count) || !canRebuild(a) ||
          !canRebuild(b) || !areAlike(a, b))
        continue;
      SmallVector<bool> marks;
      for (auto [x, y] : llvm::zip(a->getOperands(), b->getOperands()))
        marks.push_back(x != y);
      // A bias that both sides share is no coefficient, but a further term of each.
      if (!passesSums(a, marks, target))
        llvm::fill(marks, true);
      if (!passesSums(a, marks, target))
        continue;
      uses.erase(pair);
      for (auto [x, y, isMarked] : llvm::zip(a->getOperands(), b->getOperands(), marks))
        if (isMarked)
          ++uses[{x, y}];
      steps.push_back({a, b, marks});
      return true;
    }
    return false;
  }

  TargetAttr target;
  /// How often the ops of the cone use each pair on its edge.
  llvm::MapVector<Pair, unsigned> uses;
};

class SumRebuilder {
public:
  SumRebuilder(const PairedCone &cone, Draft &draft) : cone(cone), draft(draft) {}

  void run(size_t depth) {
    Operation *root = cone.left.front()->getOwner();
    draft.oldOps.push_back(root);
    for (const Path *path : {&cone.left, &cone.right})
      for (OpOperand *use : llvm::drop_begin(*path))
        draft.oldOps.push_back(use->getOwner());

    DenseMap<Pair, Value> sums;
    for (Pair pair : cone.steps[depth - 1].edge) {
      Value left = climb(cone.left, pair.first, /*keepsOthers=*/false);
      sums[pair] = combine(root, left, climb(cone.right, pair.second, /*keepsOthers=*/false));
    }
    for (const PairedCone::Step &step : llvm::reverse(ArrayRef(cone.steps).take_front(depth))) {
      SmallVector<Value> operands(step.left->getOperands());
      for (auto [operand, other, isMarked] :
           llvm::zip(operands, step.right->getOperands(), step.marks))
        operand = isMarked ? sums.at({operand, other}) : operand;
      Pair results{step.left->getResult(0), step.right->getResult(0)};
      sums[results] = draft.clone(step.left, operands, getShape(results.first));
      draft.oldOps.append({step.left, step.right});
    }
    Value others = climb(cone.left, {}, /*keepsOthers=*/true);
    others = combine(root, others, climb(cone.right, {}, /*keepsOthers=*/true));
    Value joined = sums.at(cone.getTerms());
    draft.oldResults = {root->getResult(0)};
    draft.newResults = {others ? draft.add(others, joined) : joined};
  }

private:
  /// Adds or subtracts as `op` does. Null stands for zero.
  Value combine(Operation *op, Value a, Value b) {
    if (!b)
      return a;
    if (!a)
      return isa<arith::SubFOp>(findAddition(op)) ? draft.negate(b) : b;
    Shape labels = countUp(0, getRank(a));
    return draft.rebuild(op, {{a, labels}, {b, labels}}, labels, getShape(a));
  }

  /// Builds a scaling for `input`, whose shape may be another. Without one, builds a uniform tensor
  /// as a scalar.
  Value scale(Operation *op, OpOperand *scaled = nullptr, Value input = {}) {
    SmallVector<Labelled> operands;
    for (OpOperand &use : op->getOpOperands()) {
      if (&use == scaled)
        operands.push_back(Labelled::inOrder(input));
      else
        operands.push_back(
            {getRank(use.get()) == 0 ? use.get() : scale(use.get().getDefiningOp()), {}});
    }
    ArrayRef<int64_t> shape = input ? getShape(input) : ArrayRef<int64_t>();
    return draft.rebuild(op, operands, countUp(0, std::ssize(shape)), shape);
  }

  /// Computes one operand of the root with `term` at the end of `path`, and with or without the
  /// other terms on the way.
  Value climb(const Path &path, Value term, bool keepsOthers) {
    for (OpOperand *use : llvm::reverse(llvm::drop_begin(path))) {
      Operation *op = use->getOwner();
      if (findAddition(op)) {
        unsigned index = use->getOperandNumber();
        Value other = keepsOthers ? op->getOperand(1 - index) : Value();
        term = index == 0 ? combine(op, term, other) : combine(op, other, term);
      } else if (term) {
        term = scale(op, use, term);
      }
    }
    return term;
  }

  const PairedCone &cone;
  Draft &draft;
};

void listDepths(const std::shared_ptr<const PairedCone> &cone, SmallVectorImpl<Move> &moves) {
  SmallVector<Operation *> passed;
  size_t width = 1;
  for (const PairedCone::Step &step : cone->steps) {
    passed.push_back(step.left);
    bool joinsBranches = step.edge.size() < std::exchange(width, step.edge.size());
    if (!(isWorthPassing(step.left) || (joinsBranches && llvm::any_of(passed, isWorthPassing))) ||
        llvm::any_of(step.edge,
                     [](Pair pair) { return isExpansion(pair.first) || isExpansion(pair.second); }))
      continue;
    auto build = [cone, depth = passed.size()](Draft &draft) {
      SumRebuilder(*cone, draft).run(depth);
    };
    auto describe = [cone, passed] {
      return describeOp(cone->left.front()->getOwner()) + " moved ahead of " + describeOps(passed) +
             ", for two terms at once";
    };
    moves.push_back({build, describe});
  }
}

} // namespace

void listMovesOfSum(Operation *op, TargetAttr target, SmallVectorImpl<Move> &moves) {
  if (!findAddition(op))
    return;
  // Two terms on the same side have met in an earlier sum.
  SmallVector<Path> lefts;
  SmallVector<Path> rights;
  collectTerms({&op->getOpOperand(0)}, target, lefts);
  collectTerms({&op->getOpOperand(1)}, target, rights);
  for (const Path &left : lefts)
    for (const Path &right : rights)
      listDepths(std::make_shared<const PairedCone>(left, right, target), moves);
}

} // namespace sphere
