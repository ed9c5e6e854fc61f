#include "passes/gradients/Checkpoints.h"

#include "passes/loops/LoopDraft.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr double kMostCheckpoints = 80;
/// Splitting a shorter loop would save nothing.
constexpr int64_t kFewestSplitTrips = 6;

int64_t chooseLevels(int64_t trips) {
  int64_t levels = 1;
  while (
      levels<kMostCheckpointLevels &&double(levels) * std::pow(double(trips), 1 / double(levels))>
          kMostCheckpoints)
    ++levels;
  return levels;
}

/// A divisor of `trips` is preferred, since the trips that are left over need a loop of their own.
int64_t chooseOuterTrips(int64_t trips, int64_t levels) {
  int64_t ideal = std::max<int64_t>(2, std::lround(std::pow(double(trips), 1 / double(levels))));
  for (int64_t distance = 0; 3 * distance <= ideal; ++distance)
    for (int64_t outer : {ideal + distance, ideal - distance})
      if (trips % outer == 0)
        return outer;
  return ideal;
}

/// Builds a loop with the body of `loop`, on other operands.
LoopOp repeat(PrimitiveBuilder &builder, LoopOp loop, int64_t trips, ValueRange carried,
              ValueRange scanned) {
  auto copy = cast<LoopOp>(builder.clone(*loop));
  copy.setTrips(trips);
  copy.getCarriedMutable().assign(carried);
  copy.getScannedMutable().assign(scanned);
  for (unsigned i = copy.countCarried(); i < copy.getNumResults(); ++i)
    copy.getResult(i).setType(copy.getStackType(copy.getYielded()[i].getType()));
  return copy;
}

Value regroup(PrimitiveBuilder &builder, Value stack, int64_t axes, Shape leading) {
  llvm::append_range(leading, getShape(stack).drop_front(axes));
  return builder.reshape(stack, leading);
}

/// Replaces `loop` by nested ones, and returns those that take its place in its block.
SmallVector<LoopOp> split(LoopOp loop, int64_t levels) {
  int64_t trips = loop.countTrips();
  loop.setCheckpointed(true);
  if (levels == 1 || trips < kFewestSplitTrips || loop.getReversed())
    return {loop};
  int64_t outerTrips = chooseOuterTrips(trips, levels);
  int64_t innerTrips = trips / outerTrips;
  int64_t covered = outerTrips * innerTrips;
  unsigned carriedCount = loop.countCarried();
  PrimitiveBuilder builder(loop);
  auto cut = [&](int64_t start, int64_t count) {
    return llvm::map_to_vector(loop.getScanned(), [&](Value whole) {
      return count == trips ? whole : builder.slice(whole, 0, start, count);
    });
  };
  auto groups = llvm::map_to_vector(cut(0, covered), [&](Value whole) {
    return regroup(builder, whole, 1, {outerTrips, innerTrips});
  });

  LoopDraft draft(builder, outerTrips);
  PrimitiveBuilder inside = draft.atEnd();
  auto carried = llvm::map_to_vector(loop.getCarried(), [&](Value x) { return draft.carry(x); });
  auto scanned = llvm::map_to_vector(groups, [&](Value x) { return draft.scan(x); });
  LoopOp inner = repeat(inside, loop, innerTrips, carried, scanned);
  for (auto [i, result] : llvm::enumerate(inner.getResults()))
    draft.setYielded(i < carriedCount ? i : draft.stack(result), result);
  split(inner, levels - 1);
  SmallVector<LoopOp> loops = {draft.finish()};
  loops.front().setCheckpointed(true);

  SmallVector<Value> results(loops.front().getResults());
  for (Value &stack : llvm::drop_begin(results, carriedCount))
    stack = regroup(builder, stack, 2, {covered});
  if (covered < trips) {
    loops.push_back(repeat(builder, loop, trips - covered,
                           ArrayRef(results).take_front(carriedCount),
                           cut(covered, trips - covered)));
    for (auto [i, result, rest] : llvm::enumerate(results, loops.back().getResults()))
      result = i < carriedCount ? Value(rest)
                                : ConcatOp::create(builder, loop.getResult(i).getType(),
                                                   ValueRange{result, rest}, 0);
  }
  loop.replaceAllUsesWith(results);
  loop.erase();
  return loops;
}

void stackForBackwardPass(LoopOp loop, bool stacksResults) {
  Block &body = loop.getGraph().front();
  SmallVector<Value> wanted(body.getArguments().take_front(loop.countCarried()));
  for (Primitive op : body.getOps<Primitive>())
    if (stacksResults && !isCheaperToRepeat(op))
      wanted.push_back(op->getResult(0));
  llvm::erase_if(wanted, [&](Value value) { return bool(findStack(loop, value)); });
  LoopDraft draft(loop);
  for (Value value : wanted)
    draft.stack(value);
  draft.finish();
}

} // namespace

bool isCheaperToRepeat(Operation *op) {
  // A mask cannot be a result of the graph.
  if (llvm::any_of(op->getResults(), [](Value mask) { return !getElementType(mask).isFloat(); }))
    return true;
  Value result = op->getResult(0);
  auto isSmaller = [&](Value operand) { return countElements(operand) < countElements(result); };
  Traits traits = getTraits(op);
  return (traits.onlyMoves() && op->getNumOperands() == 1) || traits.expands || traits.widens ||
         (op->getNumOperands() == 0 && !isa<LoopOp>(op)) ||
         (traits.access == Access::Pointwise && llvm::all_of(op->getOperands(), isSmaller));
}

void addCheckpoints(Operation *end, ValueRange outputs, ValueRange variables,
                    Checkpointing policy) {
  auto ops = llvm::make_range(end->getBlock()->begin(), end->getIterator());
  ValueSet dependent(llvm::from_range, variables);
  ValueSet sources(llvm::from_range, outputs);
  for (Operation &op : ops)
    addDependents(&op, dependent);
  for (Operation &op : llvm::reverse(ops))
    addSources(&op, sources);
  SmallVector<LoopOp> passed;
  for (Operation &op : ops)
    if (isa<LoopOp>(op) && llvm::any_of(op.getResults(), [&](Value result) {
          return dependent.contains(result) && sources.contains(result);
        }))
      passed.push_back(cast<LoopOp>(op));
  for (LoopOp loop : passed) {
    int64_t own = policy.levels > 0 ? policy.levels : chooseLevels(loop.countTrips());
    for (LoopOp part : split(loop, loop.getCheckpointed() ? 1 : own))
      stackForBackwardPass(part, policy.stacksResults);
  }
}

Value findStack(LoopOp loop, Value entry) {
  for (unsigned i = loop.countCarried(); i < loop.getNumResults(); ++i)
    if (loop.getYielded()[i] == entry)
      return loop.getResult(i);
  return {};
}

} // namespace sphere
