// The product of an `attend` with its cotangent is a sum over pairs of `P F`, where `F` is a
// polynomial in the dots, of which the cotangent's product with each summed operand is one more.
// The derivative of that by a dot has the same form. So the gradient by the centres is another
// `attend`, and that by the partners is one with the two sides exchanged, which gathers and never
// scatters.

#include "passes/Scalar.h"
#include "passes/gradients/Adjoints.h"

#include <map>

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kOnes = PairFormula::kOnes;

/// Maps the sorted dots of each term to its factor.
using Polynomial = std::map<Shape, double>;

/// The operands of a dot, indexed by side. A null value stands for ones.
using Factors = std::array<Value, 2>;
enum Side : uint8_t { kCentres, kPartners };

template <typename T> int64_t findOrAdd(SmallVectorImpl<T> &list, const T &entry) {
  if (!llvm::is_contained(list, entry))
    list.push_back(entry);
  return llvm::find(list, entry) - list.begin();
}

class AttendAdjoint {
public:
  AttendAdjoint(Pull &pull, AttendOp op)
      : pull(pull), builder(pull.builder), op(op), formula(op.getFormula()),
        axis(op.getBatchRank()) {
    for (PairFormula::Dot dot : formula.dots)
      dots.push_back(
          {dot.centre == kOnes ? Value() : op.getCentres()[dot.centre], getPartner(dot.partner)});
    int64_t channel = 0;
    for (const PairFormula::Sum &sum : formula.sums) {
      int64_t count = op.countPartnerChannels(sum.partner);
      int64_t added = std::ssize(dots);
      dots.push_back(
          {builder.slice(pull.cotangent, axis, channel, count), getPartner(sum.partner)});
      // The cotangent is no operand of the op, so it has no number.
      formula.dots.push_back({kOnes, sum.partner});
      channel += count;
      for (auto [factor, term] : sum.terms) {
        llvm::sort(term);
        term.push_back(added);
        total[term] += factor;
      }
    }
    if (op.getNormalises())
      addLogSum(channel);
  }

  Value build() {
    if (op.getMask() && pull.operand + 1 == op->getNumOperands())
      return pullBackMask();
    Side side = pull.operand < op.getCentres().size() ? kCentres : kPartners;
    int64_t first = side == kCentres ? 0 : int64_t(op.getCentres().size());
    // One op serves all operands of the side. Simplification merges the copies that each call
    // makes.
    Shape uses;
    SmallVector<Interval> own;
    int64_t channel = 0;
    for (auto [number, dot] : llvm::enumerate(formula.dots)) {
      int64_t operand = side == kCentres ? dot.centre : dot.partner;
      if (operand == kOnes || !pull.wanted[first + operand])
        continue;
      uses.push_back(int64_t(number));
      int64_t count = getShape(dots[number][side])[axis];
      if (first + operand == pull.operand)
        own.push_back({channel, channel + count});
      channel += count;
    }
    if (own.empty())
      return builder.fill(getShape(pull.receiver), getElementType(op), 0);
    Value sums = attend(side, uses);
    return addAll(builder, llvm::map_to_vector(own, [&](Interval channels) {
                    return builder.slice(sums, axis, channels.begin, channels.size());
                  }));
  }

private:
  Value getPartner(int64_t number) { return number == kOnes ? Value() : op.getPartners()[number]; }

  /// The log-sum depends on the scores too. That takes one number for each centre off `F`: the
  /// product of the means with their cotangent, less the cotangent of the log-sum.
  void addLogSum(int64_t channels) {
    Shape labels = countUp(0, getRank(op));
    labels.erase(labels.begin() + axis);
    Value products =
        builder.sumProducts({Labelled::inOrder(builder.slice(pull.cotangent, axis, 0, channels)),
                             Labelled::inOrder(builder.slice(op, axis, 0, channels))},
                            labels);
    Value direct = builder.slice(pull.cotangent, axis, channels, 1);
    Value offset =
        builder.map(getShape(direct), {{products, labels}, Labelled::inOrder(direct)},
                    [&](ValueRange x) { return arith::SubFOp::create(builder, x[0], x[1]); });
    total[{std::ssize(dots)}] = -1;
    dots.push_back({offset, {}});
    logSum = std::ssize(dots);
    dots.push_back({builder.slice(op, axis, channels, 1), {}});
  }

  /// Returns the derivative of `P F` by a dot, divided by `P`.
  Polynomial differentiate(int64_t dot) {
    Polynomial slope;
    for (const auto &[term, factor] : total) {
      if (dot == PairFormula::kScore || dot == logSum)
        slope[term] += factor * (dot == logSum ? -1 : formula.scale);
      if (int64_t power = llvm::count(term, dot); power > 0) {
        Shape rest = term;
        rest.erase(llvm::find(rest, dot));
        slope[rest] += factor * double(power);
      }
    }
    return slope;
  }

  /// Builds the op that has `side` as its centres, and one sum for each of the dots in `uses`.
  Value attend(Side side, ArrayRef<int64_t> uses) {
    std::array<SmallVector<Value>, 2> operands;
    auto enter = [&](Side place, Value value) {
      return value ? findOrAdd(operands[place], value) : kOnes;
    };
    Shape kept = {PairFormula::kScore, logSum};
    PairFormula derived{formula.scale, {}, {}};
    for (int64_t use : uses) {
      derived.sums.push_back({enter(kPartners, dots[use][1 - side]), {}});
      for (const auto &[term, factor] : differentiate(use))
        derived.sums.back().terms.push_back(
            {factor, llvm::map_to_vector(term, [&](int64_t dot) { return findOrAdd(kept, dot); })});
    }
    Value mask;
    for (int64_t dot : kept) {
      derived.dots.push_back(
          {enter(kCentres, dots[dot][side]), enter(kPartners, dots[dot][1 - side])});
      if (derived.dots.back().isMask() && !mask)
        mask = side == kCentres ? op.getMask() : builder.exchangeGrids(op.getMask());
    }
    return AttendOp::create(builder, operands[kCentres], operands[kPartners], mask, op.getPairs(),
                            op.getExchanged() != (side == kPartners), /*normalises=*/false, derived,
                            op.getPrecision());
  }

  /// Returns a dot for all pairs, with its labels among the axes of the mask.
  Labelled storeDot(const Factors &factors) {
    Shape all = countUp(0, axis + 4);
    if (!factors[kCentres] && !factors[kPartners])
      return {op.getMask(), all};
    SmallVector<Labelled> given;
    for (auto [value, rings] : llvm::zip(factors, std::array{axis + 2, axis}))
      if (value)
        given.emplace_back(value, countUp(0, axis)).labels.append({axis + 4, rings, rings + 1});
    if (given.size() == 2)
      return {builder.contract(given[1], given[0], all), all};
    Shape labels = given.front().labels;
    labels.erase(labels.begin() + axis);
    return {builder.sumProducts(given, labels), labels};
  }

  /// This gradient has one entry for each pair, so there is no sum to stream.
  Value pullBackMask() {
    SmallVector<Labelled> operands =
        llvm::map_to_vector(dots, [&](const Factors &factors) { return storeDot(factors); });
    std::vector<double> weights = tables::Neighbourhoods(op.getPairing()).getLogWeights();
    operands.push_back({builder.constant({std::ssize(weights)}, getElementType(op), weights),
                        {op.getExchanged() ? axis + 2 : axis}});
    return builder.map(getShape(op.getMask()), operands, [&](ValueRange x) {
      auto get = [&](size_t i) { return Scalar{&builder, x[i]}; };
      Scalar slope = get(0).like(0);
      for (auto [number, factors] : llvm::enumerate(dots)) {
        if (factors != Factors{})
          continue;
        for (const auto &[term, factor] : differentiate(int64_t(number))) {
          Scalar product = slope.like(factor);
          for (int64_t dot : term)
            product = product * get(dot);
          slope = slope + product;
        }
      }
      Scalar exponent = get(PairFormula::kScore) * formula.scale + get(dots.size()) - get(logSum);
      return (exponent.apply<math::ExpOp>() * slope).value;
    });
  }

  Pull &pull;
  PrimitiveBuilder &builder;
  AttendOp op;
  /// Its dots go on with those of the cotangent, so that they list every use of an operand.
  PairFormula formula;
  /// Of the channels.
  int64_t axis;
  SmallVector<Factors> dots;
  int64_t logSum = PairFormula::kLogSum;
  /// This is `F`.
  Polynomial total;
};

} // namespace

Value pullBackOverPairs(Pull &pull, AttendOp op) {
  return op.getPart() ? Value() : AttendAdjoint(pull, op).build();
}

} // namespace sphere
