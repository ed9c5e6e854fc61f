#include "codegen/plan/EmitExchange.h"

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Route.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <list>
#include <map>

using namespace mlir;
using namespace sphere::runtime;

namespace sphere {
namespace {

/// Of any element type.
constexpr int64_t kAlignment = 64;

Combiner getCombiner(Reduction kind) {
  if (kind == Reduction::Max || kind == Reduction::Min)
    return kind == Reduction::Max ? Combiner::Max : Combiner::Min;
  return kind == Reduction::Product ? Combiner::Product : Combiner::Sum;
}

Selection select(ArrayRef<IndexSet> held, ArrayRef<const IndexSet *> block) {
  Selection selection;
  for (auto [all, part] : llvm::zip(held, block)) {
    selection.shape.push_back(all.size());
    selection.positions.push_back(all.locate(*part).getIntervals().vec());
  }
  return selection;
}

/// A block of one tensor that goes to or comes from a peer.
struct Part {
  BufferRef buffer;
  Selection selection;
  ElementType element;
  Combiner combiner = Combiner::Replace;
  /// Among the copies of the wait.
  size_t order = 0;
};

class ExchangeEmitter {
public:
  ExchangeEmitter(Layouts &layouts, int64_t rank, int64_t &stagingEnd)
      : layouts(layouts), mesh(layouts.getMesh()), rank(rank), stagingEnd(stagingEnd) {}

  void add(RouteAttr attribute, Type element, BufferRef source, BufferRef target,
           std::vector<int64_t> &traffic) {
    const Layout &from = layouts.getFrom(attribute);
    const Layout &to = layouts.getTo(attribute);
    Route route(mesh, from, to);
    ElementType type = toElementType(element);
    SmallVector<IndexSet> had = from.getHeld(mesh, rank);
    SmallVector<IndexSet> needed = to.getHeld(mesh, rank);
    bool receives = !route.isLocalFor(rank);
    std::vector<int64_t> sent(traffic.size());
    for (int64_t receiver = 0; receiver < mesh.getRankCount(); ++receiver) {
      route.forEachContribution(
          receiver, [&](int64_t sender, ArrayRef<const IndexSet *> block, int64_t term) {
            int64_t bytes = getBytes(type);
            for (const IndexSet *set : block)
              bytes *= set->size();
            sent[sender] += sender == receiver ? 0 : bytes;
            if (sender == rank && receiver != rank)
              outgoing[receiver].push_back({source, select(had, block), type});
            if (receiver != rank || !receives)
              return;
            Combiner combiner = term == 0 ? Combiner::Replace : getCombiner(from.reduction);
            Part part{target, select(needed, block), type, combiner, order++};
            if (sender != rank) {
              incoming[sender].push_back(std::move(part));
              return;
            }
            Move own{source, target, BlockCopy(select(had, block), part.selection, type, combiner)};
            if (term == 0)
              exchange.ownMoves.push_back(std::move(own));
            else
              unpacks.emplace(part.order, std::move(own));
          });
    }
    for (auto [total, bytes] : llvm::zip(traffic, sent))
      total += bytes;
    describe(attribute, route, sent);
  }

  Exchange finish() && {
    for (auto &[peer, parts] : outgoing)
      exchange.sends.push_back(stage(int(peer), parts, /*isOutgoing=*/true));
    for (auto &[peer, parts] : incoming)
      exchange.receives.push_back(stage(int(peer), parts, /*isOutgoing=*/false));
    for (auto &[position, move] : unpacks)
      exchange.unpacks.push_back(std::move(move));
    return std::move(exchange);
  }

private:
  /// Only the arena is sent from or received into in place: after a failure, a transport may touch
  /// a message's memory later, when the host has taken its tensors back.
  Packet stage(int peer, std::list<Part> &parts, bool isOutgoing) {
    // The widest elements go first, so that all are aligned with no padding sent.
    parts.sort(
        [](const Part &a, const Part &b) { return getBytes(a.element) > getBytes(b.element); });
    Packet packet{peer, {BufferRef::Space::Staging, stagingEnd}, 0};
    for (const Part &part : parts) {
      Selection dense = Selection::whole(part.selection.getSizes());
      BlockCopy copy(isOutgoing ? part.selection : dense, isOutgoing ? dense : part.selection,
                     part.element, part.combiner);
      if (auto offsets = copy.findContiguous();
          offsets && parts.size() == 1 && part.buffer.space == BufferRef::Space::Arena)
        return {peer,
                {BufferRef::Space::Arena, part.buffer.position + offsets->first + offsets->second},
                copy.getBytes()};
      BufferRef staged{BufferRef::Space::Staging, stagingEnd + packet.bytes};
      packet.bytes += copy.getBytes();
      if (isOutgoing)
        exchange.packs.push_back({part.buffer, staged, std::move(copy)});
      else
        unpacks.emplace(part.order, Move{staged, part.buffer, std::move(copy)});
    }
    stagingEnd += int64_t(llvm::alignTo(packet.bytes, kAlignment));
    return packet;
  }

  void describe(RouteAttr attribute, const Route &route, ArrayRef<int64_t> sent) {
    auto names = llvm::map_to_vector(route.getCrossedAxes(),
                                     [&](int64_t axis) { return mesh.getName(axis).getValue(); });
    exchange.collectives.push_back(
        {llvm::formatv("{0} of {1} over {2}", stringifyCollective(attribute.getKind()),
                       formatShape(attribute.getShape()), llvm::join(names, " and ")),
         sent[rank], *llvm::max_element(sent), llvm::sum_of(sent)});
  }

  Layouts &layouts;
  const Mesh &mesh;
  int64_t rank;
  int64_t &stagingEnd;
  Exchange exchange;
  std::map<int64_t, std::list<Part>> outgoing, incoming;
  /// Terms are combined in the order of their ranks, so every replica gets the same bits.
  std::map<size_t, Move> unpacks;
  size_t order = 0;
};

} // namespace

Exchange emitExchange(StartOp start, Layouts &layouts, int64_t rank, ArrayRef<BufferRef> sources,
                      ArrayRef<BufferRef> targets, int64_t &stagingEnd,
                      std::vector<int64_t> &traffic) {
  ExchangeEmitter emitter(layouts, rank, stagingEnd);
  for (auto [i, input] : llvm::enumerate(start.getInputs()))
    emitter.add(start.getRoute(i), getElementType(input), sources[i], targets[i], traffic);
  return std::move(emitter).finish();
}

} // namespace sphere
