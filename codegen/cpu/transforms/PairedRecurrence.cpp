// A ring and a step each have four terms: the two planes of the even functions, and then those of
// the odd ones. A group of rings keeps its terms in registers, while the steps pass by it.
// Everything is in f64, since the even functions are differences of larger numbers.

#include "codegen/cpu/transforms/PairedRecurrence.h"

using namespace mlir;
using mlir::arith::CmpIPredicate;
using sphere::tables::WignerTable;

namespace sphere::cpu {
namespace {

constexpr int64_t kTerms = 4;
/// The terms and coefficients of the steps that all rings take before any goes on.
constexpr int64_t kStretchBytes = 24 << 10;

class PairedRecurrence {
public:
  PairedRecurrence(WignerSides &sides, const WignerSides::Strip &strip, Index field)
      : sides(sides), strip(strip), b(sides.b), table(sides.table), wide(b.getF64Type()),
        lanes(sides.lanes), rings(strip.rings + field * sides.rings.blockStride),
        degrees(strip.degrees + (field * sides.degrees.blockStride +
                                 strip.firstDegree * sides.degrees.entryStride)),
        groupRings(std::clamp<int64_t>((countRegistersOfDoubles(b) - 4) / (2 + kTerms), 1, 4)),
        // An even number, so that the two values of a state end where they began.
        steps((Index(table.degrees + 3) - strip.firstDegree) / 4 * 2),
        mostSteps(2 * divideUp(table.degrees, 4)),
        stepTerms(b.allocate(wide, mostSteps * kTerms * lanes)) {}

  void emit() {
    b.outline("pair_degrees", [&] { sides.adjoint ? pairCoefficients() : clearSteps(); });
    int64_t stretch = kStretchBytes / ((2 + kTerms) * lanes * int64_t(sizeof(double))) / 2 * 2;
    bool isOneStretch = 2 * mostSteps <= 3 * stretch;
    if (!isOneStretch) {
      keptStates = b.allocate(wide, sides.ringsPerParity * 2 * lanes);
      keptSums = b.allocate(wide, sides.adjoint ? sides.ringsPerParity * kTerms * lanes : 0);
    }
    // There is always a last stretch, which writes the rings.
    b.loop(0, isOneStretch ? 1 : (steps + (stretch - 1) + b.choose(isEmpty(), 1, 0)) / stretch,
           [&](Index number) {
             Index begin = number * stretch;
             b.outline("recurrence", [&] {
               Index end = isOneStretch ? steps : b.minimum(begin + stretch, steps);
               b.loop(0, divideUp(table.getRingCount(), groupRings),
                      [&](Index group) { advanceGroup(group * groupRings, begin, end); });
             });
           });
    if (!sides.adjoint)
      b.outline("unpair_degrees", [&] { unpairSums(); });
  }

private:
  Value isEmpty() { return b.compare(CmpIPredicate::eq, steps, 0); }

  Value widen(Value v) {
    return sides.element == wide ? v : arith::ExtFOp::create(b, b.getVectorType(wide), v);
  }
  Value narrow(Value v) {
    return sides.element == wide ? v
                                 : arith::TruncFOp::create(b, b.getVectorType(sides.element), v);
  }

  Values loadVectors(Pointer first, int64_t count) {
    return llvm::map_to_vector(llvm::seq(count),
                               [&](int64_t i) { return b.load(first + i * lanes); });
  }
  void storeVectors(ArrayRef<Value> vectors, Pointer first) {
    for (auto [i, vector] : llvm::enumerate(vectors))
      b.store(vector, first + int64_t(i) * lanes);
  }
  /// Neither pointer may have a constant offset.
  Pointer choose(Value condition, Pointer ifTrue, Pointer ifFalse) {
    return {arith::SelectOp::create(b, condition, ifTrue.base, ifFalse.base), wide};
  }

  [[nodiscard]] Pointer locateCoefficients(Index step) const {
    return strip.data + (step * WignerTable::kPairFields + 2 * sides.ringsPerParity) * lanes;
  }
  Value loadField(Pointer coefficients, WignerTable::PairField field) {
    return b.load(coefficients + field * lanes);
  }
  [[nodiscard]] Pointer locateRingTerm(Index ring, int64_t term) const {
    return rings +
           ((ring + term / 2 * sides.ringsPerParity) * sides.rings.entryStride + term % 2 * lanes);
  }
  /// The odd functions are those of the recurrence times cos θ.
  Value scaleRingTerm(Value value, Index ring, int64_t term) {
    return term < 2 ? value : b.mul(value, b.loadSplat(sides.getCosines() + ring));
  }

  /// The degrees of a step are one later in these lanes.
  Value findOddOrders() {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, widen(sides.loadOrderSigns()),
                                 b.splat(wide, 0));
  }

  void clearSteps() {
    b.loop(0, steps, [&](Index step) {
      storeVectors(Values(kTerms, b.splat(wide, 0)), stepTerms + step * (kTerms * lanes));
    });
  }

  void pairCoefficients() {
    Value isOdd = findOddOrders();
    int64_t stride = sides.degrees.entryStride;
    b.loop(0, steps, [&](Index step) {
      Pointer factors = locateCoefficients(step);
      Pointer to = stepTerms + step * (kTerms * lanes);
      for (int64_t plane = 0; plane < 2; ++plane) {
        Pointer from = degrees + (step * (2 * stride) + plane * lanes);
        auto read = [&](int64_t degree) -> Value {
          Value early = widen(b.load(from + degree * stride));
          return arith::SelectOp::create(b, isOdd, widen(b.load(from + (degree + 1) * stride)),
                                         early);
        };
        Value next = b.mul(read(2), loadField(factors, WignerTable::kNextEven));
        b.store(b.fma(read(0), loadField(factors, WignerTable::kEven), next), to + plane * lanes);
        b.store(b.mul(read(1), loadField(factors, WignerTable::kOdd)), to + (2 + plane) * lanes);
      }
    });
  }

  /// The adjoint of `pairCoefficients`. Each step hands on what belongs to later degrees.
  void unpairSums() {
    Value isOdd = findOddOrders();
    int64_t stride = sides.degrees.entryStride;
    b.loop(0, steps, Values(kTerms, b.splat(wide, 0)), [&](Index step, Values carried) {
      Pointer factors = locateCoefficients(step);
      Values sums = loadVectors(stepTerms + step * (kTerms * lanes), kTerms);
      for (int64_t plane = 0; plane < 2; ++plane) {
        Value even = b.fma(sums[plane], loadField(factors, WignerTable::kEven), carried[plane]);
        Value odd = b.mul(sums[2 + plane], loadField(factors, WignerTable::kOdd));
        Pointer to = degrees + (step * (2 * stride) + plane * lanes);
        b.store(narrow(arith::SelectOp::create(b, isOdd, carried[2 + plane], even)), to);
        b.store(narrow(arith::SelectOp::create(b, isOdd, even, odd)), to + stride);
        carried[plane] = b.mul(sums[plane], loadField(factors, WignerTable::kNextEven));
        carried[2 + plane] = odd;
      }
      return carried;
    });
  }

  /// Takes the group of rings from `ring` through those steps of a stretch that matter on it.
  void advanceGroup(Index ring, Index begin, Index end) {
    Index start = b.loadIndex(strip.entry + (ring / table.panelRings + WignerTable::kStarts)) *
                  table.panelDegrees;
    Value isLast = b.compare(CmpIPredicate::eq, end, steps);
    Value matters = b.compare(CmpIPredicate::slt, start, end);
    b.when(sides.adjoint ? arith::OrIOp::create(b, matters, isLast) : matters, [&] {
      Value isNew = b.compare(CmpIPredicate::sge, start, begin);
      Index stateOffset = ring * (2 * lanes);
      Pointer states = (keptStates.base ? choose(isNew, strip.data, keptStates) : strip.data);
      Values values = loadVectors(states + stateOffset, 2 * groupRings);
      Values terms = startTerms(ring, isNew);
      if (sides.adjoint)
        llvm::append_range(values, terms);
      values = b.loop(b.choose(isNew, start, begin) / 2, end / 2, values,
                      [&](Index pair, Values carried) {
                        Index step = pair * 2;
                        for (int64_t i = 0; i < 2; ++i)
                          takeStep(step + i, ring, carried, terms);
                        return carried;
                      });
      ArrayRef<Value> sums = ArrayRef(values).drop_front(2 * groupRings);
      if (keptStates.base) {
        storeVectors(ArrayRef(values).take_front(2 * groupRings), keptStates + stateOffset);
        b.when(b.compare(CmpIPredicate::ne, end, steps),
               [&] { storeVectors(sums, keptSums + ring * (kTerms * lanes)); });
      }
      b.when(isLast, [&] {
        for (int64_t i = 0; i < std::ssize(sums); ++i)
          b.store(narrow(scaleRingTerm(sums[i], ring + i / kTerms, i % kTerms)),
                  locateRingTerm(ring + i / kTerms, i % kTerms));
      });
    });
  }

  /// The terms of the rings in an analysis, or their sums so far in a synthesis.
  Values startTerms(Index ring, Value isNew) {
    int64_t count = groupRings * kTerms;
    if (!sides.adjoint)
      return llvm::map_to_vector(llvm::seq(count), [&](int64_t i) {
        Index own = ring + i / kTerms;
        return scaleRingTerm(widen(b.load(locateRingTerm(own, i % kTerms))), own, i % kTerms);
      });
    if (!keptSums.base)
      return Values(count, b.splat(wide, 0));
    Pointer zeros = b.addConstants(std::vector<double>(count * lanes), wide);
    return loadVectors(choose(isNew, zeros, keptSums + ring * (kTerms * lanes)), count);
  }

  /// `carried` has the two latest values on each ring, and in a synthesis then the rings' sums.
  void takeStep(Index step, Index ring, Values &carried, const Values &ringTerms) {
    Pointer terms = stepTerms + step * (kTerms * lanes);
    for (int64_t term = 0; term < kTerms; ++term) {
      Value value = b.load(terms + term * lanes);
      for (int64_t i = 0; i < groupRings; ++i) {
        if (sides.adjoint) {
          Value &sum = carried[2 * groupRings + i * kTerms + term];
          sum = b.fma(carried[2 * i], value, sum);
        } else {
          value = b.fma(carried[2 * i], ringTerms[i * kTerms + term], value);
        }
      }
      if (!sides.adjoint)
        b.store(value, terms + term * lanes);
    }
    Pointer coefficients = locateCoefficients(step);
    Value slope = loadField(coefficients, WignerTable::kSlope);
    Value shift = b.neg(loadField(coefficients, WignerTable::kShift));
    Pointer squares = sides.getCosines() + (ring + sides.ringsPerParity);
    for (int64_t i = 0; i < groupRings; ++i) {
      Value factor = b.fma(b.loadSplat(squares + i), slope, shift);
      carried[2 * i + 1] = b.fma(factor, carried[2 * i], b.neg(carried[2 * i + 1]));
      std::swap(carried[2 * i], carried[2 * i + 1]);
    }
  }

  WignerSides &sides;
  const WignerSides::Strip &strip;
  Builder &b;
  const WignerTable &table;
  Type wide;
  int64_t lanes;
  /// Of the field. The degrees start at the strip's first.
  Pointer rings, degrees;
  int64_t groupRings;
  Index steps;
  int64_t mostSteps;
  Pointer stepTerms;
  /// Between stretches, if there are several.
  Pointer keptStates, keptSums;
};

} // namespace

int64_t countRegistersOfDoubles(const Builder &b) {
  TargetAttr target = b.getTarget();
  return target.getVectorRegisters() /
         divideUp(b.getLanes() * int64_t(sizeof(double)), target.getVectorBytes());
}

bool suitsPairedRecurrence(const Builder &b, WignerOp op) {
  // With more fields it pays to store the functions and share them. In f32 that is so sooner, above
  // all if the registers hold only small groups of rings.
  int64_t mostFields = getElementType(op).isF64()
                           ? tables::kMostPairedFields
                           : std::clamp<int64_t>(countRegistersOfDoubles(b) / 8, 1, 3);
  return op.getRecurs() && op.getTable(1, 1).folds() &&
         product(getShape(op).take_front(op.getBatchRank())) <= mostFields;
}

void pairDegrees(WignerTable &table) {
  table.pairsDegrees = true;
  // The panels only say how finely the rings near the poles are skipped. Every size of a group
  // divides this number of rings.
  table.panelRings = 12;
  table.panelDegrees = 8;
}

void emitPairedRecurrence(WignerSides &sides, const WignerSides::Strip &strip) {
  sides.b.loop(0, sides.countColumnBlocks(),
               [&](Index field) { PairedRecurrence(sides, strip, field).emit(); });
}

} // namespace sphere::cpu
