#include "passes/decompose/DecomposeSo3.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere {
namespace {

using Factors = SpectralBuilder::Factors;

/// A transform between real signals on the grid of `bandwidth` and half spectra.
class GroupTransform {
public:
  GroupTransform(PrimitiveBuilder &builder, Domain domain, int64_t bandwidth, bool forGrad = false,
                 std::optional<Functions> functions = std::nullopt)
      : builder(builder), spectral(builder), halves(builder, domain),
        isOnSphere(domain == Domain::S2), bandwidth(bandwidth), grid(getSoftGrid(bandwidth)),
        forGrad(forGrad), functions(functions) {}

  Value analyse(Value signal, int64_t degrees) {
    int64_t orders = std::min(degrees, bandwidth);
    Value rings = transformRows(spectral.fft(signal, orders), 2 * orders - 1, /*adjoint=*/false);
    Value sums = spectral.wigner(forGrad ? rings : weigh(rings), grid, degrees, getRows(orders),
                                 false, functions);
    return halves.resizeOrders(scaleDegrees(sums, forGrad, 1), degrees);
  }

  Value synthesise(Value half) {
    int64_t degrees = std::min(getShape(half).end()[-4], bandwidth);
    Value scaled = scaleDegrees(halves.select(half, {0, degrees}), !forGrad, 2);
    Value rings =
        spectral.wigner(scaled, grid, degrees, getRows(degrees), /*adjoint=*/true, functions);
    return spectral.adjointFft(transformRows(forGrad ? weigh(rings) : rings, grid.nlon, true),
                               grid.nlon);
  }

  /// Of one sample, over that of its ring in the grid's quadrature.
  [[nodiscard]] double getSampleWeight() const {
    return 0.5 / double(isOnSphere ? grid.nlon : grid.nlon * grid.nlon);
  }

private:
  [[nodiscard]] Shape getRows(int64_t orders) const { return {isOnSphere ? 0 : 1 - orders, 1}; }

  /// The transform along α. On the sphere it only adds or removes the axis of m.
  Value transformRows(Value input, int64_t count, bool adjoint) {
    Shape shape(getShape(input));
    if (isOnSphere) {
      adjoint ? shape.erase(shape.end() - 3) : shape.insert(shape.end() - 2, 1);
      return builder.reshape(input, shape);
    }
    shape.end()[-3] = count;
    return ColumnFftOp::create(builder, RankedTensorType::get(shape, getElementType(input)), input,
                               adjoint);
  }

  Value weigh(Value rings) {
    return spectral.scale(rings, SpectralBuilder::weighRings(-4, grid, getSampleWeight()));
  }

  /// Each order but 0 counts `copies` times. On the sphere, d^l_n0 = (−1)^n d^l_0n.
  Value scaleDegrees(Value half, bool byDimension, double copies) {
    auto byOrder = [&](int64_t n) {
      return (n == 0 ? 1 : copies) * (isOnSphere ? SpectralBuilder::alternate(n) : 1);
    };
    return spectral.scale(
        half,
        {{-4, [=](int64_t l) { return byDimension ? double(2 * l + 1) : 1; }}, {-1, byOrder}});
  }

  PrimitiveBuilder &builder;
  SpectralBuilder spectral;
  HalfSpectra halves;
  bool isOnSphere;
  int64_t bandwidth;
  tables::Grid grid;
  bool forGrad;
  std::optional<Functions> functions;
};

template <typename Op> Spectrum analyse(PrimitiveBuilder &builder, Op op, Domain domain) {
  Value signal = op.getInput();
  GroupTransform transform(builder, domain, getShape(signal).end()[-2] / 2, op.getForGrad(),
                           op.getFunctions());
  int64_t degrees = findBandwidth(domain, getShape(op)[0]);
  if (op.getReal())
    return {transform.analyse(signal, degrees)};
  // The parts go through one transform, as a leading axis.
  Shape order = countUp(0, getRank(signal));
  std::ranges::rotate(order, order.end() - 1);
  Value both = transform.analyse(SpectralBuilder(builder).permute(signal, order), degrees);
  auto take = [&](int64_t part) {
    return builder.reshape(builder.gather(both, 0, IndexRuns({part, 1, 1})),
                           getShape(both).drop_front());
  };
  return {take(0), take(1)};
}

template <typename Op>
Value synthesise(PrimitiveBuilder &builder, Op op, Domain domain, const Spectrum &spectrum) {
  GroupTransform transform(builder, domain, getShape(op).end()[-2] / 2, op.getForGrad(),
                           op.getFunctions());
  if (op.getReal())
    return transform.synthesise(spectrum.real);
  SpectralBuilder spectral(builder);
  Shape shape(getShape(spectrum.real));
  shape.insert(shape.begin(), 1);
  Value imaginary = spectrum.imaginary ? builder.reshape(spectrum.imaginary, shape)
                                       : builder.fill(shape, getElementType(op), 0);
  Value both =
      spectral.concat({builder.reshape(spectrum.real, shape), imaginary}, -std::ssize(shape));
  Shape order = countUp(0, getRank(op));
  std::ranges::rotate(order, order.begin() + 1);
  return spectral.permute(transform.synthesise(both), order);
}

/// Products of the matrices of each degree. A degree l has only 2l + 1 orders, so they go in a few
/// bands of degrees, each no wider than it needs.
class BlockProduct {
public:
  enum Label : uint8_t {
    kBatch,
    kInput,
    kOutput,
    kDegree,
    kRow,
    kInner,
    kOrder,
    kPart,
    kPlane,
    kInputPlane
  };

  BlockProduct(PrimitiveBuilder &builder, Domain domain)
      : builder(builder), spectral(builder), operands(builder, domain), domain(domain) {}

  /// x conj(y)ᵀ, summed over the inputs, for half spectra [batch, inputs, ...] and [inputs,
  /// outputs, ...].
  Value correlate(Value x, Value y) {
    return inBands(x, [&](Interval band) {
      Labelled lhs{operands.expand(operands.select(x, band)),
                   {kBatch, kInput, kDegree, kRow, kPart, kInner}};
      Labelled rhs{operands.select(y, band),
                   {kInput, kOutput, kDegree, kInner, kInputPlane, kOrder}};
      if (domain == Domain::S2) {
        std::swap(lhs.labels[3], lhs.labels[5]);
      } else {
        Value upper =
            spectral.window(operands.expand(rhs.value), -3, {band.end - 1, 2 * band.end - 1});
        rhs.value = spectral.permute(upper, {0, 1, 2, 5, 4, 3});
      }
      rhs.value = spectral.conjugate(rhs.value);
      return multiply(lhs, rhs, {kBatch, kOutput, kDegree, kRow, kPlane, kOrder});
    });
  }

  /// `matrices` x, for the half spectra [l, ...] and [batch, l, ...].
  Value apply(Value matrices, Value x) {
    return inBands(x, [&](Interval band) {
      return multiply(
          {operands.expand(operands.select(matrices, band)), {kDegree, kRow, kPart, kInner}},
          {operands.select(x, band), {kBatch, kDegree, kInner, kInputPlane, kOrder}},
          {kBatch, kDegree, kRow, kPlane, kOrder});
    });
  }

private:
  Value inBands(Value half, function_ref<Value(Interval)> compute) {
    constexpr int64_t kWidestSingleBand = 10;
    int64_t bandwidth = getShape(half).back();
    Shape ends = {0, bandwidth};
    if (bandwidth > kWidestSingleBand)
      ends = {0, bandwidth / 2, bandwidth * 4 / 5, bandwidth};
    SmallVector<Value> bands;
    for (auto [begin, end] : llvm::zip(ends, llvm::drop_begin(ends)))
      bands.push_back(
          HalfSpectra(builder, Domain::So3).resizeOrders(compute({begin, end}), bandwidth));
    return spectral.concat(bands, -4);
  }

  /// The real part of `lhs` meets `rhs`, and its imaginary part i times `rhs`. The summed axes are
  /// laid out alike in both, so that they make one loop.
  Value multiply(const Labelled &lhs, const Labelled &rhs, ArrayRef<int64_t> labels) {
    auto arrange = [](const Labelled &operand, ArrayRef<int64_t> order) {
      return llvm::filter_to_vector(order, [&](int64_t label) {
        return label == kPart ||
               llvm::is_contained(operand.labels, label == kPlane ? kInputPlane : label);
      });
    };
    Shape summed =
        domain == Domain::S2 ? Shape{kInner, kPart, kInput} : Shape{kPart, kInput, kInner};
    Shape leftOrder = arrange(lhs, llvm::to_vector_of<int64_t>(llvm::concat<const int64_t>(
                                       Shape{kDegree, kBatch, kRow}, summed)));
    Shape rightOrder =
        arrange(rhs, llvm::to_vector_of<int64_t>(llvm::concat<const int64_t>(
                         Shape{kDegree, kBatch, kOutput}, summed, Shape{kPlane, kOrder})));
    Value parts = builder.reshape(spectral.getRealMatrix({1, {0, 1}}, 1, getElementType(lhs.value)),
                                  {2, 2, 2});
    Value both = builder.contract({parts, {kPart, kPlane, kInputPlane}}, rhs, rightOrder);
    return builder.contract({builder.sumProducts(lhs, leftOrder), leftOrder}, {both, rightOrder},
                            labels);
  }

  PrimitiveBuilder &builder;
  SpectralBuilder spectral;
  HalfSpectra operands;
  Domain domain;
};

/// (a + ib) conj(c + id)ᵀ, with a conjugation that acts on each half spectrum.
Spectrum correlate(PrimitiveBuilder &builder, Domain domain, const Spectrum &x, const Spectrum &y) {
  SpectralBuilder spectral(builder);
  auto multiply = [&](Value a, Value b) {
    return a && b ? BlockProduct(builder, domain).correlate(a, b) : Value();
  };
  Value real = multiply(x.real, y.real);
  if (Value second = multiply(x.imaginary, y.imaginary))
    real = spectral.add(real, second);
  Value imaginary = multiply(x.imaginary, y.real);
  if (Value second = multiply(x.real, y.imaginary))
    imaginary = spectral.add(
        imaginary ? imaginary : builder.fill(getShape(real), getElementType(real), 0), second, -1);
  return {real, imaginary};
}

Value getPointTable(PrimitiveBuilder &builder, Domain domain, int64_t bandwidth,
                    ArrayRef<double> angles, Type element) {
  return builder.table(PointsAttr::get(builder.getContext(), bandwidth, domain == Domain::S2,
                                       builder.getDenseF64ArrayAttr(angles)),
                       element);
}

template <typename Op> Spectrum transformPoints(PrimitiveBuilder &builder, Op op, Domain domain) {
  auto bandwidth = int64_t(op.getBandwidth());
  Value weights = op.getInput();
  if (domain == Domain::S2)
    weights = SpectralBuilder(builder).scale(
        weights, Factors{-1, [=](int64_t) { return double(2 * bandwidth); }});
  int64_t points = getRank(weights) - 1;
  Shape labels = countUp(0, points + 5);
  labels.erase(labels.begin() + points);
  Value table =
      getPointTable(builder, domain, bandwidth, listAngles(op.getPoints()), getElementType(op));
  return {
      builder.contract(Labelled::inOrder(weights), {table, countUp(points, points + 5)}, labels)};
}

Value rotate(PrimitiveBuilder &builder, So3RotationOp op) {
  int64_t size = getShape(op).back();
  ArrayRef<double> angles = op.getAngles();
  Value table = getPointTable(builder, Domain::So3, size / 2, {angles[1], angles[0], angles[2]},
                              getElementType(op));
  GroupTransform transform(builder, Domain::So3, size / 2);
  Value signals =
      builder.reshape(op.getInput(), {countElements(op) / (size * size * size), size, size, size});
  Value rotated = BlockProduct(builder, Domain::So3)
                      .apply(builder.reshape(table, getShape(table).drop_front()),
                             transform.analyse(signals, size / 2));
  return builder.reshape(transform.synthesise(rotated), getShape(op));
}

Value integrate(PrimitiveBuilder &builder, So3IntegrateOp op) {
  int64_t bandwidth = getShape(op.getInput()).back() / 2;
  Factors weights = SpectralBuilder::weighRings(
      -3, getSoftGrid(bandwidth),
      GroupTransform(builder, Domain::So3, bandwidth).getSampleWeight());
  return builder.reduce(Reduction::Sum, SpectralBuilder(builder).scale(op.getInput(), weights),
                        countUp(getRank(op), getRank(op) + 3));
}

} // namespace

Spectrum So3Decomposer::read(PrimitiveBuilder &builder, Domain domain, Value packed) {
  auto [entry, isNew] = known.try_emplace({packed, int(domain)});
  if (isNew)
    entry->second = HalfSpectra(builder, domain).unpack(packed);
  return entry->second;
}

Value So3Decomposer::write(PrimitiveBuilder &builder, Domain domain, const Spectrum &spectrum) {
  Value packed = HalfSpectra(builder, domain).pack(spectrum);
  known[{packed, int(domain)}] = spectrum;
  return packed;
}

Value So3Decomposer::decompose(PrimitiveBuilder &builder, Operation *op) {
  Domain domain = isa<S2FftOp, S2IfftOp, S2MmOp, S2RftOp>(op) ? Domain::S2 : Domain::So3;
  if (isa<S2MmOp, So3MmOp, S2RftOp, So3RftOp>(op) && countElements(op->getOperand(0)) == 0)
    return builder.fill(getShape(op->getResult(0)), getElementType(op->getResult(0)), 0);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<S2FftOp, So3FftOp>(
          [&](auto fft) { return write(builder, domain, analyse(builder, fft, domain)); })
      .Case<S2IfftOp, So3IfftOp>([&](auto fft) {
        return synthesise(builder, fft, domain, read(builder, domain, fft.getInput()));
      })
      .Case<S2MmOp, So3MmOp>([&](auto product) {
        Spectrum x = read(builder, domain, product.getLhs());
        return write(builder, Domain::So3,
                     correlate(builder, domain, x, read(builder, domain, product.getRhs())));
      })
      .Case<S2RftOp, So3RftOp>(
          [&](auto rft) { return write(builder, domain, transformPoints(builder, rft, domain)); })
      .Case([&](So3RotationOp rotation) { return rotate(builder, rotation); })
      .Case([&](So3IntegrateOp integral) { return integrate(builder, integral); })
      .Default(Value());
}

} // namespace sphere
