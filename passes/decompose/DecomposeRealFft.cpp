// The real Fourier transforms are the primitive `fft` and its adjoint, between complex numbers and
// the planes in which that primitive keeps their parts.

#include "passes/decompose/Decompose.h"
#include "passes/decompose/SpectralBuilder.h"

using namespace mlir;

namespace sphere {

Value decompose(PrimitiveBuilder &builder, RfftOp op) {
  SpectralBuilder spectral(builder);
  return builder.asComplex(spectral.swapLastAxes(spectral.fft(op.getInput(), getShape(op).back())));
}

Value decompose(PrimitiveBuilder &builder, IrfftOp op) {
  SpectralBuilder spectral(builder);
  auto points = int64_t(op.getPoints());
  Value planes = spectral.swapLastAxes(PrimitiveBuilder::asReal(op.getInput()));
  int64_t last = getRank(planes) - 1;
  int64_t orders = getShape(planes).back();
  // An order stands for its mirror image too, unless it is its own and so has no imaginary part.
  std::vector<double> factors(2 * orders, 2 / double(points));
  for (int64_t order = 0; order < orders; ++order) {
    if (2 * order % points == 0) {
      factors[order] /= 2;
      factors[orders + order] = 0;
    }
  }
  Type element = getElementType(planes);
  Labelled scales{builder.constant({2, orders}, element, factors), {last - 1, last}};
  // A part that does not count may be NaN, so it is not merely multiplied by zero.
  Value scaled =
      builder.map(getShape(planes), {Labelled::inOrder(planes), scales}, [&](ValueRange x) {
        Value zero = builder.scalar(element, 0);
        Value isDropped = arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, x[1], zero);
        return arith::SelectOp::create(builder, isDropped, zero,
                                       arith::MulFOp::create(builder, x[0], x[1]));
      });
  return spectral.adjointFft(scaled, points);
}

} // namespace sphere
