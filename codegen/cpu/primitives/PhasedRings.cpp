#include "codegen/cpu/primitives/PhasedRings.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;

namespace sphere::cpu {
namespace {

/// More phases would not fit into the registers.
constexpr int64_t kMostShuffledPhases = 16;

/// Returns the vector whose lane `i` is element `getSource(i)` of all `vectors` in a row.
Value pickLanes(Builder &b, const Values &vectors, function_ref<int64_t(int64_t)> getSource) {
  int64_t lanes = b.getLanes();
  Shape sources = llvm::map_to_vector(llvm::seq(lanes), getSource);
  Value picked = vectors.front();
  for (int64_t next = 1; next < std::ssize(vectors); ++next)
    picked = vector::ShuffleOp::create(b, picked, vectors[next],
                                       llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) {
                                         if (sources[i] / lanes == next)
                                           return lanes + sources[i] % lanes;
                                         return next == 1 ? sources[i] % lanes : i;
                                       }));
  return picked;
}

int64_t findSmallestFactor(int64_t count) {
  int64_t factor = 2;
  while (count % factor != 0)
    ++factor;
  return factor;
}

/// Turns consecutive vectors of a ring into one vector of each of as many phases. A round for each
/// prime factor takes fewer shuffles than one round would.
Values deal(Builder &b, const Values &ring) {
  int64_t count = std::ssize(ring);
  if (count == 1)
    return ring;
  int64_t radix = findSmallestFactor(count);
  Values phases(count);
  for (int64_t phase = 0; phase < radix; ++phase) {
    Values part;
    for (int64_t first = 0; first < count; first += radix)
      part.push_back(pickLanes(b, Values(ArrayRef(ring).slice(first, radix)),
                               [&](int64_t i) { return i * radix + phase; }));
    for (auto [i, vector] : llvm::enumerate(deal(b, part)))
      phases[i * radix + phase] = vector;
  }
  return phases;
}

/// Undoes `deal`.
Values gather(Builder &b, const Values &phases) {
  int64_t count = std::ssize(phases);
  if (count == 1)
    return phases;
  int64_t radix = findSmallestFactor(count);
  SmallVector<Values> parts(radix);
  for (auto [phase, vector] : llvm::enumerate(phases))
    parts[phase % radix].push_back(vector);
  for (Values &part : parts)
    part = gather(b, part);
  Values ring;
  for (int64_t i = 0; i < count; ++i) {
    Values sources =
        llvm::map_to_vector(parts, [&](const Values &part) { return part[i / radix]; });
    ring.push_back(pickLanes(b, sources, [&](int64_t lane) {
      int64_t column = i % radix * b.getLanes() + lane;
      return column % radix * b.getLanes() + column / radix;
    }));
  }
  return ring;
}

} // namespace

PhasedRings::PhasedRings(Builder &b, Type element, Extents extents, int64_t width)
    : b(b), extents(extents), width(width),
      length(divideUp(extents.lead + extents.columns, extents.phases)) {
  int64_t padded = length + (extents.wraps ? width : 0);
  // With an odd number of vectors in each phase, one position of all rows uses all sets of the
  // cache.
  if (width == b.getLanes())
    padded = (divideUp(padded, width) | 1) * width;
  memory = Memory::allocateRows(b, element, {extents.copies, extents.rows, extents.phases, padded},
                                width);
}

/// With one phase, the rows are whole rings already.
Memory PhasedRings::viewAsBlock(Pointer first, ArrayRef<int64_t> block) const {
  Shape padded(block);
  padded.back() = getRowStride();
  Memory view = Memory::dense(first, padded);
  view.extents = Shape(block);
  view.paddedColumns = roundUp(length, width);
  view.isScratch = true;
  return view;
}

Memory PhasedRings::allocateWhole(ArrayRef<int64_t> block) const {
  Shape padded(block);
  padded.back() = extents.lead == 0 ? extents.columns : length * extents.phases;
  return Memory::allocateRows(
      b, memory.base.element, padded,
      extents.phases <= kMostShuffledPhases ? width : std::lcm(width, extents.phases));
}

Memory PhasedRings::dropLead(const Memory &whole) const {
  return extents.lead == 0
             ? whole
             : whole.slice(std::ssize(whole.extents) - 1, extents.lead, extents.columns);
}

bool PhasedRings::dealsInRegisters() const {
  return extents.phases > 1 && extents.phases <= kMostShuffledPhases && extents.lead == 0;
}

void PhasedRings::visitGroups(Pointer first, ArrayRef<int64_t> block,
                              function_ref<GroupVisitor(const Indices &)> visitRow) const {
  int64_t lanes = b.getLanes();
  b.outline("phases", [&] {
    b.loopOver(block.drop_back(), [&](const Indices &indices) {
      Index row;
      for (auto [index, extent] : llvm::zip(indices, block))
        row = row * extent + index;
      Pointer phases = first + row * getRowStride();
      GroupVisitor visit = visitRow(indices);
      b.loopInBlocks(block.back(), extents.phases * lanes, [&](Index start, int64_t count) {
        SmallVector<Lanes> columns;
        for (int64_t done = 0; done < count; done += lanes)
          columns.push_back({start + done, std::min(lanes, count - done)});
        visit(phases + start / extents.phases, columns);
      });
    });
  });
}

void PhasedRings::fill(Index copy, int64_t firstRow, ArrayRef<int64_t> block,
                       const Rows &source) const {
  visitGroups(get(copy, firstRow), block, [&](const Indices &indices) {
    return [this, row = source(indices)](Pointer position, ArrayRef<Lanes> columns) {
      Values ring = llvm::map_to_vector(columns, row);
      ring.resize(extents.phases, b.splat(position.element, 0));
      for (auto [phase, vector] : llvm::enumerate(deal(b, ring)))
        b.store(vector, position + int64_t(phase) * getPhaseStride());
    };
  });
}

void PhasedRings::merge(const Memory &destination) const {
  visitGroups(memory.base, destination.extents, [&](const Indices &indices) {
    return [&, row = destination.getRow(indices)](Pointer position, ArrayRef<Lanes> columns) {
      Values phases = llvm::map_to_vector(llvm::seq(extents.phases), [&](int64_t phase) {
        return b.load(position + phase * getPhaseStride());
      });
      for (auto [lanes, vector] : llvm::zip(columns, gather(b, phases)))
        b.store(vector, row + lanes.column, destination.widen(b, lanes));
    };
  });
}

void PhasedRings::fill(Index copy, int64_t firstRow, ArrayRef<int64_t> block,
                       function_ref<void(const Memory &)> source) const {
  if (extents.phases == 1)
    return source(viewAsBlock(get(copy, firstRow), block));
  Memory whole = allocateWhole(block);
  source(dropLead(whole));
  if (extents.phases <= kMostShuffledPhases)
    fill(copy, firstRow, whole.extents, readRows(b, whole));
  else
    moveElements(whole, get(copy, firstRow), /*deals=*/true);
}

void PhasedRings::moveElements(const Memory &whole, Pointer phases, bool deals) const {
  b.outline("phases", [&] {
    b.loopOver({product(whole.getRowExtents()), length, extents.phases}, [&](const Indices &at) {
      Pointer inRing =
          whole.base + (at[0] * whole.strides.end()[-2] + at[1] * extents.phases + at[2]);
      Pointer inPhase = phases + (at[0] * getRowStride() + at[2] * getPhaseStride() + at[1]);
      b.storeScalar(b.loadScalar(deals ? inRing : inPhase), deals ? inPhase : inRing);
    });
  });
}

void PhasedRings::wrap(Index copy) const {
  b.outline("wrap", [&] {
    b.loop(0, extents.rows * extents.phases, [&](Index row) {
      Pointer phase = get(copy, 0, row);
      for (int64_t i = 0; i < width; i += length < width ? 1 : b.getLanes()) {
        if (length < width)
          b.storeScalar(b.loadScalar(phase + i % length), phase + (length + i));
        else
          b.store(b.load(phase + i), phase + (length + i));
      }
    });
  });
}

Memory PhasedRings::merge(ArrayRef<int64_t> block) const {
  if (extents.phases == 1)
    return viewAsBlock(memory.base, block);
  Memory whole = allocateWhole(block);
  if (extents.phases <= kMostShuffledPhases)
    merge(whole);
  else
    moveElements(whole, memory.base, /*deals=*/false);
  return dropLead(whole);
}

} // namespace sphere::cpu
