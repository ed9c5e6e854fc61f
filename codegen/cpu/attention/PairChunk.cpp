#include "codegen/cpu/attention/PairChunk.h"

#include "codegen/cpu/builder/Approximation.h"
#include "codegen/cpu/builder/RegisterTile.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kOnes = PairFormula::kOnes;

class ChunkEmitter {
public:
  ChunkEmitter(Builder &b, AttendOp op, const PairChunk &chunk)
      : b(b), op(op), formula(op.getFormula()), chunk(chunk), vectors(chunk.vectors),
        element(getElementType(op)), math(b, element),
        arrays(b.allocate(
            element,
            getOffset(std::max(formula.dots.size(), formula.sums.size()) + 1, 0, 0).constant)) {}

  void emit() {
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
  /// An array has a strip for each tap. The weights of sum `i` replace dot `i`.
  [[nodiscard]] Index getOffset(size_t array, Index tap, int64_t vector) const {
    return ((tap + int64_t(array) * PairChunk::kMostTaps) * vectors + vector) * b.getLanes();
  }

  /// The factor by which a new largest exponent shrinks the totals. It follows the other arrays.
  [[nodiscard]] Pointer getRescaling(int64_t vector) const {
    return arrays + getOffset(std::max(formula.dots.size(), formula.sums.size()), 0, vector);
  }

  /// Counts the taps or channels whose sums fit into the registers beside one strip of factors.
  [[nodiscard]] int64_t countRows() const {
    return std::min<int64_t>(8, (b.getTarget().getVectorRegisters() - 2) / vectors - 1);
  }

  Value loadCentre(Pointer strip, int64_t vector) { return b.load(strip + vector * b.getLanes()); }

  Value loadPartner(Pointer tap, int64_t vector) {
    return chunk.sharesPartners ? b.loadSplat(tap) : loadCentre(tap, vector);
  }

  /// sums[row][vector] += the partner at `getTap(row)` times `getFactor(vector)`.
  Values addProducts(Values sums, function_ref<Pointer(int64_t)> getTap, Operand getFactor) {
    int64_t rows = std::ssize(sums) / vectors;
    if (chunk.sharesPartners)
      return addOuterProduct(
          b, sums, rows, [&](int64_t row) { return b.loadSplat(getTap(row)); }, getFactor);
    Values factors = llvm::map_to_vector(llvm::seq(vectors), getFactor);
    for (auto [i, sum] : llvm::enumerate(sums))
      sum = b.fma(loadCentre(getTap(int64_t(i) / vectors), int64_t(i) % vectors),
                  factors[i % vectors], sum);
    return sums;
  }

  /// A last group that is not full repeats its last tap.
  void formDots(size_t array, PairFormula::Dot dot) {
    // Shifted strips need a load for each product, so larger groups would only waste taps.
    int64_t group = chunk.sharesPartners ? countRows() : 3;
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
      return loadPartner(chunk.partners[dot.partner].first + b.loadIndex(chunk.places + tap),
                         vector);
    return loadCentre(dot.isMask() ? chunk.mask[tap] : chunk.centres[dot.centre].first, vector);
  }

  Value getExponent(Index tap, int64_t vector) {
    return b.fma(loadDot(PairFormula::kScore, tap, vector), math.constant(formula.scale),
                 b.loadSplat(chunk.logWeights + tap));
  }

  void storeWeights(Index tap, int64_t vector, Value weight) {
    Values weights;
    for (const PairFormula::Sum &sum : formula.sums) {
      Value polynomial;
      for (const auto &[factor, dots] : sum.terms) {
        Value product = factor == 1 && !dots.empty() ? Value() : math.constant(factor);
        for (int64_t dot : dots)
          product = product ? b.mul(product, loadDot(dot, tap, vector)) : loadDot(dot, tap, vector);
        polynomial = polynomial ? b.add(polynomial, product) : product;
      }
      weights.push_back(b.mul(weight, polynomial ? polynomial : math.constant(0)));
    }
    for (auto [array, value] : llvm::enumerate(weights))
      b.store(value, arrays + getOffset(array, tap, vector));
  }

  void weigh() {
    b.loop(0, chunk.tapCount, [&](Index tap) {
      b.interleave(vectors, [&](int64_t vector) {
        Value logSum = loadDot(PairFormula::kLogSum, tap, vector);
        storeWeights(tap, vector, math.quickExp(b.sub(getExponent(tap, vector), logSum)));
      });
    });
  }

  void weighAndNormalise() {
    Pointer stored = chunk.totals[getShape(op).end()[-3] - 1];
    Values before = llvm::map_to_vector(llvm::seq(vectors),
                                        [&](int64_t vector) { return loadCentre(stored, vector); });
    // A NaN does not become the largest, but its weight still spoils the sum.
    Values largest = b.loop(0, chunk.tapCount, before, [&](Index tap, Values found) {
      for (auto [vector, value] : llvm::enumerate(found)) {
        Value next = getExponent(tap, int64_t(vector));
        value =
            math.select(arith::CmpFOp::create(b, Approximation::Is::OGT, next, value), next, value);
      }
      return found;
    });
    Values zeros(vectors, math.constant(0));
    Values added = b.loop(0, chunk.tapCount, zeros, [&](Index tap, Values sums) {
      b.interleave(vectors, [&](int64_t vector) {
        Value weight = math.quickExp(b.sub(getExponent(tap, vector), largest[vector]));
        storeWeights(tap, vector, weight);
        sums[vector] = b.add(sums[vector], weight);
      });
      return sums;
    });
    for (int64_t vector : llvm::seq(vectors)) {
      Value factor = math.quickExp(b.sub(before[vector], largest[vector]));
      Pointer sum = chunk.weightSum + vector * b.getLanes();
      b.store(b.fma(b.load(sum), factor, added[vector]), sum);
      b.store(factor, getRescaling(vector));
      b.store(largest[vector], stored + vector * b.getLanes());
    }
  }

  void addPartners(size_t array, int64_t partner, int64_t firstChannel) {
    b.loopInEvenBlocks(
        op.countPartnerChannels(partner), countRows(), [&](Index first, int64_t rows) {
          Pointer channels = partner == kOnes ? Pointer() : chunk.partners[partner][first];
          Values zeros(rows * vectors, math.constant(0));
          Values added = b.loop(0, chunk.tapCount, zeros, [&](Index tap, Values sums) {
            Pointer weights = arrays + getOffset(array, tap, 0);
            auto getWeight = [&](int64_t vector) { return loadCentre(weights, vector); };
            if (partner == kOnes) {
              for (auto [vector, sum] : llvm::enumerate(sums))
                sum = b.add(sum, getWeight(int64_t(vector)));
              return sums;
            }
            Channels values{channels + b.loadIndex(chunk.places + tap),
                            chunk.partners[partner].stride};
            return addProducts(sums, [&](int64_t row) { return values[row]; }, getWeight);
          });
          Channels totals{chunk.totals[first + firstChannel], chunk.totals.stride};
          for (auto [i, sum] : llvm::enumerate(added)) {
            int64_t vector = int64_t(i) % vectors;
            Pointer total = totals[int64_t(i) / vectors] + vector * b.getLanes();
            b.store(op.getNormalises() ? b.fma(b.load(total), b.load(getRescaling(vector)), sum)
                                       : b.add(b.load(total), sum),
                    total);
          }
        });
  }

  Builder &b;
  AttendOp op;
  PairFormula formula;
  const PairChunk &chunk;
  int64_t vectors;
  Type element;
  Approximation math;
  Pointer arrays;
};

} // namespace

int64_t PairChunk::chooseVectors(const Builder &b, int64_t length, bool sharesPartners) {
  int64_t needed = divideUp(length, b.getLanes());
  if (needed <= 2 || b.getTarget().getVectorRegisters() < 32)
    return std::min<int64_t>(needed, 2);
  return std::ranges::min(sharesPartners ? Shape{3, 4, 2} : Shape{3, 2}, {},
                          [&](int64_t vectors) { return roundUp(needed, vectors); });
}

void PairChunk::emit(Builder &b, AttendOp op) const { ChunkEmitter(b, op, *this).emit(); }

} // namespace sphere::cpu
