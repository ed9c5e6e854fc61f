// The primitives, each from the formula in its description.

#include "dialect/interpreter/Evaluate.h"
#include "dialect/primitives/ProductLabels.h"
#include "runtime/tables/Points.h"

#include <numbers>

using namespace mlir;

namespace sphere::interpreter {
namespace {

/// Applies a matrix, or its adjoint, one entry at a time. Rows and columns are places in `values`.
struct LinearMap {
  void add(int64_t row, int64_t column, double entry) const {
    result.values[isAdjoint ? column : row] += entry * input.values[isAdjoint ? row : column];
  }

  /// For complex numbers, whose imaginary parts lie `plane` after their real ones.
  void add(int64_t row, int64_t column, Complex entry, int64_t plane) const {
    add(row, column, entry.real());
    add(row, column + plane, -entry.imag());
    add(row + plane, column, entry.imag());
    add(row + plane, column + plane, entry.real());
  }

  /// The shapes of what the matrix itself reads and gives.
  [[nodiscard]] ArrayRef<int64_t> getDomain() const { return (isAdjoint ? result : input).shape; }
  [[nodiscard]] ArrayRef<int64_t> getRange() const { return (isAdjoint ? input : result).shape; }
  [[nodiscard]] int64_t countBatch(int64_t rank) const {
    return ShapedType::getNumElements(ArrayRef(input.shape).take_front(rank));
  }

  const Tensor &input;
  Tensor &result;
  bool isAdjoint;
};

/// exp(−2πi k / n).
Complex getTwiddle(int64_t k, int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * double(k % n) / double(n));
}

/// `extents` says how much of each axis of the result to compute.
template <typename Op> void sumProducts(Op op, Operands operands, Shape extents, Tensor &result) {
  for (auto [label, extent] : llvm::zip(op.getLhsLabels(), operands[0]->shape)) {
    extents.resize(std::max<size_t>(extents.size(), label + 1), 1);
    extents[label] = extent;
  }
  forEachIndex(extents, [&](const Shape &index) {
    at(result, ArrayRef(index).take_front(result.shape.size())) +=
        at(*operands.front(), pick(index, op.getLhsLabels())) *
        at(*operands.back(), pick(index, op.getRhsLabels()));
  });
}

template <typename Op> double evaluateRegion(Op op, Operands operands, const Shape &point) {
  std::vector<Tensor> scalars;
  for (auto [i, operand] : llvm::enumerate(operands))
    scalars.emplace_back(Shape()).values[0] = at(*operand, pick(point, op.getAxesOf(i)));
  return interpret(op.getBody(), std::move(scalars))[0].values[0];
}

} // namespace

static void evaluate(FftOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getAdjoint()};
  int64_t points = map.getDomain().back();
  int64_t aliases = map.getRange().end()[-2] / 2;
  int64_t orders = map.getRange().back();
  int64_t batch = map.countBatch(std::ssize(map.getDomain()) - 1);
  forEachIndex({batch, aliases, orders, points}, [&](const Shape &i) {
    Complex twiddle = getTwiddle((i[2] + i[1] * points / aliases) * i[3], points);
    int64_t row = (i[0] * aliases + i[1]) * 2 * orders + i[2];
    map.add(row, i[0] * points + i[3], twiddle.real());
    map.add(row + orders, i[0] * points + i[3], twiddle.imag());
  });
}

static void evaluate(RingFftOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getAdjoint()};
  const tables::Grid &grid = op.getGrid().getValue();
  tables::Points places(grid);
  Interval rings = op.getRingRange();
  Interval points = op.getPointRange();
  int64_t orders = map.getRange().back();
  forEachIndex({op.countFields(), points.size(), orders}, [&](const Shape &i) {
    auto [ring, column] = places.locate(points.begin + i[1]);
    auto halfSteps = 2 * column + int64_t(2 * grid.getOffset(ring));
    Complex twiddle = getTwiddle(i[2] * halfSteps, 2 * grid.getLength(ring));
    int64_t row = (i[0] * rings.size() + ring - rings.begin) * 2 * orders + i[2];
    map.add(row, i[0] * points.size() + i[1], twiddle.real());
    map.add(row + orders, i[0] * points.size() + i[1], twiddle.imag());
  });
}

static void evaluate(InterpolateOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getAdjoint()};
  tables::InterpolationTable table = op.getTable();
  Interval targets = table.adjoint ? table.columns : table.rows;
  Interval sources = table.adjoint ? table.rows : table.columns;
  int64_t fields = map.countBatch(getRank(op) - 1);
  forEachBlend(table.from, table.to, [&](int64_t target, int64_t source, double weight) {
    for (int64_t field = 0; targets.contains(target) && sources.contains(source) && field < fields;
         ++field)
      map.add(field * targets.size() + target - targets.begin,
              field * sources.size() + source - sources.begin, weight);
  });
}

static void evaluate(ColumnFftOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getAdjoint()};
  int64_t points = op.getPointCount();
  int64_t orders = op.getOrderCount();
  int64_t columns = result.shape.back();
  forEachIndex({map.countBatch(getRank(op) - 3), orders, points, columns}, [&](const Shape &i) {
    map.add((i[0] * orders + i[1]) * 2 * columns + i[3],
            (i[0] * points + i[2]) * 2 * columns + i[3],
            getTwiddle((i[1] - orders / 2) * i[2], points), columns);
  });
}

static void evaluate(DftOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getInverse()};
  int64_t points = op.getPoints().back();
  int64_t modes = map.getRange().end()[-2];
  forEachIndex({map.countBatch(std::ssize(op.getPoints()) - 1), modes, points},
               [&](const Shape &i) {
                 Complex twiddle = getTwiddle(i[1] * i[2], points);
                 int64_t row = 2 * (i[0] * modes + i[1]);
                 int64_t point = i[0] * points + i[2];
                 if (!op.getReal())
                   return map.add(row, 2 * point, twiddle, 1);
                 // In the inverse, a mode also stands for its mirror image.
                 twiddle *= op.getInverse() && 2 * i[1] % points != 0 ? 2 : 1;
                 map.add(row, point, twiddle.real());
                 map.add(row + 1, point, twiddle.imag());
               });
}

static void evaluate(WignerOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getAdjoint()};
  std::vector<double> angles = tables::getRings(op.getGrid().getValue())->colatitudes;
  int64_t batch = map.countBatch(op.getBatchRank());
  int64_t degrees = op.getDegreeCount();
  int64_t rows = op.getRowCount();
  int64_t orders = result.shape.back();
  forEachIndex({degrees, std::ssize(angles), rows, orders}, [&](const Shape &i) {
    int64_t m = op.getFirstRow() + i[2] * op.getRowStep();
    int64_t n = int64_t(op.getFirstOrder()) + i[3];
    if (i[0] < std::max(std::abs(m), n))
      return;
    double d = getWignerD(i[0], m, n, angles[i[1]]);
    auto place = [&](int64_t line) { return (line * rows + i[2]) * 2 * orders + i[3]; };
    for (int64_t field = 0; field < batch; ++field)
      map.add(place(field * degrees + i[0]), place(field * std::ssize(angles) + i[1]), d, orders);
  });
}

static void evaluate(BandedOp op, Operands operands, Tensor &result) {
  LinearMap map{*operands[0], result, op.getAdjoint()};
  tables::DiscoFilter filter = op.getTable();
  int64_t batch = map.countBatch(op.getBatchRank());
  int64_t functions = op.getFilter().getBasis().getFunctionCount();
  bool centresHaveFunctions = op.getAdjoint() == op.getSumming();
  int64_t n = filter.centres.nlon;
  int64_t points = filter.samples.nlon;
  int64_t aliases = filter.getStride();
  int64_t orders = n / 2 + 1;
  for (Entry e : computeDiscoTable(filter.getWhole())) {
    if (!filter.getCentreRings().contains(e.t) || !filter.getSampleRings().contains(e.j))
      continue;
    for (int64_t field = 0; field < batch; ++field) {
      auto findLine = [&](bool hasFunctions, Interval rings, int64_t ring) {
        return (hasFunctions ? field * functions + e.k : field) * rings.size() + ring - rings.begin;
      };
      int64_t centre = findLine(centresHaveFunctions, filter.getCentreRings(), e.t);
      int64_t sample = findLine(!centresHaveFunctions, filter.getSampleRings(), e.j);
      for (int64_t u = 0; !op.getFourier() && u < n; ++u)
        map.add(centre * n + u, sample * points + (e.p + aliases * u) % points, e.value);
      // The spectrum of a shift is a phase. The table also holds the scaling of the inverse FFT.
      for (int64_t m = 0; op.getFourier() && m < orders; ++m) {
        double scale = e.value * (2 * m % n == 0 ? 1 : 2) / double(points);
        for (int64_t a = 0; a < aliases; ++a)
          map.add(centre * 2 * orders + m, (sample * aliases + a) * 2 * orders + m,
                  scale * getTwiddle(-(m + a * n) * e.p, points), orders);
      }
    }
  }
}

static void evaluate(ContractOp op, Operands operands, Tensor &result) {
  sumProducts(op, operands, result.shape, result);
}

static void evaluate(ComplexContractOp op, Operands operands, Tensor &result) {
  Shape extents = result.shape;
  llvm::append_range(extents, ArrayRef(ProductLabels(op).extents).drop_front(extents.size()));
  forEachIndex(extents, [&](Shape index) {
    // Part p of the result has the terms lhs[q] rhs[p xor q], of which i times i is negative.
    int64_t part = index[op.getParts()];
    double &sum = at(result, ArrayRef(index).take_front(result.shape.size()));
    for (int64_t left : {0, 1}) {
      index[op.getParts()] = left;
      double factor = at(*operands[0], pick(index, op.getLhsLabels()));
      index[op.getParts()] = part ^ left;
      sum += (left > part ? -factor : factor) * at(*operands[1], pick(index, op.getRhsLabels()));
    }
  });
}

/// The op does not say which terms a part holds, so here the first holds them all.
static void evaluate(OuterSumOp op, Operands operands, Tensor &result) {
  Shape extents = result.shape;
  extents[0] = std::min<int64_t>(extents[0], 1);
  sumProducts(op, operands, extents, result);
}

static void evaluate(MapOp op, Operands operands, Tensor &result) {
  forEachIndex(result.shape, [&](const Shape &point) {
    at(result, point) = evaluateRegion(op, operands, point);
  });
}

static void evaluate(MapReduceOp op, Operands operands, Tensor &result) {
  auto getTerm = [&](const Shape &point) { return evaluateRegion(op, operands, point); };
  reduce(op.getKind(), op.getDomain(), op.getReduced(), getTerm, result);
}

static void evaluate(GemmOp op, Operands operands, Tensor &result) {
  auto read = [&](unsigned operand, ArrayRef<int64_t> at, int64_t batch, int64_t i, int64_t j) {
    return operands[operand]->values[at[0] + batch * at[1] + i * at[2] + j * at[3]];
  };
  forEachIndex(op.getExtents(), [&](const Shape &i) {
    at(result, {i[0], i[1], i[2]}) += read(0, op.getLhsStrides(), i[0], i[1], i[3]) *
                                      read(1, op.getRhsStrides(), i[0], i[3], i[2]);
  });
}

static void evaluate(GatherOp op, Operands operands, Tensor &result) {
  std::vector<int64_t> sources = op.getRuns().list();
  forEachIndex(result.shape, [&](const Shape &index) {
    Shape source = index;
    source[op.getAxis()] = sources[index[op.getAxis()]];
    at(result, index) = source[op.getAxis()] == IndexRun::kFill ? op.getFill().convertToDouble()
                                                                : at(*operands[0], source);
  });
}

static void evaluate(UnfoldOp op, Operands operands, Tensor &result) {
  size_t rank = operands[0]->shape.size();
  forEachIndex(result.shape, [&](const Shape &index) {
    Shape source(ArrayRef(index).take_front(rank));
    for (auto [i, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations()))
      source[op.getBatchRank() + i] =
          index[rank + i] * stride + index[op.getBatchRank() + i] * dilation;
    at(result, index) = at(*operands[0], source);
  });
}

static void evaluate(ConcatOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  int64_t start = 0;
  for (const Tensor *operand : operands) {
    forEachIndex(operand->shape, [&](const Shape &index) {
      Shape target = index;
      target[axis] += start;
      at(result, target) = at(*operand, index);
    });
    start += operand->shape[axis];
  }
}

static void evaluate(ReshapeOp, Operands operands, Tensor &result) {
  result.values = operands[0]->values;
}

static void evaluate(PackOp, Operands operands, Tensor &result) {
  forEachIndex(operands[0]->shape, [&](const Shape &i) {
    if (i[1] <= i[2])
      at(result, {i[0], locate(i[1], i[2], operands[0]->shape[1])}) = at(*operands[0], i);
  });
}

static void evaluate(KfacUnpackOp, Operands operands, Tensor &result) {
  forEachIndex(result.shape, [&](const Shape &i) {
    at(result, i) = at(*operands[0], {i[0], locate(i[1], i[2], result.shape[1])});
  });
}

template <typename Op> using PrimitiveModel = Model<Op, true>;

void registerPrimitiveModels(DialectRegistry &registry) { attachModels<PrimitiveModel>(registry); }

} // namespace sphere::interpreter
