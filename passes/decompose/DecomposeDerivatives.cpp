// A wind can go through the vector transform. But its components times cos φ are also scalar fields
// of one more degree, since cos φ ∂P_lm/∂φ = (l + 1) ε_lm P_l−1,m − l ε_l+1,m P_l+1,m, with
// ε_lm = √((l² − m²) / (4l² − 1)). Two scalar transforms take half the work of a vector transform.

#include "dialect/model/Harmonics.h"
#include "passes/Scalar.h"
#include "passes/decompose/Decompose.h"
#include "passes/decompose/DecomposeSht.h"
#include "passes/decompose/SpectralBuilder.h"

using namespace mlir;

namespace sphere {
namespace {

using Factors = SpectralBuilder::Factors;

constexpr int64_t kComponents = -4;
constexpr int64_t kDegrees = -3;
constexpr int64_t kPlanes = -2;
constexpr int64_t kOrders = -1;

double getEigenvalue(int64_t l) { return double(l * (l + 1)); }

/// The division by cos φ rules out a ring on a pole. Near one it magnifies the rounding errors by
/// about the number of rings, which only f64 can afford.
bool suitsScalarTransforms(GridAttr grid, Value operand) {
  return getElementType(operand).isF64() &&
         (!grid.isRectangular() || grid.getKind() == tables::GridKind::LegendreGauss ||
          grid.getKind() == tables::GridKind::CellCentred);
}

Labelled tabulate(PrimitiveBuilder &builder, Type element, int64_t count, int64_t label,
                  function_ref<double(int64_t)> get) {
  return {builder.constant({count}, element, llvm::map_to_vector(llvm::seq(count), get)), {label}};
}

/// Returns ε as [degrees, orders], which is 0 unless the degree exceeds the order.
Value computeCouplings(PrimitiveBuilder &builder, Type element, int64_t degrees, int64_t orders) {
  auto square = [](int64_t i) { return double(i * i); };
  auto divisor = [&](int64_t l) { return l == 0 ? 0 : 1 / std::sqrt(4 * square(l) - 1); };
  return builder.map({degrees, orders},
                     {tabulate(builder, element, degrees, 0, square),
                      tabulate(builder, element, orders, 1, square),
                      tabulate(builder, element, degrees, 0, divisor)},
                     [&](ValueRange x) {
                       Scalar difference = Scalar{&builder, x[0]} - Scalar{&builder, x[1]};
                       return (difference.apply<arith::MaximumFOp>(0).apply<math::SqrtOp>() *
                               Scalar{&builder, x[2]})
                           .value;
                     });
}

/// Goes from the L degrees of a wind's potentials to the L + 1 of its components times cos φ. With
/// `isAnalysis`, it goes from those of the components over cos φ to the vorticity and the
/// divergence. Either way, each of a pair takes the derivative by latitude of itself, and that by
/// longitude of the other.
Value differentiatePair(PrimitiveBuilder &builder, Value pair, bool isAnalysis) {
  SpectralBuilder spectral(builder);
  Type element = getElementType(pair);
  Shape shape(getShape(pair));
  int64_t rank = getRank(pair);
  int64_t given = shape.end()[kDegrees];
  int64_t degrees = shape.end()[kDegrees] += isAnalysis ? -1 : 1;
  auto along = [&](int64_t axis, function_ref<double(int64_t)> get) {
    return tabulate(builder, element, shape.end()[axis], rank + axis, get);
  };
  auto shift = [&](Value input, int64_t by) {
    return spectral.window(input, kDegrees, {by, by + degrees});
  };
  Value couplings = computeCouplings(builder, element, std::max(given, degrees) + 1, shape.back());
  auto couple = [&](int64_t by) -> Labelled {
    return {builder.slice(couplings, 0, by, degrees), {rank + kDegrees, rank + kOrders}};
  };
  Value other = spectral.reverse(spectral.reverse(pair, kComponents, 1, 2), kPlanes, 1, 2);
  SmallVector<Labelled> operands = {
      Labelled::inOrder(shift(pair, -1)),
      couple(0),
      along(kDegrees, [&](int64_t l) { return double(isAnalysis ? l + 1 : 1 - l); }),
      Labelled::inOrder(shift(pair, 1)),
      couple(1),
      along(kDegrees, [&](int64_t l) { return double(isAnalysis ? -l : l + 2); }),
      along(kComponents, SpectralBuilder::alternate),
      Labelled::inOrder(shift(other, 0)),
      along(kOrders, [&](int64_t m) { return double(isAnalysis ? -m : m); }),
      along(kPlanes, SpectralBuilder::alternate)};
  return builder.map(shape, operands, [&](ValueRange elements) {
    auto x = [&](size_t i) { return Scalar{&builder, elements[i]}; };
    // An order above its degree is ignored, whatever it holds.
    Scalar below = x(0).where(x(1).compare(Scalar::Is::OGT, 0)) * x(1) * x(2);
    return ((below + x(3) * x(4) * x(5)) * x(6) + x(7) * x(8) * x(9)).value;
  });
}

/// `potentials` are the coefficients of `FieldKind::Wind`.
Value synthesiseWinds(PrimitiveBuilder &builder, GridAttr grid, Value potentials) {
  if (!suitsScalarTransforms(grid, potentials))
    return synthesise(builder, FieldKind::Wind, grid, potentials);
  int64_t orders = std::min({getShape(potentials).end()[kDegrees], getShape(potentials).back(),
                             grid.getValue().countOrders()});
  Value kept = SpectralBuilder(builder).window(potentials, kOrders, {0, orders});
  return synthesise(builder, FieldKind::OverCosine, grid,
                    differentiatePair(builder, kept, /*isAnalysis=*/false));
}

/// `pair` holds the coefficients of the vorticity and the divergence.
template <typename Op> Value findWinds(PrimitiveBuilder &builder, Op op, Value pair) {
  auto byDegree = [&](int64_t l) { return l == 0 ? 0 : getRadius(op) / getEigenvalue(l); };
  return synthesiseWinds(builder, op.getGrid(),
                         SpectralBuilder(builder).scale(pair, Factors{kDegrees, byDegree}));
}

Value readPlanes(PrimitiveBuilder &builder, Value coefficients) {
  return SpectralBuilder(builder).swapLastAxes(builder.asReal(coefficients));
}

} // namespace

Value decompose(PrimitiveBuilder &builder, LaplacianOp op) {
  auto byDegree = [&](int64_t l) {
    double factor = -getEigenvalue(l) / (getRadius(op) * getRadius(op));
    return l == 0 ? 0 : op.getInverse() ? 1 / factor : factor;
  };
  SpectralBuilder spectral(builder);
  return builder.asComplex(spectral.swapLastAxes(
      spectral.scale(readPlanes(builder, op.getInput()), Factors{kDegrees, byDegree})));
}

Value decompose(PrimitiveBuilder &builder, HorizontalGradientOp op) {
  // The gradient is the wind whose velocity potential is the field.
  Labelled field = Labelled::inOrder(readPlanes(builder, op.getInput()));
  int64_t component = getRank(field.value);
  Shape labels = field.labels;
  labels.insert(labels.end() + kDegrees, component);
  Labelled factors = tabulate(builder, getElementType(field.value), 2, component,
                              [&](int64_t i) { return i == 0 ? 0 : -1 / getRadius(op); });
  return synthesiseWinds(builder, op.getGrid(), builder.sumProducts({field, factors}, labels));
}

Value decompose(PrimitiveBuilder &builder, WindsOp op) {
  return findWinds(builder, op, readPlanes(builder, op.getInput()));
}

Value decompose(PrimitiveBuilder &builder, VorticityDivergenceOp op) {
  SpectralBuilder spectral(builder);
  int64_t degrees = getShape(op).end()[-2];
  int64_t orders = getShape(op).back();
  bool isByScalars = !op.getExact() && suitsScalarTransforms(op.getGrid(), op.getInput());
  auto byDegree = [&](int64_t l) { return (isByScalars ? 1 : getEigenvalue(l)) / getRadius(op); };
  auto analyseWind = [&](Value wind) {
    Value pair =
        isByScalars
            ? differentiatePair(builder,
                                analyse(builder, FieldKind::OverCosine, op.getGrid(), wind,
                                        degrees + 1, std::min(degrees, orders), /*isExact=*/false),
                                /*isAnalysis=*/true)
            : analyse(builder, FieldKind::Wind, op.getGrid(), wind, degrees, orders, op.getExact());
    return spectral.scale(pair, Factors{kDegrees, byDegree});
  };
  Value pair = spectral.solve(op.getInput(), op.getIterations().value_or(0), analyseWind,
                              [&](Value guess) { return findWinds(builder, op, guess); });
  return builder.asComplex(spectral.swapLastAxes(spectral.window(pair, kOrders, {0, orders})));
}

} // namespace sphere
