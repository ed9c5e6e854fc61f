#include "codegen/cpu/attention/PairChunk.h"

#include "codegen/cpu/builder/Approximation.h"
#include "codegen/cpu/builder/RegisterTile.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kOnes = PairFormula::kOnes;

class ChunkEmitter {
public:
  ChunkEmitter(Builder &b, AttendOp op, const PairChunk &chunk)
      : b(b), op(op), formula(op.getFormula()), chunk(chunk), vectors(chunk.shape.vectors),
        element(getElementType(op)), math(b, element),
        arrays(b.allocate(
            element,
            getOffset(std::max(formula.dots.size(), formula.sums.size()) + 1, 0, 0).constant)) {}

  void emit() {
    if (op.getNormalises())
      exponents = usesScore() ? b.allocate(element, getOffset(1, 0, 0).constant) : arrays;
    for (auto [number, dot] : llvm::enumerate(formula.dots))
      if (dot.isProduct())
        b.outline("dots", [&] { formDots(number, dot); });
    b.outline("weights", [&] { op.getNormalises() ? weighAndNormalise() : weigh(); });
    int64_t channel = 0;
    for (auto [number, sum] : llvm::enumerate(formula.sums)) {
      b.outline("sums", [&] { addPartners(number, sum.partner, channel); });
      channel += op.countPartnerChannels(sum.partner);
    }
  }

private:
  [[nodiscard]] bool usesScore() const {
    return llvm::any_of(formula.sums, [](const PairFormula::Sum &sum) {
      return llvm::any_of(sum.terms, [](const PairFormula::Term &term) {
        return llvm::is_contained(term.dots, PairFormula::kScore);
      });
    });
  }

  /// An array has a strip for each tap. The weights of sum `i` replace dot `i`.
  [[nodiscard]] Index getOffset(size_t array, Index tap, int64_t vector) const {
    return ((tap + int64_t(array) * PairChunk::kMostTaps) * vectors + vector) * b.getLanes();
  }

  /// The factor by which a new largest exponent shrinks the totals. It follows the other arrays.
  [[nodiscard]] Pointer getRescaling(int64_t vector) const {
    return arrays + getOffset(std::max(formula.dots.size(), formula.sums.size()), 0, vector);
  }

  Value loadCentre(Pointer strip, int64_t vector) {
    return b.load(strip + vector * chunk.vectorStride);
  }

  Value loadPartner(Pointer tap) { return chunk.areTapsShifted ? b.load(tap) : b.loadSplat(tap); }

  Value loadLogWeight(Index tap, int64_t vector) {
    return b.loadSplat(chunk.logWeights + (chunk.areTapsShifted ? tap * vectors + vector : tap));
  }

  /// Only shifted taps can be partners of some vectors and not of others.
  [[nodiscard]] bool hasStrangers() const { return chunk.areTapsShifted && vectors > 1; }

  Value chooseIfPartner(Index tap, int64_t vector, Value ifPartner, Value otherwise) {
    if (!hasStrangers())
      return ifPartner;
    return math.select(math.compare(Approximation::Is::OGT, loadLogWeight(tap, vector), -HUGE_VAL),
                       ifPartner, otherwise);
  }

  /// sums[row][vector] += the partner at `getTap(row)` times `getFactor(vector)`.
  Values addProducts(const Values &sums, function_ref<Pointer(int64_t)> getTap, Operand getFactor) {
    return addOuterProduct(
        b, sums, std::ssize(sums) / vectors, [&](int64_t row) { return loadPartner(getTap(row)); },
        getFactor);
  }

  /// A last group that is not full repeats its last tap.
  void formDots(size_t array, PairFormula::Dot dot) {
    int64_t group = chunk.shape.countRows(b);
    while (PairChunk::kMostTaps % group != 0)
      --group;
    const Channels &partners = chunk.partners[dot.partner];
    b.loop(0, (chunk.tapCount + (group - 1)) / group, [&](Index number) {
      Index first = number * group;
      auto taps = llvm::map_to_vector(llvm::seq(group), [&](int64_t i) {
        return partners.first +
               b.loadIndex(chunk.places + b.minimum(first + i, chunk.tapCount - 1));
      });
      Values zeros(group * vectors, math.constant(0));
      Values dots = b.unrolledLoop(
          op.countPartnerChannels(dot.partner), 4, zeros, [&](Index channel, const Values &sums) {
            Pointer centres = chunk.centres[dot.centre][channel];
            Index offset = channel * partners.stride;
            return addProducts(
                sums, [&](int64_t tap) { return taps[tap] + offset; },
                [&](int64_t vector) { return loadCentre(centres, vector); });
          });
      Pointer stored = arrays + getOffset(array, first, 0);
      for (auto [i, value] : llvm::enumerate(dots))
        b.store(value, stored + int64_t(i) * b.getLanes());
    });
  }

  Value loadDot(int64_t number, Index tap, int64_t vector) {
    PairFormula::Dot dot = formula.dots[number];
    if (dot.isProduct())
      return b.load(arrays + getOffset(number, tap, vector));
    if (dot.partner != kOnes)
      return loadPartner(chunk.partners[dot.partner].first + b.loadIndex(chunk.places + tap));
    return loadCentre(dot.isMask() ? chunk.mask[tap] : chunk.centres[dot.centre].first, vector);
  }

  Value getExponent(Index tap, int64_t vector) {
    return b.fma(loadDot(PairFormula::kScore, tap, vector), math.constant(formula.scale),
                 loadLogWeight(tap, vector));
  }

  /// Returns null for the constant 1.
  Value evaluate(ArrayRef<PairFormula::Term> terms, Index tap, int64_t vector) {
    Value polynomial;
    for (const auto &[factor, dots] : terms) {
      Values factors =
          llvm::map_to_vector(dots, [&](int64_t dot) { return loadDot(dot, tap, vector); });
      if (factor != 1 || (dots.empty() && terms.size() > 1))
        factors.push_back(math.constant(factor));
      while (factors.size() > (polynomial ? 2 : 1)) {
        Value last = factors.pop_back_val();
        factors.back() = b.mul(factors.back(), last);
      }
      if (!polynomial)
        polynomial = factors.empty() ? Value() : factors[0];
      else
        polynomial = factors.size() == 2 ? b.fma(factors[0], factors[1], polynomial)
                                         : b.add(factors[0], polynomial);
    }
    return terms.empty() ? math.constant(0) : polynomial;
  }

  /// `weight` is 0 for a tap that is no partner, but its dots may be anything.
  void storeWeights(Index tap, int64_t vector, Value weight) {
    Values weights = llvm::map_to_vector(formula.sums, [&](const PairFormula::Sum &sum) {
      Value polynomial = evaluate(sum.terms, tap, vector);
      return polynomial ? chooseIfPartner(tap, vector, b.mul(weight, polynomial), math.constant(0))
                        : weight;
    });
    for (auto [array, value] : llvm::enumerate(weights))
      b.store(value, arrays + getOffset(array, tap, vector));
  }

  void weigh() {
    b.loop(0, chunk.tapCount, [&](Index tap) {
      b.interleave(vectors, [&](int64_t vector) {
        Value exponent =
            b.sub(getExponent(tap, vector), loadDot(PairFormula::kLogSum, tap, vector));
        storeWeights(tap, vector,
                     chooseIfPartner(tap, vector, math.quickExp(exponent), math.constant(0)));
      });
    });
  }

  void weighAndNormalise() {
    Pointer stored = chunk.totals[getShape(op).end()[-3] - 1];
    Values before = llvm::map_to_vector(llvm::seq(vectors),
                                        [&](int64_t vector) { return loadCentre(stored, vector); });
    // A NaN does not become the largest, but its weight still spoils the sum.
    Values largest = b.loop(0, chunk.tapCount, before, [&](Index tap, Values found) {
      for (int64_t vector : llvm::seq(vectors)) {
        Value next =
            chooseIfPartner(tap, vector, getExponent(tap, vector), math.constant(-HUGE_VAL));
        b.store(next, exponents + getOffset(0, tap, vector));
        Value isLarger = arith::CmpFOp::create(b, Approximation::Is::OGT, next, found[vector]);
        found[vector] = math.select(isLarger, next, found[vector]);
      }
      return found;
    });
    Values zeros(vectors, math.constant(0));
    Values added = b.loop(0, chunk.tapCount, zeros, [&](Index tap, Values sums) {
      b.interleave(vectors, [&](int64_t vector) {
        Value exponent = b.load(exponents + getOffset(0, tap, vector));
        Value weight = math.quickExp(b.sub(exponent, largest[vector]));
        storeWeights(tap, vector, weight);
        sums[vector] = b.add(sums[vector], weight);
      });
      return sums;
    });
    for (int64_t vector : llvm::seq(vectors)) {
      Value factor = math.quickExp(b.sub(before[vector], largest[vector]));
      Pointer sum = chunk.weightSum + vector * chunk.vectorStride;
      b.store(b.fma(b.load(sum), factor, added[vector]), sum);
      b.store(factor, getRescaling(vector));
      b.store(largest[vector], stored + vector * chunk.vectorStride);
    }
  }

  /// Returns the weighted sums over the taps of some channels, as [channel][vector].
  Values sumOverTaps(size_t array, const std::optional<Channels> &channels, int64_t rows,
                     bool skipsStrangers) {
    Values zeros(rows * vectors, math.constant(0));
    return b.loop(0, chunk.tapCount, zeros, [&](Index tap, const Values &before) {
      Pointer weights = arrays + getOffset(array, tap, 0);
      auto getWeight = [&](int64_t vector) { return b.load(weights + vector * b.getLanes()); };
      if (!channels)
        return Values(llvm::map_to_vector(
            llvm::seq(vectors), [&](int64_t i) { return b.add(before[i], getWeight(i)); }));
      Channels values{channels->first + b.loadIndex(chunk.places + tap), channels->stride};
      Values sums = addProducts(before, [&](int64_t row) { return values[row]; }, getWeight);
      for (int64_t i = 0; skipsStrangers && i < std::ssize(sums); ++i)
        sums[i] = chooseIfPartner(tap, i % vectors, sums[i], before[i]);
      return sums;
    });
  }

  void addToTotals(const Values &sums, Index firstChannel) {
    Channels totals{chunk.totals[firstChannel], chunk.totals.stride};
    for (auto [i, sum] : llvm::enumerate(sums)) {
      int64_t vector = int64_t(i) % vectors;
      Pointer total = totals[int64_t(i) / vectors] + vector * chunk.vectorStride;
      b.store(op.getNormalises() ? b.fma(b.load(total), b.load(getRescaling(vector)), sum)
                                 : b.add(b.load(total), sum),
              total);
    }
  }

  void addPartners(size_t array, int64_t partner, int64_t firstChannel) {
    auto addBlock = [&](Index first, int64_t rows) {
      std::optional<Channels> channels;
      if (partner != kOnes)
        channels = {chunk.partners[partner][first], chunk.partners[partner].stride};
      Values sums = sumOverTaps(array, channels, rows, /*skipsStrangers=*/false);
      if (!hasStrangers() || !channels)
        return addToTotals(sums, first + firstChannel);
      // A weight of 0 carries a NaN or an infinity out of its cap, as a NaN. Every tap reaches the
      // first vector, so its sums tell whether they all need to be done again with care.
      Value probe = sums.front();
      for (int64_t row = 1; row < rows; ++row)
        probe = b.add(probe, sums[row * vectors]);
      Value isSpoilt =
          vector::ReductionOp::create(b, vector::CombiningKind::OR,
                                      math.compare(Approximation::Is::UNO, b.sub(probe, probe), 0));
      b.when(
          isSpoilt,
          [&] {
            b.outline("careful", [&] {
              addToTotals(sumOverTaps(array, channels, rows, /*skipsStrangers=*/true),
                          first + firstChannel);
            });
          },
          [&] { addToTotals(sums, first + firstChannel); });
    };
    b.loopInEvenBlocks(op.countPartnerChannels(partner), chunk.shape.countRows(b), addBlock);
  }

  Builder &b;
  AttendOp op;
  PairFormula formula;
  const PairChunk &chunk;
  int64_t vectors;
  Type element;
  Approximation math;
  Pointer arrays;
  /// They replace the scores, unless a polynomial needs those.
  Pointer exponents;
};

} // namespace

void PairChunk::emit(Builder &b, AttendOp op) const { ChunkEmitter(b, op, *this).emit(); }

} // namespace sphere::cpu
