#include "passes/decompose/Decompose.h"

using namespace mlir;

namespace sphere {
namespace {

/// Labels of the channel mix. The batch and field axes are numbered after them.
enum Label : uint8_t { kGroup, kOutput, kInput, kFunction, kFirstOther };

Value toSpectrum(PrimitiveBuilder &builder, Value field, int64_t centreLongitudes) {
  Shape shape(getShape(field));
  shape.back() = 2 * shape.back() / centreLongitudes;
  shape.push_back(centreLongitudes / 2 + 1);
  return FftOp::create(builder, RankedTensorType::get(shape, getElementType(field)), field,
                       /*adjoint=*/false);
}

Value fromSpectrum(PrimitiveBuilder &builder, Value spectrum, int64_t longitudes) {
  Shape shape(getShape(spectrum).drop_back());
  shape.back() = longitudes;
  return FftOp::create(builder, RankedTensorType::get(shape, getElementType(spectrum)), spectrum,
                       /*adjoint=*/true);
}

} // namespace

// The mix acts on channels and the stencil and the FFT on points, so they commute. Only the input
// and output channels are transformed, never the K features.
Value decomposeDisco(PrimitiveBuilder &builder, DiscoOp op, Algorithm algorithm, Mix mix) {
  FilterAttr filter = op.getFilter();
  bool fourier = algorithm == Algorithm::Fourier;
  int64_t channelAxis = getRank(op.getInput()) - 3;
  int64_t groups = op.getGroupCount();
  ArrayRef<int64_t> resultShape = getShape(op->getResult(0));

  auto withGroup = [&](ArrayRef<int64_t> channels) {
    Shape labels(groups > 1 ? 1 : 0, kGroup);
    llvm::append_range(labels, channels);
    return labels;
  };
  auto onField = [&](ArrayRef<int64_t> channels) {
    Shape labels = countUp(kFirstOther, kFirstOther + channelAxis + (fourier ? 3 : 2));
    Shape inner = withGroup(channels);
    labels.insert(labels.begin() + channelAxis, inner.begin(), inner.end());
    return labels;
  };
  auto applyStencil = [&](Value input) -> Value {
    auto banded = BandedOp::create(builder, input, filter, fourier, filter.getTransposed(),
                                   /*summing=*/mix == Mix::Before);
    banded.setScatters(op.getSchedule() == Schedule::ReduceScatter);
    if (Attribute note = op->getAttr(kNoteAttr))
      banded->setAttr(kNoteAttr, note);
    return banded;
  };

  Labelled weight{builder.splitGroups(op.getWeight(), 0, groups),
                  withGroup({kOutput, kInput, kFunction})};
  Value value = builder.splitGroups(op.getInput(), channelAxis, groups);
  if (fourier)
    value = toSpectrum(builder, value, filter.getCentres().getNlon());
  if (mix == Mix::After)
    value = builder.contract(weight, {applyStencil(value), onField({kInput, kFunction})},
                             onField({kOutput}));
  else
    value = applyStencil(
        builder.contract(weight, {value, onField({kInput})}, onField({kOutput, kFunction})));
  if (fourier)
    value = fromSpectrum(builder, value, resultShape.back());
  return builder.addBias(builder.reshape(value, resultShape), op.getBias(), channelAxis);
}

} // namespace sphere
