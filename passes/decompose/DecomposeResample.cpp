#include "passes/Scalar.h"
#include "passes/decompose/Decompose.h"
#include "passes/decompose/SpectralBuilder.h"

#include <numbers>

using namespace mlir;
using sphere::tables::Profile;

namespace sphere {
namespace {

class ResampleBuilder {
public:
  ResampleBuilder(PrimitiveBuilder &builder, ResampleOp op)
      : builder(builder), op(op), element(getElementType(op.getInput())),
        rings(getRank(op.getInput()) - 2) {}

  Value blendRings(Value input) {
    int64_t count = op.getTo().getNlat();
    SmallVector<Labelled> operands = {
        Labelled::inOrder(builder.gather(input, rings, getRecipe(Profile::RingLow), count)),
        Labelled::inOrder(builder.gather(input, rings, getRecipe(Profile::RingHigh), count)),
        getTable(Profile::RingFraction, rings)};
    bool addsPoles = hasAny(Profile::RingLowIsPole) || hasAny(Profile::RingHighIsPole);
    if (addsPoles) {
      operands.append({getTable(Profile::RingLowIsPole, rings),
                       getTable(Profile::RingHighIsPole, rings), getPoleValues(input)});
    }
    return builder.map(getShape(operands[0].value), operands, [&](ValueRange x) {
      if (!addsPoles)
        return blend(x[0], x[1], x[2]);
      Value low = selectIfAbove(x[3], 0, x[5], x[0]);
      Value high = selectIfAbove(x[4], 0, x[5], x[1]);
      return blend(low, high, x[2]);
    });
  }

  Value blendColumns(Value input) {
    int64_t count = op.getTo().getNlon();
    Value low = builder.gather(input, rings + 1, getRecipe(Profile::ColumnLow), count);
    Value high = builder.gather(input, rings + 1, getRecipe(Profile::ColumnHigh), count);
    return builder.map(getShape(low),
                       {Labelled::inOrder(low), Labelled::inOrder(high),
                        getTable(Profile::ColumnFraction, rings + 1)},
                       [&](ValueRange x) { return blend(x[0], x[1], x[2]); });
  }

private:
  ProfileAttr getRecipe(Profile profile) {
    return ProfileAttr::get(op.getContext(), profile, op.getFrom(), op.getTo());
  }

  Labelled getTable(Profile profile, int64_t axis) {
    return {builder.table(getRecipe(profile), element), {axis}};
  }

  bool hasAny(Profile flags) {
    return llvm::is_contained(tables::computeProfile(getRecipe(flags).getValue()), 1.0);
  }

  /// For each output ring beside a pole, the mean of the input ring nearest to that pole. The axis
  /// of rings is kept throughout, so that only the ranks at a pole take part.
  Labelled getPoleValues(Value input) {
    IndexRuns ends({0, 1, 1});
    ends.append({op.getFrom().getNlat() - 1, 1, 1});
    Value means = findMeans(builder.gather(input, rings, ends));
    return Labelled::inOrder(
        builder.gather(means, rings, getRecipe(Profile::RingPole), op.getTo().getNlat()));
  }

  Value findMeans(Value input) {
    if (op.getMode() != ResampleMode::ShortestArc)
      return builder.reduce(Reduction::Mean, input, rings + 1);
    Labelled sines = sumAlongRings<math::SinOp>(input);
    return builder.map(getShape(sines.value), {sines, sumAlongRings<math::CosOp>(input)},
                       [&](ValueRange x) { return math::Atan2Op::create(builder, x[0], x[1]); });
  }

  template <typename Function> Labelled sumAlongRings(Value input) {
    return Labelled::inOrder(
        builder.reduce(Reduction::Sum, getShape(input), rings + 1, Labelled::inOrder(input),
                       [&](ValueRange x) { return Function::create(builder, x[0]); }));
  }

  Value selectIfAbove(Value tested, double threshold, Value above, Value otherwise) {
    Value isAbove = arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, tested,
                                          builder.scalar(element, threshold));
    return arith::SelectOp::create(builder, isAbove, above, otherwise);
  }

  Value blend(Value a, Value b, Value t) {
    Value omega = arith::SubFOp::create(builder, b, a);
    if (op.getMode() == ResampleMode::ShortestArc)
      omega = wrap({&builder, omega}).value;
    Value travelled = arith::MulFOp::create(builder, t, omega);
    Value straight = arith::AddFOp::create(builder, a, travelled);
    if (op.getMode() != ResampleMode::BilinearSpherical)
      return straight;
    Value remaining = arith::SubFOp::create(builder, omega, travelled);
    Value fromA = arith::MulFOp::create(builder, math::SinOp::create(builder, remaining), a);
    Value fromB = arith::MulFOp::create(builder, math::SinOp::create(builder, travelled), b);
    Value sine = math::SinOp::create(builder, omega);
    Value curved =
        arith::DivFOp::create(builder, arith::AddFOp::create(builder, fromA, fromB), sine);
    // The derivative of that quotient loses a digit for each that the angle is below 1.
    if (element.isF32()) {
      Scalar angle{&builder, omega};
      Scalar fraction{&builder, t};
      Scalar near = expandWeight(fraction.like(1) - fraction, angle) * Scalar{&builder, a} +
                    expandWeight(fraction, angle) * Scalar{&builder, b};
      curved = selectIfAbove(math::AbsFOp::create(builder, omega), 0.25, curved, near.value);
    }
    return selectIfAbove(sine, 1e-4, curved, straight);
  }

  /// Into [-π, π). An angle that lies there already keeps all its digits.
  static Scalar wrap(Scalar angle) {
    using std::numbers::pi;
    return angle - ((angle + pi) / (2 * pi)).apply<math::FloorOp>() * (2 * pi);
  }

  /// sin(t ω) / sin ω, by its series.
  static Scalar expandWeight(Scalar t, Scalar omega) {
    Scalar u = t * t;
    Scalar v = omega * omega;
    Scalar sixth = ((u * 3 - 18) * u + 31) * (1.0 / 15120);
    Scalar fourth = (u * -3 + 7) * (1.0 / 360);
    return t + t * (u.like(1) - u) * v * ((sixth * v + fourth) * v + 1.0 / 6);
  }

  PrimitiveBuilder &builder;
  ResampleOp op;
  Type element;
  int64_t rings;
};

} // namespace

Value decompose(PrimitiveBuilder &builder, ResampleOp op) {
  if (tables::coincide(op.getFrom().getValue(), op.getTo().getValue()))
    return op.getInput();
  if (!op.getFrom().isRectangular() || !op.getTo().isRectangular()) {
    Shape flat(getLeadingShape(op.getInput(), op.getFrom()));
    flat.push_back(op.getFrom().getValue().countPoints());
    return builder.reshape(SpectralBuilder(builder).interpolate(
                               builder.reshape(op.getInput(), flat), op.getFrom(), op.getTo()),
                           getShape(op));
  }
  ResampleBuilder resample(builder, op);
  return resample.blendColumns(resample.blendRings(op.getInput()));
}

} // namespace sphere
