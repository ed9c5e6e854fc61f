#include "passes/decompose/SpectralBuilder.h"

#include "passes/Passes.h"
#include "passes/Scalar.h"

#include <numbers>

using namespace mlir;

namespace sphere {
namespace {

/// A larger table is replaced by the recurrence; so is one that few fields would read only once.
constexpr double kLargestTableBytes = 400e6;
constexpr double kCachedTableBytes = 16e6;
/// A CPU makes Legendre functions in f64 as fast as it reads them from its second-level cache.
constexpr double kNearTableBytes = 250e3;
constexpr int64_t kFewFields = 4;

bool prefersRecurrence(WignerOp op) {
  double bytes = op.countTableValues() * double(getElementBytes(getElementType(op)));
  int64_t fields = ShapedType::getNumElements(getShape(op).take_front(op.getBatchRank()));
  double largest = fields <= kFewFields ? kCachedTableBytes : kLargestTableBytes;
  if (fields <= tables::kMostPairedFields && getElementType(op).isF64() &&
      op.getTable(1, 1).folds() && getTarget(op).hasVectors())
    largest = kNearTableBytes;
  return op.getDegreeCount() <= tables::kMostDegreesPerRing * op.getGrid().getNlat() &&
         bytes > largest;
}

GridAttr orderByRings(GridAttr grid) {
  return grid.getValue().isHealpix()
             ? GridAttr::get(grid.getContext(), grid.getValue().keepLatitudes())
             : grid;
}

} // namespace

Value SpectralBuilder::fft(Value field, int64_t orders) {
  Shape shape(getShape(field).drop_back());
  shape.append({2, orders});
  return FftOp::create(builder, RankedTensorType::get(shape, getElementType(field)), field,
                       /*adjoint=*/false);
}

Value SpectralBuilder::adjointFft(Value spectrum, int64_t points) {
  Shape shape(getShape(spectrum).drop_back());
  shape.back() = points;
  return FftOp::create(builder, RankedTensorType::get(shape, getElementType(spectrum)), spectrum,
                       /*adjoint=*/true);
}

Value SpectralBuilder::transformRings(Value field, GridAttr grid, int64_t orders) {
  if (grid.isRectangular())
    return fft(field, orders);
  Shape shape(getShape(field).drop_back());
  shape.append({grid.getNlat(), 2, orders});
  return RingFftOp::create(builder, RankedTensorType::get(shape, getElementType(field)),
                           interpolate(field, grid, orderByRings(grid)), orderByRings(grid),
                           /*adjoint=*/false, /*part=*/nullptr);
}

Value SpectralBuilder::transformRingsBack(Value spectrum, GridAttr grid) {
  if (grid.isRectangular())
    return adjointFft(spectrum, grid.getNlon());
  auto type = RankedTensorType::get(grid.getFieldShape(getShape(spectrum).drop_back(3)),
                                    getElementType(spectrum));
  return interpolate(RingFftOp::create(builder, type, spectrum, orderByRings(grid),
                                       /*adjoint=*/true, /*part=*/nullptr),
                     orderByRings(grid), grid);
}

Value SpectralBuilder::interpolate(Value points, GridAttr from, GridAttr to) {
  if (from == to)
    return points;
  Shape shape(getShape(points));
  shape.back() = to.getValue().countPoints();
  return InterpolateOp::create(builder, RankedTensorType::get(shape, getElementType(points)),
                               points, from, to, /*adjoint=*/false, /*part=*/nullptr);
}

Value SpectralBuilder::turn(Value input, double degrees) {
  if (degrees == 0)
    return input;
  int64_t last = getRank(input) - 1;
  int64_t orders = getShape(input).back();
  std::vector<double> cosines(orders);
  std::vector<double> sines(2 * orders);
  for (int64_t m = 0; m < orders; ++m) {
    double angle = std::remainder(double(m) * degrees, 360) * std::numbers::pi / 180;
    cosines[m] = std::cos(angle);
    sines[m] = -std::sin(angle);
    sines[orders + m] = std::sin(angle);
  }
  Type element = getElementType(input);
  return builder.map(
      getShape(input),
      {Labelled::inOrder(input),
       {builder.constant({orders}, element, cosines), {last}},
       Labelled::inOrder(reverse(input, -2, 1, 2)),
       {builder.constant({2, orders}, element, sines), {last - 1, last}}},
      [&](ValueRange elements) {
        auto x = [&](size_t i) { return Scalar{&builder, elements[i]}; };
        // The imaginary part of order 0 is ignored, whatever it holds.
        return (x(0) * x(1) + x(2).where(x(3).compare(Scalar::Is::ONE, 0)) * x(3)).value;
      });
}

Value SpectralBuilder::wigner(Value input, const tables::Grid &grid, int64_t degrees,
                              ArrayRef<int64_t> rows, bool adjoint,
                              std::optional<Functions> functions) {
  Shape shape(getShape(input));
  shape.end()[rows.empty() ? -3 : -4] = adjoint ? grid.nlat : degrees;
  auto op = WignerOp::create(builder, RankedTensorType::get(shape, getElementType(input)), input,
                             GridAttr::get(builder.getContext(), grid.keepLatitudes()),
                             rows.empty() ? nullptr : builder.getDenseI64ArrayAttr(rows),
                             /*first_order=*/0, adjoint,
                             /*recurs=*/false);
  op.setRecurs(functions ? functions == Functions::Recurrence : prefersRecurrence(op));
  return op;
}

Value SpectralBuilder::solve(Value field, uint64_t iterations, Transform analyse,
                             Transform synthesise) {
  Value coefficients = analyse(field);
  for (; iterations > 0; --iterations)
    coefficients = add(coefficients, analyse(add(field, synthesise(coefficients), -1)));
  return coefficients;
}

Value SpectralBuilder::scale(Value input, ArrayRef<Factors> factors) {
  SmallVector<Labelled> operands = {Labelled::inOrder(input)};
  for (const Factors &along : factors) {
    int64_t axis = getRank(input) + along.axis;
    auto values = llvm::map_to_vector(llvm::seq(getShape(input)[axis]), along.get);
    if (llvm::any_of(values, [](double value) { return value != 1; }))
      operands.push_back(
          {builder.constant({std::ssize(values)}, getElementType(input), values), {axis}});
  }
  return builder.sumProducts(operands, countUp(0, getRank(input)));
}

SpectralBuilder::Factors SpectralBuilder::weighRings(int64_t axis, const tables::Grid &grid,
                                                     double factor) {
  return {axis, [factor, rings = tables::getRings(grid)](int64_t ring) {
            return factor * rings->weights[ring];
          }};
}

Value SpectralBuilder::add(Value a, Value b, double factor) {
  return builder.map(getShape(a), {Labelled::inOrder(a), Labelled::inOrder(b)}, [&](ValueRange x) {
    Value term = arith::MulFOp::create(builder, x[1], builder.scalar(getElementType(a), factor));
    return arith::AddFOp::create(builder, x[0], term);
  });
}

Value SpectralBuilder::timesI(Value input) { return reverse(conjugate(input), -2, 1, 2); }

Value SpectralBuilder::getRealMatrix(ArrayRef<Complex> matrix, int64_t columns, Type element) {
  std::vector<double> values;
  for (; !matrix.empty(); matrix = matrix.drop_front(columns))
    for (bool isImaginary : {false, true})
      for (Complex entry : matrix.take_front(columns))
        values.insert(values.end(), {isImaginary ? entry.imag() : entry.real(),
                                     isImaginary ? entry.real() : -entry.imag()});
  return builder.constant({std::ssize(values) / (4 * columns), 2, columns, 2}, element, values);
}

Value SpectralBuilder::window(Value input, int64_t axis, Interval wanted) {
  Interval held{0, getShape(input).end()[axis]};
  if (wanted == held)
    return input;
  Interval kept = wanted.intersect(held);
  IndexRuns runs({IndexRun::kFill, 0, kept.begin - wanted.begin});
  runs.append({kept.begin, 1, kept.size()});
  runs.append({IndexRun::kFill, 0, wanted.end - kept.end});
  return builder.gather(input, getRank(input) + axis, runs, -wanted.begin);
}

Value SpectralBuilder::reverse(Value input, int64_t axis, int64_t first, int64_t count) {
  return builder.gather(input, getRank(input) + axis, IndexRuns({first, -1, count}));
}

Value SpectralBuilder::permute(Value input, ArrayRef<int64_t> order) {
  return builder.sumProducts(Labelled::inOrder(input), order);
}

Value SpectralBuilder::swapLastAxes(Value input) {
  Shape order = countUp(0, getRank(input));
  std::swap(order.end()[-2], order.back());
  return permute(input, order);
}

Value SpectralBuilder::concat(ArrayRef<Value> parts, int64_t axis) {
  if (parts.size() == 1)
    return parts.front();
  Shape shape(getShape(parts.front()));
  for (Value part : parts.drop_front())
    shape.end()[axis] += getShape(part).end()[axis];
  return ConcatOp::create(builder, RankedTensorType::get(shape, getElementType(parts.front())),
                          parts, std::ssize(shape) + axis);
}

} // namespace sphere
