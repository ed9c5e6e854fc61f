#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Tiling.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/fusion/SeveralResults.h"
#include "passes/fusion/SplitReductions.h"
#include "passes/fusion/WorkItems.h"
#include "passes/fusion/cuda/Clusters.h"
#include "passes/loops/Loops.h"

#include "mlir/IR/IRMapping.h"

#include <map>

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_FUSE
#include "passes/Passes.h.inc"

namespace {

constexpr size_t kMaxPrimitives = 24;
/// A larger tile falls out of the cache, so fusion would gain nothing and cost parallelism. A
/// streamed kernel is exempt: its tiles are at most one ring.
constexpr int64_t kMaxTileBytes = int64_t(2) << 20;
/// The last axis is cut no finer than a few vectors.
constexpr int64_t kNarrowestTile = 64;

/// An operand that is constant along the user's last axis, such as a weight or a bias, is needed
/// by every tile. It is computed once, by a kernel of its own.
bool isSharedByColumns(OpOperand &use) {
  if (getTraits(use.getOwner()).accumulates)
    return false;
  IndexRule rule = cast<Primitive>(use.getOwner()).getIndexRule();
  const Shape &factors = rule.operands[use.getOperandNumber()];
  int64_t last = getRank(use.getOwner()->getResult(0)) - 1;
  return factors.empty() || (last >= 0 && !llvm::is_contained(factors, last) &&
                             rule.factors[factors.back()] != FactorKind::Whole);
}

bool transposes(Primitive op) {
  return op.getTraits().access == Access::Pointwise && op->getNumOperands() == 1 &&
         op.countOperations() == 0 && getRank(op->getOperand(0)) > 0 &&
         op.getIndexRule().operands[0].back() != getRank(op->getResult(0)) - 1;
}

/// A transpose moves squares of vectors between two tensors, and its tiles do not suit the sum of a
/// gradient's parts.
bool isTransposedBy(OpOperand &use) {
  auto user = cast<Primitive>(use.getOwner());
  auto producer = use.get().getDefiningOp<Primitive>();
  return transposes(user) && !producer.getTraits().isProduct &&
         llvm::is_contained(producer.getIndexRule().factors, FactorKind::Reduced);
}

/// The windows of a convolution need whole fields, so widening those in a kernel would leave it no
/// good tiles. They are stored in f32 instead, by the kernel before.
bool isWidenedForWindows(OpOperand &use) {
  return getTraits(use.get().getDefiningOp()).widens && getTraits(use.getOwner()).expands &&
         isView(use.getOwner());
}

/// A product would take a large transposed operand one element at a time.
bool isTransposedForProduct(OpOperand &use) {
  constexpr int64_t kLargeTranspose = 1 << 16;
  auto producer = use.get().getDefiningOp<Primitive>();
  return getTraits(use.getOwner()).isProduct && countElements(use.get()) >= kLargeTranspose &&
         transposes(producer);
}

bool hasSmallTiles(const Tiling &tiling) {
  return tiling.streamed || llvm::all_of(tiling.follows, [](const auto &entry) {
           const auto &[value, follows] = entry;
           if (getTraits(value.getDefiningOp()).accumulates)
             return true;
           // Stored whole, the windows of a convolution would be far worse than a large tile.
           if (isExpansion(value) && follows.back() != Tiling::kWhole)
             return true;
           int64_t bytes = getElementBytes(getElementType(value));
           for (auto [axis, extent] : llvm::enumerate(getShape(value))) {
             int64_t smallest = axis + 1 == follows.size() ? std::min(extent, kNarrowestTile) : 1;
             bytes *= follows[axis] == Tiling::kWhole ? extent : smallest;
           }
           return bytes <= kMaxTileBytes;
         });
}

/// With its orders whole, each tile of a transform would go through all of a large table.
bool rereadsLargeTable(const Tiling &tiling) {
  constexpr double kCachedTableBytes = 8e6;
  return llvm::any_of(tiling.follows, [](const auto &entry) {
    auto op = entry.first.template getDefiningOp<Primitive>();
    return !entry.second.empty() && entry.second.back() == Tiling::kWhole &&
           op.countTableValues() * double(getElementBytes(getElementType(entry.first))) >
               kCachedTableBytes;
  });
}

/// Returns whether the tiles of `ops` suit one that needs the smallest. They must cut all its
/// parallel factors, and no product may then read a whole field again for each of their entries.
bool allowsSmallestTiles(ArrayRef<Operation *> ops, const Tiling &tiling) {
  if (llvm::none_of(ops, [](Operation *op) { return getTraits(op).needsSmallestTiles; }))
    return true;
  ArrayRef<int64_t> root = getShape(ops.back()->getResult(0));
  return llvm::all_of(ops, [&](Operation *op) {
    Traits traits = getTraits(op);
    IndexRule rule = cast<Primitive>(op).getIndexRule();
    Value result = op->getResult(0);
    for (auto [axis, extent, follows] :
         llvm::enumerate(getShape(result), tiling.follows.at(result))) {
      bool isCut = follows != Tiling::kWhole && root[follows] > 1;
      if (traits.needsSmallestTiles && rule.factors[axis] == FactorKind::Parallel &&
          extent != (isCut ? root[follows] : 1))
        return false;
      if (traits.isProduct && isCut && !llvm::is_contained(rule.operands.back(), int64_t(axis)))
        return false;
    }
    return !traits.accumulates && !traits.hasOwnTiles;
  });
}

class Clustering {
public:
  explicit Clustering(Block &body) {
    for (Operation &op : body) {
      if (isa<Primitive>(op) && !isAlias(&op)) {
        roots[&op] = &op;
        clusters[&op] = {&op};
      }
    }
  }

  SmallVector<Cluster> run() && {
    auto getPriority = [](Operation *op) {
      return std::pair(hasWindow(op) || llvm::any_of(op->getUsers(), hasWindow),
                       countBytes(op->getResult(0)));
    };
    std::multimap<std::pair<bool, int64_t>, Operation *, std::greater<>> producers;
    for (Operation *op : llvm::reverse(llvm::make_first_range(clusters)))
      producers.emplace(getPriority(op), op);
    // A value with several users can join them only once they are together.
    while (std::erase_if(producers, [&](const auto &entry) { return joinUsers(entry.second); })) {
    }
    clusters.remove_if([](const auto &entry) { return entry.second.empty(); });
    return llvm::to_vector(llvm::make_second_range(clusters));
  }

private:
  bool joinUsers(Operation *producer) {
    Cluster merged = clusters[producer];
    Value value = producer->getResult(0);
    // A reshape comes along if it keeps the vector axis. Anywhere else it is a free view.
    if (Operation *alias = value.hasOneUse() ? *value.user_begin() : nullptr;
        isAlias(alias) &&
        getShape(value).take_back() == getShape(alias->getResult(0)).take_back()) {
      merged.push_back(alias);
      value = alias->getResult(0);
    }
    Operation *root = value.use_empty() ? nullptr : roots.lookup(*value.user_begin());
    if (!root || !llvm::all_of(value.getUses(), [&](OpOperand &use) {
          return roots.lookup(use.getOwner()) == root && !isSharedByColumns(use) &&
                 !isTransposedBy(use) && !isTransposedForProduct(use) && !isWidenedForWindows(use);
        }))
      return false;

    llvm::append_range(merged, clusters[root]);
    if (merged.size() > kMaxPrimitives || llvm::any_of(merged, [](Operation *op) {
          return getTraits(op).isAlone() || getTraits(op).hasOwnItems;
        }))
      return false;
    llvm::sort(merged, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    std::optional<Tiling> tiling = findTiling(merged);
    if (!tiling || !hasSmallTiles(*tiling) || rereadsLargeTable(*tiling) ||
        !allowsSmallestTiles(merged, *tiling) ||
        starvesThreads(merged, clusters[producer], clusters[root]))
      return false;
    for (Operation *op : merged)
      roots[op] = root;
    clusters[producer].clear();
    clusters[root] = std::move(merged);
    return true;
  }

  DenseMap<Operation *, Operation *> roots;
  llvm::MapVector<Operation *, Cluster> clusters;
};

void outline(const Cluster &cluster) {
  SetVector<Value> inputs;
  for (Operation *op : cluster)
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(cluster, operand.getDefiningOp()))
        inputs.insert(operand);

  SmallVector<Value> results;
  for (Operation *op : cluster)
    if (op == cluster.back() || llvm::any_of(op->getUsers(), [&](Operation *user) {
          return !llvm::is_contained(cluster, user);
        }))
      results.push_back(op->getResult(0));
  ImplicitLocOpBuilder builder(cluster.back()->getLoc(), cluster.back());
  Tiling tiling = *findTiling(cluster);
  auto kernel = KernelOp::create(builder, ValueRange(results).getTypes(), inputs.getArrayRef(),
                                 tiling.tiled, IntegerAttr(), KernelScheduleAttr());
  kernel.setStreamed(tiling.streamed);
  Block *body = builder.createBlock(&kernel.getBody());
  IRMapping mapping;
  for (Value input : inputs)
    mapping.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (Operation *op : cluster)
    builder.clone(*op, mapping);
  YieldOp::create(
      builder, llvm::map_to_vector(results, [&](Value result) { return mapping.lookup(result); }));
  for (auto [result, replacement] : llvm::zip(results, kernel.getResults()))
    result.replaceAllUsesWith(replacement);
  for (Operation *op : llvm::reverse(cluster))
    op->erase();
}

/// Returns whether `op` reshapes a view that its users could each read in place, if they had their
/// own.
bool reshapesViewForProducts(Operation *op) {
  auto source = isAlias(op) ? op->getOperand(0).getDefiningOp<Primitive>() : Primitive();
  return source && source.isView() &&
         getShape(op->getOperand(0)).take_back() == getShape(op->getResult(0)).take_back() &&
         llvm::all_of(op->getUses(), [](OpOperand &use) {
           return getTraits(use.getOwner()).isProduct && !isSharedByColumns(use);
         });
}

/// Two layers with the same input and filter share their K features, which would force those into
/// memory. Any value beside a window that is larger than its operands is cheaper to make again,
/// as is one that is only widened, and a view costs nothing.
void recomputeExpandedValues(Block &body, bool isForCuda) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
    if (!isForCuda && reshapesViewForProducts(&op))
      repeatForEachUse(&op);
    if (!isa<Primitive>(op) || (!isView(&op) && !getTraits(&op).widens && !hasWindow(&op) &&
                                llvm::none_of(op.getUsers(), hasWindow)))
      continue;
    Value result = op.getResult(0);
    if (!isForCuda && llvm::any_of(result.getUses(), isWidenedForWindows))
      continue;
    auto isSmaller = [&](Value operand) { return countBytes(operand) < countBytes(result); };
    if (isView(&op) || (llvm::all_of(op.getOperands(), isSmaller) && !getTraits(&op).isCostly))
      repeatForEachUse(&op);
  }
}

/// Each result of the graph has memory of its own, which some kernel must write.
void copySharedResults(Operation *terminator) {
  PrimitiveBuilder builder(terminator);
  DenseSet<Value> returned;
  for (OpOperand &result : terminator->getOpOperands()) {
    Value storage = getStorage(result.get());
    if (!isa_and_present<Primitive, KernelOp, WaitOp, AssembleOp, LoopOp>(
            storage.getDefiningOp()) ||
        !returned.insert(storage).second)
      result.set(builder.copy(result.get()));
  }
}

/// Whether a kernel writes `value` for its one user alone.
bool isWrittenForUser(Value value) {
  Operation *writer = value.getDefiningOp();
  return isa_and_present<Primitive, KernelOp>(writer) && !isAlias(writer) && value.hasOneUse();
}

/// Like a result, each piece of an `assemble` needs a kernel that writes it there.
void copySharedPieces(AssembleOp op) {
  PrimitiveBuilder builder(op);
  for (OpOperand &piece : op.getPiecesMutable()) {
    Operation *writer = piece.get().getDefiningOp();
    if (!isWrittenForUser(piece.get()) || writer->getNumResults() > 1 ||
        (isa<Primitive>(writer) && getTraits(writer).isAlone() && !getTraits(writer).isStrided))
      piece.set(builder.copy(piece.get()));
  }
}

void copyOverwrittenOperand(Primitive op) {
  if (op.getTraits().access == Access::Destructive && !isWrittenForUser(op->getOperand(0)))
    op->setOperand(0, PrimitiveBuilder(op).copy(op->getOperand(0)));
}

struct FusePass final : impl::FuseBase<FusePass> {
  using FuseBase::FuseBase;

  void runOnOperation() override {
    if (failed(verifyGraph(getOperation()))) {
      signalPassFailure();
      return;
    }
    for (func::FuncOp graph : listGraphs(getOperation()))
      fuse(graph.front());
    // Fusion adds kernels of its own, such as those that pack weights.
    llvm::for_each(listGraphs(getOperation()), hoistInvariants);
  }

  void fuse(Block &body) {
    bool isForCuda = getTarget(getOperation(), defaultsToCuda).isCuda();
    if (!isForCuda)
      splitLargeReductions(body);
    recomputeExpandedValues(body, isForCuda);
    cuda::StoredLayouts layouts = isForCuda ? cuda::arrangeLayouts(body) : cuda::StoredLayouts();
    copySharedResults(body.getTerminator());
    llvm::for_each(body.getOps<AssembleOp>(), copySharedPieces);
    llvm::for_each(body.getOps<Primitive>(), copyOverwrittenOperand);
    SmallVector<Cluster> clusters =
        isForCuda ? cuda::findClusters(body, layouts) : Clustering(body).run();
    if (!isForCuda)
      joinParts(clusters);
    joinReturnedValues(clusters);
    llvm::for_each(clusters, outline);
  }
};

} // namespace
} // namespace sphere
