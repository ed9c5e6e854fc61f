// A choice for one op pays off at later ones: a transpose onto rings suits the stencil that
// follows, and one onto channels does not. So the search keeps the cheapest few ways to shard the
// values that are still live, extends each by every option of the next op, and decides at the
// return.

#include "dialect/analysis/Updates.h"
#include "passes/Passes.h"
#include "passes/sharding/Collectives.h"
#include "passes/sharding/PlacementOptions.h"

#include <deque>

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_PROPAGATESHARDINGS
#include "passes/Passes.h.inc"

namespace {

constexpr size_t kBeamWidth = 10;

/// Whether `op` compresses, or only arranges and scales what such an op takes.
bool leadsToCompression(Operation *op) {
  while (getTraits(op).access >= Access::Pointwise && op->hasOneUse())
    op = *op->user_begin();
  return getTraits(op).compresses;
}

/// For each value, the axes that some later op cannot cut.
DenseMap<Value, SmallVector<bool>> findAxesNeededWhole(Block &body) {
  DenseMap<Value, SmallVector<bool>> marks;
  for (Operation &op : llvm::reverse(body)) {
    if (!isa<Primitive>(op))
      continue;
    marks[op.getResult(0)].resize(getRank(op.getResult(0)));
    SmallVector<bool> ofResult = marks[op.getResult(0)];
    ShardedOp sharded(&op);
    for (auto [index, operand] : llvm::enumerate(op.getOperands())) {
      marks[operand].resize(getRank(operand));
      for (auto [axis, mark] : llvm::enumerate(marks[operand])) {
        std::optional<int64_t> resultAxis = sharded.findResultAxis(index, int64_t(axis));
        mark |= resultAxis ? ofResult[*resultAxis]
                           : !sharded.canCut(sharded.getRule().operands[index][axis]);
      }
    }
  }
  return marks;
}

/// Features or windows with several users would be stored, or even sent, where those are placed
/// differently.
void repeatFeatures(Block &body) {
  for (Operation &op : body) {
    for (Value operand : op.getOperands()) {
      if (isExpansion(operand) && llvm::any_of(operand.getUsers(), [&](Operation *user) {
            return user->isBeforeInBlock(&op);
          }))
        op.replaceUsesOfWith(operand, OpBuilder(&op).clone(*operand.getDefiningOp())->getResult(0));
    }
  }
}

double countLargestBytes(const Layout &layout, Value value) {
  return double(layout.countLargestShard() * getElementBytes(getElementType(value)));
}

class BeamSearch {
public:
  explicit BeamSearch(func::FuncOp function)
      : function(function), body(function.getBody().front()), layouts(function),
        neededWhole(findAxesNeededWhole(body)) {
    for (Operation &op : body)
      for (Value operand : op.getOperands())
        lastUsers[operand] = &op;
  }

  void run() {
    for (Operation &op : body.without_terminator()) {
      if (isa<Primitive>(op))
        place(&op);
      else if (auto loop = dyn_cast<LoopOp>(op))
        place(loop);
      else if (auto reshard = dyn_cast<ReshardOp>(op))
        charge(reshard.getInput(), [&](const Layout &) {
          return layouts.get(reshard.getSharding(), getShape(reshard));
        });
      prune(&op);
    }
    OperandRange results = body.getTerminator()->getOperands();
    for (auto [i, result] : llvm::enumerate(results))
      charge(result, [&](const Layout &from) { return getResultLayout(i, from); });
    const State &best = *std::ranges::min_element(states, {}, &State::price);
    for (const Choice *choice = best.last; choice; choice = choice->earlier)
      ShardedOp::write(choice->op, *choice->placement, layouts);
    for (auto [i, result] : llvm::enumerate(results))
      if (!getResultSharding(i))
        function.setResultAttr(i, kShardingAttr,
                               layouts.getAttr(getResultLayout(i, layouts.get(result))));
  }

private:
  struct Choice {
    Operation *op;
    const Placement *placement;
    const Choice *earlier;
  };

  struct State {
    /// One for each live value.
    SmallVector<const Layout *> layouts;
    double price = 0;
    const Choice *last = nullptr;
  };

  using PricedOptions = SmallVector<std::pair<const Placement *, double>>;

  static bool areEqual(ArrayRef<const Layout *> a, ArrayRef<const Layout *> b) {
    return llvm::all_of_zip(a, b,
                            [](const Layout *x, const Layout *y) { return x == y || *x == *y; });
  }

  ShardingAttr getResultSharding(size_t index) {
    return function.getResultAttrOfType<ShardingAttr>(index, kShardingAttr);
  }

  /// A result without a sharding stays where it is, but for the terms of a sum and the two parts of
  /// a complex number, which come together. An update goes where its argument is.
  Layout getResultLayout(size_t index, const Layout &from) {
    if (ShardingAttr sharding = getResultSharding(index))
      return layouts.get(sharding, getShape(body.getTerminator()->getOperand(index)));
    if (BlockArgument updated = getUpdatedArgument(function, index))
      return layouts.get(updated);
    Layout layout = from.withoutPartial();
    if (function.getResultAttr(index, kComplexAttr) && !layout.splits.empty())
      layout.splits.back() = Split(layout.splits.back().getExtent());
    return layout;
  }

  const Layout *getLayout(const State &state, Value value) {
    const Value *found = llvm::find(live, value);
    return found == live.end() ? &layouts.get(value) : state.layouts[found - live.begin()];
  }

  double priceChange(Value value, const Layout &from, const Layout &to) {
    return priceMessages(Route(layouts.getMesh(), from, to), value);
  }

  void charge(Value value, function_ref<Layout(const Layout &)> getWanted) {
    for (State &state : states) {
      const Layout &from = *getLayout(state, value);
      state.price += priceChange(value, from, getWanted(from));
    }
  }

  PricedOptions priceOptions(const ShardedOp &op, ArrayRef<const Layout *> operands) {
    PricedOptions options;
    for (Placement &placement :
         listPlacements(layouts.getMesh(), op, operands, neededWhole[op.getOp()->getResult(0)])) {
      double price = op.getPrice(placement);
      for (auto [value, from, to] :
           llvm::zip(op.getOp()->getOperands(), operands, op.getNeeds(placement, operands))) {
        price += priceChange(value, *from, to);
        // A spectral weight is as large as its layer's input, so it pays to split the degrees.
        if (op.getOp().getTraits().isProduct && *from == Layout::replicate(getShape(value)))
          price += BytePrices(value).stored * countLargestBytes(to, value);
      }
      options.emplace_back(&placements.emplace_back(std::move(placement)), price);
    }
    // Partial sums are added up where they are smallest.
    auto isComplete = [](const auto &option) { return option.first->result.partial.empty(); };
    if (!llvm::all_of(options, isComplete) && leadsToCompression(op.getOp()))
      llvm::erase_if(options, isComplete);
    return options;
  }

  void place(Operation *op) {
    ShardedOp sharded(op);
    SmallVector<std::pair<SmallVector<const Layout *>, PricedOptions>> known;
    std::vector<State> next;
    for (const State &state : states) {
      auto operands = llvm::map_to_vector(op->getOperands(),
                                          [&](Value operand) { return getLayout(state, operand); });
      auto *entry =
          llvm::find_if(known, [&](auto &seen) { return areEqual(seen.first, operands); });
      if (entry == known.end())
        entry = &known.emplace_back(operands, priceOptions(sharded, operands));
      for (auto [placement, price] : entry->second) {
        next.push_back({state.layouts, state.price + price,
                        &choices.emplace_back(Choice{op, placement, state.last})});
        next.back().layouts.push_back(&placement->result);
      }
    }
    live.push_back(op->getResult(0));
    states = std::move(next);
  }

  /// The body has a search of its own, so this one settles for its best state before it.
  void place(LoopOp loop) {
    states.resize(1);
    shardLoop(loop, llvm::map_to_vector(loop.getOperands(), [&](Value operand) {
                return getLayout(states.front(), operand);
              }));
  }

  /// Partial sums still have to be added up. Unless that counts, they crowd out all other states.
  double findDebt(const State &state) {
    double debt = 0;
    for (auto [value, layout] : llvm::zip(live, state.layouts))
      if (!layout->partial.empty())
        debt += BytePrices(value).network / 2 * countLargestBytes(*layout, value);
    return debt;
  }

  /// Forgets the values that `op` was the last to use, and keeps the cheapest distinct states.
  void prune(Operation *op) {
    for (size_t i = live.size(); i-- > 0;) {
      if (lastUsers.lookup_or(live[i], op) != op)
        continue;
      live.erase(live.begin() + i);
      for (State &state : states)
        state.layouts.erase(state.layouts.begin() + i);
    }
    // Equal prices keep their order, so that every rank decides alike.
    std::multimap<double, State *> byPrice;
    for (State &state : states)
      byPrice.emplace(state.price + findDebt(state), &state);
    std::vector<State> kept;
    for (State &state : llvm::make_pointee_range(llvm::make_second_range(byPrice)))
      if (kept.size() < kBeamWidth && llvm::none_of(kept, [&](const State &other) {
            return areEqual(other.layouts, state.layouts);
          }))
        kept.push_back(std::move(state));
    states = std::move(kept);
  }

  func::FuncOp function;
  Block &body;
  Layouts layouts;
  DenseMap<Value, SmallVector<bool>> neededWhole;
  DenseMap<Value, Operation *> lastUsers;
  SmallVector<Value> live;
  std::vector<State> states{1};
  std::deque<Placement> placements;
  std::deque<Choice> choices;
};

struct PropagateShardingsPass final : impl::PropagateShardingsBase<PropagateShardingsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (Layouts(function).isSerial()) {
      function.walk([](ReshardOp op) {
        op.replaceAllUsesWith(op.getInput());
        op.erase();
      });
    } else if (succeeded(verifyUnsharded(function)) && succeeded(verifyDecomposed(function))) {
      propagateShardings(function);
    } else {
      signalPassFailure();
    }
  }

  static LogicalResult verifyDecomposed(func::FuncOp function) {
    for (func::FuncOp graph : listGraphs(function))
      for (Operation &op : graph.front().without_terminator())
        if (!isa<Primitive, ReshardOp, LoopOp, TableOp, arith::ConstantOp>(op))
          return op.emitOpError("is no primitive; run --sphere-decompose first");
    return success();
  }
};

} // namespace

void propagateShardings(func::FuncOp function) {
  repeatFeatures(function.getBody().front());
  BeamSearch(function).run();
}

} // namespace sphere
