// Every collective is the same thing: each rank holds one block and needs another. Intersecting the
// two gives the messages, whatever the boundaries, the halos and the empty shards.

#pragma once

#include "dialect/sharding/Layout.h"

namespace sphere {

class Route {
public:
  /// Keeps references to its arguments.
  Route(const Mesh &mesh, const Layout &from, const Layout &to);

  /// Whether every rank already holds what it needs.
  [[nodiscard]] bool isLocal() const;
  [[nodiscard]] bool isLocalFor(int64_t rank) const;
  /// Elements that travel must have one owner, so `from` must then be a partition.
  [[nodiscard]] bool isPossible() const;
  [[nodiscard]] Collective classify() const;
  /// The mesh axes along which elements travel.
  [[nodiscard]] Shape getCrossedAxes() const;
  /// The mesh axes whose partial results are combined.
  [[nodiscard]] const Shape &getReducedAxes() const { return reduced; }

  /// Where `to` is partial along more mesh axes than `from`, all but one rank hold zeros.
  [[nodiscard]] bool holdsZeros(int64_t rank) const { return mesh.getShard(spread, rank) != 0; }
  /// The most elements that a rank receives from others.
  [[nodiscard]] int64_t countMostReceived() const;

  /// A block that `sender` contributes, as the `term`-th of the partial results.
  using Visit = llvm::function_ref<void(int64_t sender, llvm::ArrayRef<const IndexSet *> block,
                                        int64_t term)>;
  /// Visits the contributions to `receiver`, its own among them, in the order of their terms.
  void forEachContribution(int64_t receiver, Visit visit) const;

private:
  [[nodiscard]] int64_t countReceived(int64_t rank) const;
  [[nodiscard]] int64_t countReceivedInPatches(int64_t rank) const;
  void visitSources(int64_t receiver, llvm::ArrayRef<IndexSet> needed, Visit visit) const;

  const Mesh &mesh;
  const Layout &from;
  const Layout &to;
  Shape reduced, spread;
};

} // namespace sphere
