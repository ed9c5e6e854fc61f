// A kernel streams over the rings of the centres, and keeps the partner rings of the current band
// in scratch, as a stencil does. This file brings the operands there, lists the taps of a ring, and
// hands them to PairChunk.h a few at a time.

#include "codegen/cpu/attention/Attend.h"

#include "codegen/cpu/attention/PairChunk.h"
#include "codegen/cpu/builder/Logarithms.h"
#include "codegen/cpu/primitives/PhasedRings.h"

#include <cfloat>

using namespace mlir;

namespace sphere::cpu {
namespace {

using Is = arith::CmpIPredicate;

/// A wider band is taken in several runs, whose rings are fetched again for each ring of centres.
constexpr int64_t kMostBandBytes = 16 << 20;

class AttendEmitter {
public:
  AttendEmitter(BlockEmitter &blocks, AttendOp op, const Box &box)
      : blocks(blocks), b(blocks.b), op(op), box(box), element(getElementType(op)),
        arcs(op.getPairing()), pairing(arcs.getPairing()), ring(blocks.getPosition().ring),
        fieldCount(product(ArrayRef(box.extents).drop_back(3))), shape(StripShape::choose(b, arcs)),
        width((shape.isPhased ? 1 : shape.vectors) * b.getLanes()),
        stripPhases(shape.isPhased ? shape.vectors : 1) {
    for (OpOperand &operand : op->getOpOperands()) {
      int64_t &count = isPartner(operand) ? partnerRows : centreRows;
      firstRows.push_back(count);
      count += fieldCount * countChannels(operand.getOperandNumber());
    }
  }

  PhasedRings emit() {
    PhasedRings centres = allocateCentres(centreRows);
    for (OpOperand &operand : op->getOpOperands())
      if (!isPartner(operand))
        fetch(operand, centres, 0, ring);
    PhasedRings totals = allocateCentres(fieldCount * getResultChannels());
    PhasedRings weightSums = allocateCentres(fieldCount);
    clear(totals, weightSums);

    int64_t ringBytes = partnerRows * (pairing.partners.nlon + shape.partnerPhases * width) *
                        getElementBytes(element);
    RingBuffer band(b, arcs.getBands(), blocks.getPosition(), kMostBandBytes / ringBytes);
    PhasedRings slots(b, element,
                      {.copies = band.getSlotCount(),
                       .rows = partnerRows,
                       .phases = shape.partnerPhases,
                       .columns = pairing.partners.nlon,
                       .wraps = shape.isPhased},
                      width);
    auto fillSlot = [&](Index partnerRing, Index slot) {
      for (OpOperand &operand : op.getPartnersMutable())
        fetch(operand, slots, slot, partnerRing);
      if (shape.isPhased)
        slots.wrap(slot);
    };
    band.visit(fillSlot, [&](Index firstRing, Index endRing) {
      b.loop(0, shape.centrePhases / stripPhases, [&](Index number) {
        Index phase = number * stripPhases;
        SmallVector<Taps> lists;
        if (shape.isPhased)
          lists.push_back(listArcs(band, slots, firstRing, endRing, phase));
        if (shape.broadcastsWholeRings)
          lists.push_back(listWholeRings(band, slots, firstRing, endRing));
        b.loopOver({fieldCount, divideUp(totals.getLength(), width)}, [&](const Indices &at) {
          Strip strip{at[0], phase, at[1] * width};
          PairChunk chunk = locateOperands(centres, slots, strip);
          chunk.totals = locate(totals, 0, getResultChannels(), strip);
          chunk.weightSum = locate(weightSums, 0, 1, strip).first;
          for (const Taps &taps : lists)
            addTaps(chunk, taps, firstRing, strip);
        });
      });
    });
    if (op.getNormalises())
      normalise(totals, weightSums);
    return totals;
  }

private:
  struct Strip {
    Index field, phase, position;
  };

  /// For each tap: the phase of its ring in the slots, its shift along that, and its key's area.
  /// A tap that is not shifted is one element, and `phases` says where that lies.
  struct Taps {
    Pointer phases, shifts, logWeights;
    Index count;
    bool areShifted;
  };

  bool isPartner(OpOperand &operand) {
    return operand.getOperandNumber() - op.getCentres().size() < op.getPartners().size();
  }

  /// The mask has a channel for each partner.
  int64_t countChannels(unsigned operand) {
    return product(getShape(op.getOperand(operand)).drop_front(op.getBatchRank()).drop_back(2));
  }

  [[nodiscard]] int64_t getResultChannels() const { return box.extents.end()[-3]; }

  PhasedRings allocateCentres(int64_t rows) {
    return {b,
            element,
            {.rows = rows,
             .phases = shape.centrePhases,
             .columns = box.extents.back(),
             .lead = pairing.centreColumns.begin % shape.centrePhases},
            width};
  }

  void fetch(OpOperand &operand, const PhasedRings &rings, Index copy, Index wanted) {
    Box from = getOperandBox(op, operand.getOperandNumber(), box);
    from.origin.end()[-2] = wanted;
    from.extents.end()[-2] = 1;
    int64_t first = firstRows[operand.getOperandNumber()];
    if (rings.dealsInRegisters())
      rings.fill(copy, first, from.extents, blocks.read(operand.get(), from));
    else
      rings.fill(copy, first, from.extents,
                 [&](const Memory &rows) { blocks.store(operand.get(), from, rows); });
  }

  static Channels locate(const PhasedRings &rings, int64_t firstRow, int64_t channels,
                         const Strip &strip) {
    return {rings.get(0, strip.field * channels + firstRow, strip.phase) + strip.position,
            rings.getRowStride()};
  }

  /// Visits the totals and the sum of the weights for each vector of centres.
  void visitTotals(StringRef name, const PhasedRings &totals, const PhasedRings &weightSums,
                   function_ref<void(const Channels &, Pointer)> visit) {
    b.outline(name, [&] {
      int64_t count = roundUp(totals.getLength(), width) / b.getLanes();
      b.loopOver({fieldCount, shape.centrePhases, count}, [&](const Indices &at) {
        Strip strip{at[0], at[1], at[2] * b.getLanes()};
        visit(locate(totals, 0, getResultChannels(), strip), locate(weightSums, 0, 1, strip).first);
      });
    });
  }

  /// The largest exponent starts finite, so that one of −∞ just has no weight.
  void clear(const PhasedRings &totals, const PhasedRings &weightSums) {
    visitTotals("clear", totals, weightSums, [&](const Channels &channels, Pointer sum) {
      Value zero = b.splat(element, 0);
      b.store(zero, sum);
      b.loop(0, getResultChannels(), [&](Index channel) { b.store(zero, channels[channel]); });
      if (op.getNormalises())
        b.store(b.splat(element, element.isF32() ? -FLT_MAX : -DBL_MAX),
                channels[getResultChannels() - 1]);
    });
  }

  void normalise(const PhasedRings &totals, const PhasedRings &weightSums) {
    visitTotals("normalise", totals, weightSums, [&](const Channels &channels, Pointer weightSum) {
      Approximation math(b, element);
      Value isEmpty = math.compare(Approximation::Is::OEQ, b.load(weightSum), 0);
      Value sum = math.select(isEmpty, math.constant(1), b.load(weightSum));
      Value factor = math.divide(math.constant(1), sum);
      b.loop(0, getResultChannels() - 1, [&](Index channel) {
        b.store(b.mul(b.load(channels[channel]), factor), channels[channel]);
      });
      Pointer largest = channels[getResultChannels() - 1];
      Value logSum = b.add(b.load(largest), Logarithms(b, element).log(sum));
      b.store(math.select(isEmpty, math.constant(0), logSum), largest);
    });
  }

  /// Returns the partners of the first centre of a phase, plus one turn so that none is negative.
  std::pair<Index, Index> findArc(Index half, Index phase) {
    int64_t length = pairing.partners.nlon;
    int64_t step = arcs.getPartnerStep();
    Value isWhole = b.compare(Is::eq, half, tables::Neighbourhoods::kWhole);
    Index middle = phase * arcs.getCentreStep() + length * step;
    return {
        b.choose(isWhole, 0, (middle - half + (step - 1)) / step),
        b.choose(isWhole, shape.broadcastsWholeRings ? 0 : length, (middle + half + step) / step)};
  }

  /// Appends the taps of one partner ring for the strips that begin at `phase`, and returns how
  /// many there are then.
  Index appendArc(const Taps &taps, Index half, Index phase, Index slot, int64_t phaseStride,
                  Value logWeight) {
    auto own = llvm::map_to_vector(llvm::seq(stripPhases),
                                   [&](int64_t i) { return findArc(half, phase + i); });
    Value stranger = arith::ConstantOp::create(b, b.getFloatAttr(element, -HUGE_VAL));
    Values total =
        b.loop(own.front().first, own.back().second, {b.toValue(taps.count)},
               [&](Index unwrapped, const Values &count) {
                 Index tap(b, count.front());
                 Index column = unwrapped % pairing.partners.nlon;
                 b.storeIndex(slot + column % shape.partnerPhases * phaseStride, taps.phases + tap);
                 b.storeIndex(column / shape.partnerPhases, taps.shifts + tap);
                 for (auto [i, arc] : llvm::enumerate(own)) {
                   Value isPartner =
                       arith::AndIOp::create(b, b.compare(Is::sge, unwrapped, arc.first),
                                             b.compare(Is::slt, unwrapped, arc.second));
                   b.storeScalar(arith::SelectOp::create(b, isPartner, logWeight, stranger),
                                 taps.logWeights + (tap * stripPhases + int64_t(i)));
                 }
                 return Values{b.toValue(tap + 1)};
               });
    return {b, total.front()};
  }

  Index getHalfWidth(Index partnerRing) {
    if (arcs.isComplete())
      return tables::Neighbourhoods::kWhole;
    return b.lookUp(arcs.getHalfWidths(), b.lookUp(arcs.getBandOffsets(), ring) + partnerRing);
  }

  /// `append` adds the taps of one partner ring, and returns how many there are then.
  void listTaps(Taps &taps, Index firstRing, Index endRing,
                function_ref<Index(Index partnerRing, Value logWeight)> append) {
    Pointer areas = b.addConstants(arcs.getLogWeights(), element);
    Values total = b.loop(firstRing, endRing, {b.toValue(0)}, [&](Index j, const Values &before) {
      taps.count = {b, before.front()};
      return Values{b.toValue(append(j, b.loadScalar(areas + (op.getExchanged() ? ring : j))))};
    });
    taps.count = {b, total.front()};
  }

  Taps listArcs(const RingBuffer &band, const PhasedRings &slots, Index firstRing, Index endRing,
                Index phase) {
    int64_t most =
        band.getSlotCount() * (pairing.partners.nlon + stripPhases * arcs.getCentreStep());
    Taps taps{b.allocate(b.getI64Type(), most), b.allocate(b.getI64Type(), most),
              b.allocate(element, most * stripPhases), 0, /*areShifted=*/true};
    listTaps(taps, firstRing, endRing, [&](Index j, Value logWeight) {
      return appendArc(taps, getHalfWidth(j), phase, band.getSlot(j) * slots.getCopyStride(),
                       slots.getPhaseStride(), logWeight);
    });
    return taps;
  }

  Taps listWholeRings(const RingBuffer &band, const PhasedRings &slots, Index firstRing,
                      Index endRing) {
    int64_t most = band.getSlotCount() * pairing.partners.nlon;
    Taps taps{b.allocate(b.getI64Type(), most),
              {},
              b.allocate(element, most),
              0,
              /*areShifted=*/false};
    listTaps(taps, firstRing, endRing, [&](Index j, Value logWeight) {
      Index phases = b.choose(b.compare(Is::eq, getHalfWidth(j), tables::Neighbourhoods::kWhole),
                              shape.partnerPhases, 0);
      Index slot = band.getSlot(j) * slots.getCopyStride();
      b.loop(0, phases, [&](Index phase) {
        b.loop(0, slots.getLength(), [&](Index position) {
          Index tap = taps.count + phase * slots.getLength() + position;
          b.storeIndex(slot + phase * slots.getPhaseStride() + position, taps.phases + tap);
          b.storeScalar(logWeight, taps.logWeights + tap);
        });
      });
      return taps.count + phases * slots.getLength();
    });
    return taps;
  }

  PairChunk locateOperands(const PhasedRings &centres, const PhasedRings &slots,
                           const Strip &strip) {
    PairChunk chunk{};
    chunk.shape = shape;
    chunk.vectorStride = shape.isPhased ? centres.getPhaseStride() : b.getLanes();
    for (auto [number, operand, first] : llvm::enumerate(op->getOpOperands(), firstRows)) {
      int64_t channels = countChannels(number);
      if (isPartner(operand))
        chunk.partners.push_back(locate(slots, first, channels, {strip.field, 0, 0}));
      else
        (number < op.getCentres().size() ? chunk.centres.emplace_back() : chunk.mask) =
            locate(centres, first, channels, strip);
    }
    return chunk;
  }

  void addTaps(PairChunk chunk, const Taps &taps, Index firstRing, const Strip &strip) {
    constexpr int64_t kMost = PairChunk::kMostTaps;
    chunk.areTapsShifted = taps.areShifted;
    b.loop(0, (taps.count + (kMost - 1)) / kMost, [&](Index number) {
      Index first = number * kMost;
      chunk.tapCount = b.minimum(taps.count - first, kMost);
      chunk.logWeights = taps.logWeights + first * (taps.areShifted ? stripPhases : 1);
      chunk.places =
          taps.areShifted ? shiftTaps(taps, first, chunk.tapCount, strip) : taps.phases + first;
      if (op.getMask())
        chunk.mask.first = chunk.mask[firstRing * pairing.partners.nlon + first];
      chunk.emit(b, op);
    });
  }

  /// Returns where the strips of some taps begin. One that would begin past the end wraps around.
  Pointer shiftTaps(const Taps &taps, Index first, Index count, const Strip &strip) {
    int64_t length = pairing.partners.nlon / shape.partnerPhases;
    Pointer places = b.allocate(b.getI64Type(), PairChunk::kMostTaps);
    Index start = strip.position + pairing.centreColumns.begin / shape.centrePhases;
    b.loop(0, count, [&](Index i) {
      Index position = start + b.loadIndex(taps.shifts + (first + i));
      position = b.choose(b.compare(Is::slt, position, length), position, position - length);
      b.storeIndex(b.loadIndex(taps.phases + (first + i)) + position, places + i);
    });
    return places;
  }

  BlockEmitter &blocks;
  Builder &b;
  AttendOp op;
  const Box &box;
  Type element;
  tables::Neighbourhoods arcs;
  const tables::Pairing &pairing;
  Index ring;
  int64_t fieldCount;
  StripShape shape;
  /// These are the positions and the phases of a strip.
  int64_t width, stripPhases;
  /// All centre operands lie in one block of rows, and all partner operands in another.
  int64_t centreRows = 0, partnerRows = 0;
  Shape firstRows;
};

} // namespace

void emitAttend(BlockEmitter &blocks, AttendOp op, const Box &box, const Memory &destination) {
  PhasedRings totals = AttendEmitter(blocks, op, box).emit();
  if (totals.dealsInRegisters() && destination.stripWidth == 0)
    totals.merge(destination);
  else
    copyRows(blocks.b, readRows(blocks.b, totals.merge(box.extents)), destination);
}

} // namespace sphere::cpu
