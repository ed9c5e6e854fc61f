#include "passes/fusion/SeveralResults.h"

#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr size_t kMaxJoinedOps = 8;
/// Each operand is a stream of its own through memory.
constexpr size_t kMaxJoinedOperands = 64;

bool isElementwiseCluster(const Cluster &cluster) {
  return llvm::all_of(cluster,
                      [](Operation *op) { return getTraits(op).access == Access::Pointwise; });
}

/// Whether `producer`, delayed until `user`, would read an argument that was updated meanwhile.
bool delayCrossesUpdate(const Cluster &producer, const Cluster &user) {
  auto function = user.back()->getParentOfType<func::FuncOp>();
  return llvm::any_of(function.front().back().getOpOperands(), [&](OpOperand &result) {
    Operation *writer = getStorage(result.get()).getDefiningOp();
    if (!producer.back()->isBeforeInBlock(writer) || !writer->isBeforeInBlock(user.back()) ||
        llvm::is_contained(user, writer))
      return false;
    Value updated = getUpdatedArgument(function, result.getOperandNumber());
    return llvm::any_of(producer, [&](Operation *op) {
      return llvm::is_contained(llvm::map_range(op->getOperands(), getStorage), updated);
    });
  });
}

/// The one cluster that reads the result of `root`, each element at its own place; or null.
Cluster *findReader(Operation *root, const DenseMap<Operation *, Cluster *> &owners) {
  SetVector<Cluster *> readers;
  for (OpOperand &use : root->getUses())
    if (!isa<func::ReturnOp>(use.getOwner()))
      readers.insert(isReadInPlace(use) ? owners.lookup(use.getOwner()) : nullptr);
  return readers.size() == 1 ? readers.front() : nullptr;
}

bool isBefore(Operation *a, Operation *b) { return a->isBeforeInBlock(b); }

/// Moves the ops of `producer` into `reader`, unless that kernel would be too large or worse.
bool join(Cluster &producer, Cluster &reader) {
  Value value = producer.back()->getResult(0);
  // Only a kernel of one result can write a piece of an `assemble` to its place.
  if (llvm::any_of(value.getUsers(), llvm::IsaPred<func::ReturnOp>) &&
      llvm::any_of(reader.back()->getUsers(), llvm::IsaPred<AssembleOp>))
    return false;
  Cluster merged = producer;
  merged.append(reader);
  llvm::sort(merged, isBefore);
  size_t operands =
      llvm::sum_of(llvm::map_range(merged, [](Operation *op) { return op->getNumOperands(); }));
  if (merged.size() > kMaxJoinedOps || operands > kMaxJoinedOperands || countElements(value) == 0 ||
      getShape(value) != getShape(merged.back()->getResult(0)))
    return false;
  std::optional<Tiling> tiling = findTiling(merged);
  if (!tiling || std::ssize(tiling->tiled) != getRank(value) ||
      delayCrossesUpdate(producer, reader))
    return false;
  producer.clear();
  reader = std::move(merged);
  return true;
}

} // namespace

void joinParts(SmallVector<Cluster> &clusters) {
  DenseMap<Operation *, Cluster *> copies;
  for (Cluster &cluster : clusters)
    if (cluster.size() == 1 && isView(cluster.front()))
      copies[cluster.front()] = &cluster;
  for (Cluster &cluster : clusters) {
    if (cluster.empty() || !getTraits(cluster.back()).isCostly)
      continue;
    Cluster parts(cluster.back()->getUsers());
    llvm::sort(parts, isBefore);
    auto canWait = [&](Operation *part) {
      return copies.contains(part) && llvm::all_of(part->getUsers(), [&](Operation *user) {
               return isBefore(parts.back(), user) && !isa<AssembleOp>(user);
             });
    };
    auto merged = llvm::to_vector(llvm::concat<Operation *>(cluster, parts));
    if (parts.size() < 2 || !llvm::all_of(parts, canWait) || delayCrossesUpdate(cluster, parts) ||
        !findTiling(merged))
      continue;
    for (Operation *part : parts)
      copies[part]->clear();
    cluster = std::move(merged);
  }
  llvm::erase_if(clusters, [](const Cluster &cluster) { return cluster.empty(); });
}

void joinReturnedValues(SmallVector<Cluster> &clusters) {
  std::ranges::sort(clusters, isBefore, [](const Cluster &cluster) { return cluster.back(); });
  DenseMap<Operation *, Cluster *> owners;
  for (Cluster &cluster : llvm::make_filter_range(llvm::reverse(clusters), isElementwiseCluster)) {
    Cluster *reader = findReader(cluster.back(), owners);
    Cluster *owner = reader && join(cluster, *reader) ? reader : &cluster;
    for (Operation *op : *owner)
      owners[op] = owner;
  }
  llvm::erase_if(clusters, [](const Cluster &cluster) { return cluster.empty(); });
}

} // namespace sphere
