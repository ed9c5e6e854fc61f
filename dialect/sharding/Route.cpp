#include "dialect/sharding/Route.h"

using namespace mlir;

namespace sphere {
namespace {

Shape subtract(ArrayRef<int64_t> axes, ArrayRef<int64_t> others) {
  return llvm::filter_to_vector(axes,
                                [&](int64_t axis) { return !llvm::is_contained(others, axis); });
}

/// A shard of one axis, and the indices that a receiver needs of it.
struct Piece {
  int64_t shard;
  IndexSet indices;
};

SmallVector<Piece> findPieces(const Split &partition, const IndexSet &needed) {
  ArrayRef<int64_t> boundaries = partition.getBoundaries();
  SmallVector<Piece> pieces;
  for (Interval part : needed.getIntervals()) {
    for (int64_t index = part.begin; index < part.end;) {
      int64_t shard = llvm::upper_bound(boundaries, index) - boundaries.begin() - 1;
      if (pieces.empty() || pieces.back().shard != shard)
        pieces.push_back({shard, needed.intersect(partition.getShards()[shard])});
      index = boundaries[shard + 1];
    }
  }
  return pieces;
}

} // namespace

Route::Route(const Mesh &mesh, const Layout &from, const Layout &to)
    : mesh(mesh), from(from), to(to), reduced(subtract(from.partial, to.partial)),
      spread(subtract(to.partial, from.partial)) {}

int64_t Route::countReceived(int64_t rank) const {
  if (holdsZeros(rank))
    return 0;
  if (!from.patches.empty() || !to.patches.empty())
    return countReceivedInPatches(rank);
  int64_t needed = mesh.countShards(reduced);
  int64_t held = 1;
  for (auto [source, target] : llvm::zip(from.splits, to.splits)) {
    const IndexSet &set = target.getHeld(mesh, rank);
    needed *= set.size();
    held *= set.intersect(source.getHeld(mesh, rank)).size();
  }
  return needed - held;
}

int64_t Route::countReceivedInPatches(int64_t rank) const {
  auto ownBlocks = from.listBlocks(mesh, rank);
  int64_t count = 0;
  for (ArrayRef<IndexSet> needed : to.listBlocks(mesh, rank)) {
    count += mesh.countShards(reduced) * product(getSizes(needed));
    for (ArrayRef<IndexSet> own : ownBlocks) {
      int64_t shared = 1;
      for (auto [a, b] : llvm::zip(needed, own))
        shared *= a.intersect(b).size();
      count -= shared;
    }
  }
  return count;
}

bool Route::isLocalFor(int64_t rank) const { return countReceived(rank) == 0; }

bool Route::isLocal() const {
  return from == to || llvm::all_of(llvm::seq(mesh.getRankCount()),
                                    [&](int64_t rank) { return isLocalFor(rank); });
}

int64_t Route::countMostReceived() const {
  int64_t most = 0;
  for (int64_t rank = from == to ? 0 : mesh.getRankCount(); rank-- > 0;)
    most = std::max(most, countReceived(rank));
  return most;
}

bool Route::isPossible() const {
  bool areSums = from.reduction == Reduction::Sum && to.reduction == Reduction::Sum;
  bool keepsTerms = from.reduction == to.reduction && spread.empty();
  return (areSums || keepsTerms || to.partial.empty()) && (from.isPartition() || isLocal());
}

Collective Route::classify() const {
  if (isLocal())
    return Collective::Slice;
  auto isSplit = [&](int64_t axis) { return to.splitsOver(axis); };
  if (!reduced.empty())
    return llvm::any_of(reduced, isSplit) ? Collective::ReduceScatter : Collective::AllReduce;
  Shape moved;
  for (auto [source, target] : llvm::zip(from.splits, to.splits))
    llvm::append_range(moved, subtract(source.getMeshAxes(), target.getMeshAxes()));
  if (moved.empty())
    return Collective::Halo;
  return llvm::any_of(moved, isSplit) ? Collective::AllToAll : Collective::AllGather;
}

Shape Route::getCrossedAxes() const {
  Shape axes = reduced;
  for (auto [source, target] : llvm::zip(from.splits, to.splits)) {
    Layout one{{source}};
    Layout other{{target}};
    if (!Route(mesh, one, other).isLocal())
      llvm::append_range(axes, source.getMeshAxes());
  }
  llvm::sort(axes);
  return axes;
}

void Route::forEachContribution(int64_t receiver, Visit visit) const {
  if (!holdsZeros(receiver))
    for (ArrayRef<IndexSet> needed : to.listBlocks(mesh, receiver))
      visitSources(receiver, needed, visit);
}

// Along a mesh axis over which the tensor is replicated, a rank's source has its own coordinate.
void Route::visitSources(int64_t receiver, ArrayRef<IndexSet> needed, Visit visit) const {
  SmallVector<SmallVector<Piece>> pieces;
  int64_t blocks = 1;
  for (auto [source, indices] : llvm::zip(from.splits, needed))
    blocks *= std::ssize(pieces.emplace_back(findPieces(source, indices)));
  SmallVector<const IndexSet *> block(pieces.size());
  for (int64_t term = 0; term < mesh.countShards(reduced); ++term) {
    for (int64_t flat = 0; flat < blocks; ++flat) {
      int64_t sender = mesh.moveTo(receiver, reduced, term);
      int64_t rest = flat;
      for (auto [choices, source, indices] : llvm::zip(pieces, from.splits, block)) {
        const Piece &piece = choices[rest % std::ssize(choices)];
        rest /= std::ssize(choices);
        sender = mesh.moveTo(sender, source.getMeshAxes(), piece.shard);
        indices = &piece.indices;
      }
      visit(sender, block, term);
    }
  }
}

} // namespace sphere
