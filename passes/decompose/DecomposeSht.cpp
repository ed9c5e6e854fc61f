// The Legendre functions are P_lm = √((2l+1)/4π) d^l_0m. Their derivative D and the quotient
// E = m P / sin θ are √(l(l+1)(2l+1)/4π) (d^l_1m ∓ d^l_−1m) / 2, so a vector transform is one of
// the spins ±1 between two small mixes of the components.

#include "passes/decompose/DecomposeSht.h"

#include "passes/decompose/Decompose.h"
#include "passes/decompose/SpectralBuilder.h"

#include <numbers>

using namespace mlir;

namespace sphere {
namespace {

using Complex = SpectralBuilder::Complex;
using Factors = SpectralBuilder::Factors;

constexpr double kPi = std::numbers::pi;
constexpr Complex kI(0, 1);
constexpr std::array<int64_t, 2> kSpins = {-1, 2};

/// The complex matrices that lead from a pair of components to the spins, and back.
struct Mixes {
  std::array<Complex, 4> toSpins, fromSpins;
};
constexpr Mixes kVectorAnalysis = {{-1, -kI, 1, -kI}, {1, 1, kI, -kI}};
constexpr Mixes kVectorSynthesis = {{-1, kI, 1, kI}, {1, 1, -kI, kI}};
constexpr Mixes kWindAnalysis = {{-kI, 1, -kI, -1}, {kI, -kI, -1, -1}};
constexpr Mixes kWindSynthesis = {{kI, 1, kI, -1}, {-kI, kI, -1, -1}};

/// Fields are [..., rings, longitudes] and coefficients [..., degrees, 2, orders].
class Harmonics {
public:
  Harmonics(PrimitiveBuilder &builder, GridAttr grid, FieldKind kind = FieldKind::Scalar)
      : builder(builder), spectral(builder), grid(grid), kind(kind),
        isVector(kind == FieldKind::Vector || kind == FieldKind::Wind) {}

  template <typename Op>
  Harmonics(PrimitiveBuilder &builder, Op op)
      : Harmonics(builder, op.getGrid(), op.getVector() ? FieldKind::Vector : FieldKind::Scalar) {
    norm = op.getNorm().value_or(HarmonicNorm::Ortho);
    hasPhase = !op.getNoPhase();
    hasFault = isVector && norm == HarmonicNorm::Schmidt && op.getRules() == Rules::V08;
    functions = op.getFunctions();
  }

  /// Makes the phases of the coefficients count from this longitude, and not from 0.
  Harmonics &countFrom(double longitude) {
    east -= longitude;
    return *this;
  }

  /// The result has only the orders that can be other than zero.
  Value analyse(Value field, int64_t degrees, int64_t orders, bool isExact) {
    Value rings = weigh(
        divideByCosine(spectral.transformRings(field, grid, countKeptOrders(degrees, orders))),
        isExact);
    Value sums = isVector ? analyseVector(rings, degrees)
                          : spectral.wigner(rings, grid.getValue(), degrees, {}, /*adjoint=*/false,
                                            functions);
    auto byDegree = [&](int64_t l) {
      double divisor = isVector ? 2 * std::sqrt(std::max<int64_t>(1, l * (l + 1))) : 1;
      return getAmplitude(l) * getNormFactor(l) / divisor;
    };
    return spectral.turn(
        spectral.scale(sums, {{-3, byDegree}, {-1, [&](int64_t m) { return getPhase(m); }}}),
        -east);
  }

  Value synthesise(Value coefficients) {
    int64_t degrees = getShape(coefficients).end()[-3];
    Value kept = spectral.window(coefficients, -1,
                                 {0, countKeptOrders(degrees, getShape(coefficients).back())});
    auto byDegree = [&](int64_t l) {
      return getAmplitude(l) / getNormFactor(l) * (isVector ? std::sqrt(l * (l + 1)) / 2 : 1);
    };
    auto byOrder = [&](int64_t m) { return getPhase(m) * double(grid.getValue().countImages(m)); };
    Value scaled = spectral.scale(spectral.turn(kept, east), {{-3, byDegree}, {-1, byOrder}});
    Value rings = isVector ? synthesiseVector(scaled)
                           : spectral.wigner(scaled, grid.getValue(), degrees, {}, /*adjoint=*/true,
                                             functions);
    return spectral.transformRingsBack(divideByCosine(rings), grid);
  }

private:
  int64_t countKeptOrders(int64_t degrees, int64_t orders) {
    return std::min({degrees, orders, grid.getValue().countOrders()});
  }
  static double getAmplitude(int64_t l) { return std::sqrt(double(2 * l + 1) / (4 * kPi)); }
  [[nodiscard]] double getPhase(int64_t m) const {
    return hasPhase ? SpectralBuilder::alternate(m) : 1;
  }
  [[nodiscard]] double getNormFactor(int64_t l) const {
    return norm == HarmonicNorm::Ortho
               ? 1
               : std::sqrt(4 * kPi / (norm == HarmonicNorm::Schmidt ? double(2 * l + 1) : 1));
  }
  /// torch-harmonics 0.8 has this on E.
  static double getFault(int64_t l) { return std::sqrt(double(2 * l + 1) / double(2 * l + 3)); }

  Value divideByCosine(Value spectrum) {
    if (kind != FieldKind::OverCosine)
      return spectrum;
    auto rings = tables::getRings(grid.getValue());
    return spectral.scale(
        spectrum, Factors{-3, [&](int64_t j) { return 1 / std::sin(rings->colatitudes[j]); }});
  }

  Value weigh(Value spectrum, bool isExact) {
    auto getStep = [&](int64_t ring) { return 2 * kPi / double(grid.getValue().getLength(ring)); };
    if (auto rings = tables::getRings(grid.getValue()); !isExact)
      return spectral.scale(spectrum, Factors{-3, [&](int64_t ring) {
                                                return getStep(ring) * rings->weights[ring];
                                              }});
    // Each order goes through the matrix of its parity. The labels after the spectrum's are that
    // parity and the ring that is summed.
    Type element = getElementType(spectrum);
    int64_t rank = getRank(spectrum);
    int64_t orders = getShape(spectrum).back();
    auto masks = llvm::map_to_vector(llvm::seq(2 * orders), [&](int64_t i) {
      return (i % orders + int64_t(isVector)) % 2 == i / orders ? getStep(0) : 0;
    });
    Labelled input = Labelled::inOrder(spectrum);
    input.labels[rank - 3] = rank + 1;
    Shape labels = input.labels;
    labels.insert(labels.end() - 3, rank);
    Value split = builder.sumProducts(
        {input, {builder.constant({2, orders}, element, masks), {rank, rank - 1}}}, labels);
    Value weights = builder.table(ExactWeightsAttr::get(grid.getContext(), grid), element);
    return builder.contract({weights, {rank, rank - 3, rank + 1}}, {split, labels},
                            countUp(0, rank));
  }

  /// Between [..., component, entry, 2, orders] and [..., entry, spin, 2, orders].
  Value mix(Value input, bool toSpins, const std::array<Complex, 4> &matrix) {
    int64_t rank = getRank(input);
    int64_t entry = rank + 2;
    auto label = [&](bool isSpin, int64_t component, int64_t plane) {
      Shape labels = countUp(0, rank - 4);
      labels.append({isSpin ? entry : component, isSpin ? component : entry, plane, rank + 3});
      return labels;
    };
    return builder.contract({spectral.getRealMatrix(matrix, 2, getElementType(input)),
                             {rank - 2, rank - 1, rank, rank + 1}},
                            {input, label(!toSpins, rank, rank + 1)},
                            label(toSpins, rank - 2, rank - 1));
  }

  /// One component times `factors` by degree.
  Value scaleComponent(Value coefficients, int64_t component, double factor(int64_t)) {
    Value one = spectral.scale(
        coefficients, {{-4, [=](int64_t c) { return double(c == component); }}, {-3, factor}});
    return spectral.add(one, keepComponent(coefficients, 1 - component));
  }

  Value keepComponent(Value input, int64_t component) {
    return spectral.scale(input, Factors{-4, [=](int64_t c) { return double(c == component); }});
  }

  Value analyseVector(Value rings, int64_t degrees) {
    const Mixes &mixes = kind == FieldKind::Wind ? kWindAnalysis : kVectorAnalysis;
    auto transform = [&](Value input) {
      Value spins = mix(input, /*toSpins=*/true, mixes.toSpins);
      return mix(
          spectral.wigner(spins, grid.getValue(), degrees, kSpins, /*adjoint=*/false, functions),
          /*toSpins=*/false, mixes.fromSpins);
    };
    if (!hasFault)
      return transform(rings);
    // E is what joins one component of the field to the other of the coefficients.
    Value fromSouth = scaleComponent(transform(keepComponent(rings, 0)), 1, getFault);
    return spectral.add(fromSouth, scaleComponent(transform(keepComponent(rings, 1)), 0, getFault));
  }

  Value synthesiseVector(Value coefficients) {
    const Mixes &mixes = kind == FieldKind::Wind ? kWindSynthesis : kVectorSynthesis;
    auto transform = [&](Value input) {
      Value spins = mix(input, /*toSpins=*/true, mixes.toSpins);
      return mix(spectral.wigner(spins, grid.getValue(), 0, kSpins, /*adjoint=*/true, functions),
                 /*toSpins=*/false, mixes.fromSpins);
    };
    if (!hasFault)
      return transform(coefficients);
    auto undoFault = [](int64_t l) { return 1 / getFault(l); };
    Value south = keepComponent(transform(scaleComponent(coefficients, 1, undoFault)), 0);
    return spectral.add(south,
                        keepComponent(transform(scaleComponent(coefficients, 0, undoFault)), 1));
  }

  PrimitiveBuilder &builder;
  SpectralBuilder spectral;
  GridAttr grid;
  FieldKind kind;
  bool isVector;
  /// How many degrees the rings start east of where the phases count from.
  double east = grid.getValue().getFirstLongitude();
  HarmonicNorm norm = HarmonicNorm::Ortho;
  bool hasPhase = true;
  bool hasFault = false;
  std::optional<Functions> functions;
};

Value addSpectralBias(PrimitiveBuilder &builder, SpectralConvOp op, Value coefficients) {
  SpectralBuilder spectral(builder);
  Value bias = spectral.swapLastAxes(builder.asReal(op.getBias()));
  bias = builder.reshape(bias, getShape(bias).drop_front());
  // The bias also has the orders that the input's grid lacks, and the output's may hold them.
  coefficients = spectral.window(coefficients, -1, {0, getShape(bias).back()});
  int64_t rank = getRank(coefficients);
  Value integrals = integrate(builder, op.getInput(), op.getFrom(), 2 * kPi);
  return spectral.add(coefficients, builder.sumProducts({Labelled::inOrder(integrals),
                                                         {bias, countUp(rank - 4, rank)}},
                                                        countUp(0, rank)));
}

} // namespace

Value analyse(PrimitiveBuilder &builder, FieldKind kind, GridAttr grid, Value field,
              int64_t degrees, int64_t orders, bool isExact) {
  return Harmonics(builder, grid, kind).analyse(field, degrees, orders, isExact);
}

Value synthesise(PrimitiveBuilder &builder, FieldKind kind, GridAttr grid, Value coefficients) {
  return Harmonics(builder, grid, kind).synthesise(coefficients);
}

Value decompose(PrimitiveBuilder &builder, ShtOp op) {
  SpectralBuilder spectral(builder);
  ArrayRef<int64_t> shape = getShape(op);
  Harmonics harmonics(builder, op);
  auto analyse = [&](Value field) {
    return harmonics.analyse(field, shape.end()[-2], shape.back(), op.getExact());
  };
  Value coefficients = spectral.solve(op.getInput(), op.getIterations().value_or(0), analyse,
                                      [&](Value guess) { return harmonics.synthesise(guess); });
  return builder.asComplex(
      spectral.swapLastAxes(spectral.window(coefficients, -1, {0, shape.back()})));
}

Value decompose(PrimitiveBuilder &builder, IshtOp op) {
  return Harmonics(builder, op)
      .synthesise(SpectralBuilder(builder).swapLastAxes(builder.asReal(op.getInput())));
}

Value decompose(PrimitiveBuilder &builder, SpectralConvOp op) {
  ArrayRef<int64_t> weightShape = getShape(op.getWeight());
  if (weightShape[1] == 0)
    return builder.fill(getShape(op), getElementType(op), 0);
  double origin = op.getFrom().getValue().getFirstLongitude();
  Value coefficients = Harmonics(builder, op.getFrom())
                           .countFrom(origin)
                           .analyse(op.getInput(), weightShape[3], weightShape[3], false);
  if (op.getBias())
    coefficients = addSpectralBias(builder, op, coefficients);

  enum Label : uint8_t { kGroup, kInput, kOutput, kDegree, kPart, kOrder, kFirstBatch };
  int64_t channels = getRank(op) - op.getTo().getRank() - 1;
  int64_t groups = weightShape[0];
  auto withGroup = [&](int64_t batchRank, ArrayRef<int64_t> inner) {
    Shape labels = countUp(kFirstBatch, kFirstBatch + batchRank);
    labels.append(groups > 1 ? 1 : 0, kGroup);
    llvm::append_range(labels, inner);
    return labels;
  };
  Value stored = builder.asReal(op.getWeight());
  Value mixed = builder.contractComplex(
      {builder.reshape(stored, getShape(stored).drop_front(groups > 1 ? 0 : 1)),
       withGroup(0, {kInput, kOutput, kDegree, kPart})},
      {builder.splitGroups(coefficients, channels, groups),
       withGroup(channels, {kInput, kDegree, kPart, kOrder})},
      withGroup(channels, {kOutput, kDegree, kPart, kOrder}), kPart);
  return builder.reshape(Harmonics(builder, op.getTo()).countFrom(origin).synthesise(mixed),
                         getShape(op));
}

} // namespace sphere
