// The pass runs between decomposition and simplification. There each `map` is still one op of the
// graph, so a linear one has not yet merged with a `tanh`. The backward pass is built afterwards
// from the new order, and the taps keep its variables in place.

#include "passes/Passes.h"
#include "passes/algebra/Cones.h"
#include "passes/algebra/Redundancy.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_REORDER
#include "passes/Passes.h.inc"

namespace {

/// Prices know nothing of fusion and little of caches, so a move must save this share of them.
constexpr double kClearGain = 0.2;
/// On a mesh, messages may make up the rest of the gain.
constexpr double kPromisingGain = 0.02;
/// A smaller gain is less than a microsecond, and not worth another rounding.
constexpr double kLeastGain = 5e4;
/// Trials on a mesh take long, so only the best moves of an op get one.
constexpr size_t kMostTrials = 3;
constexpr int kMostSweeps = 4;

/// Returns the gain, or 0 unless it is at least `share` of the old price.
double findGain(Price before, Price after, double share) {
  double gain = before.work + before.overhead - after.work - after.overhead;
  return gain >= std::max(share * before.work, kLeastGain) ? gain : 0;
}

class Reorderer {
public:
  Reorderer(func::FuncOp function, TargetAttr target)
      : function(function), prices(target), isSerial(Layouts(function).isSerial()) {
    removeRedundancy(function.front());
  }

  Reorderer(LoopOp loop, const Reorderer &outer)
      : function(loop.getGraph()), prices(loop, outer.prices), isSerial(outer.isSerial) {
    removeRedundancy(function.front());
  }

  bool findsMove() {
    return llvm::any_of(function.front(), [&](Operation &op) {
      auto loop = dyn_cast<LoopOp>(op);
      return loop ? Reorderer(loop, *this).findsMove() : !listBest(&op).empty();
    });
  }

  void run(const MeshPrices *outer = nullptr) {
    if (!isSerial)
      mesh.emplace(function, prices, outer);
    improveAll();
    for (LoopOp loop : function.getOps<LoopOp>())
      Reorderer(loop, *this).run(mesh ? &*mesh : nullptr);
  }

private:
  void improveAll() {
    // On a mesh, a move changes the prices of others, so two might undo each other for ever.
    size_t budget = 4 * function.front().getOperations().size();
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      size_t before = budget;
      for (Operation *op = &function.front().front(); op && budget > 0;) {
        Operation *resumed = improve(op);
        budget -= resumed ? 1 : 0;
        op = resumed ? resumed : op->getNextNode();
      }
      if (budget == before)
        return;
    }
  }

  void build(const Move &move, Draft &draft) {
    move.build(draft);
    for (Operation *added : draft.newOps)
      prices.follow(added);
  }

  /// Lists the moves of `op` that gain on one rank, from the best one down.
  SmallVector<Move> listBest(Operation *op) {
    SmallVector<Move> moves;
    if (canRebuild(op)) {
      listMovesAlongAxes(op, prices, moves);
      listMovesOfSum(op, prices.getTarget(), moves);
    }
    // Of equal gains, the first stays first.
    std::multimap<double, Move *, std::greater<>> byGain;
    for (Move &move : moves) {
      Draft draft(op);
      build(move, draft);
      if (!draft.fitsLimits())
        continue;
      if (double gain = findGain(prices.get(draft.oldOps), prices.get(draft.newOps),
                                 isSerial ? kClearGain : kPromisingGain))
        byGain.emplace(gain, &move);
    }
    SmallVector<Move> best;
    for (Move *move : llvm::make_second_range(byGain))
      if (best.size() < kMostTrials)
        best.push_back(std::move(*move));
    return best;
  }

  /// Makes the best move of `op`, if any. Returns the op at which to go on, or null if none paid.
  Operation *improve(Operation *op) {
    for (const Move &move : listBest(op)) {
      Draft draft(op);
      build(move, draft);
      auto [before, after] = mesh ? mesh->compare(draft)
                                  : std::pair(prices.get(draft.oldOps), prices.get(draft.newOps));
      if (findGain(before, after, kClearGain) == 0)
        continue;
      addNote(draft, llvm::formatv("reordered: {0}; relative cost of the written order {1:F2}",
                                   move.describe(), before.work / std::max(after.work, 1.0)));
      Operation *next = op;
      while (llvm::is_contained(draft.oldOps, next))
        next = next->getNextNode();
      for (Operation *added : draft.newOps)
        next = added->isBeforeInBlock(next) ? added : next;
      if (mesh)
        mesh->accept(draft);
      draft.commit();
      return next;
    }
    return nullptr;
  }

  /// The note is a name in the location, since that survives when later passes replace the op. It
  /// goes to the dearest op that is no mere copy or formula, as those may merge into others.
  void addNote(const Draft &draft, const std::string &text) {
    Operation *op = std::ranges::max(draft.newOps, {}, [&](Operation *some) {
      return std::pair(isWorthPassing(some), prices.get(some).work);
    });
    op->setLoc(NameLoc::get(StringAttr::get(op->getContext(), text), op->getLoc()));
  }

  func::FuncOp function;
  Prices prices;
  bool isSerial;
  std::optional<MeshPrices> mesh;
};

struct ReorderPass final : impl::ReorderBase<ReorderPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function.getBody().hasOneBlock() || function->hasAttr(kArenaBytesAttr) ||
        function->hasAttr(kRankAttr))
      return;
    // Merging equal ops this early may change a plan, so most graphs are only looked at in a copy.
    TargetAttr target = getTarget(function);
    OwningOpRef<ModuleOp> scratch = createScratchModule(function, target);
    func::FuncOp copy = function.clone();
    scratch->push_back(copy);
    if (!Reorderer(copy, target).findsMove())
      return;
    if (Layouts(function).isSerial() || succeeded(verifyUnsharded(function)))
      Reorderer(function, target).run();
    else
      signalPassFailure();
  }
};

} // namespace
} // namespace sphere
