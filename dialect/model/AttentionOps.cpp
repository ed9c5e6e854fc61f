// The shape rules and the warnings of the attention ops.

#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {
namespace {

LogicalResult verifyField(Operation *op, StringRef role, Value field, GridAttr grid) {
  ArrayRef<int64_t> shape = getShape(field);
  if (shape.size() < 3 || !shape.take_back(2).equals({grid.getNlat(), grid.getNlon()}))
    return op->emitOpError() << "expects a " << role << " of shape [..., channels, "
                             << grid.getNlat() << ", " << grid.getNlon() << "] to match " << grid
                             << ", but got " << field.getType();
  ArrayRef<int64_t> leading = getShape(op->getOperand(0)).drop_back(3);
  if (shape.drop_back(3) != leading)
    return op->emitOpError() << "expects the " << role << " to have the query's leading axes ["
                             << leading << "], but got " << field.getType();
  return success();
}

template <typename Op> FailureOr<Shape> inferAttentionShape(Op op) {
  if (failed(verifyAligned([&] { return op.emitOpError(); }, op.getFrom(), op.getTo())) ||
      failed(verifyField(op, "query", op.getQuery(), op.getTo())) ||
      failed(verifyField(op, "key", op.getKey(), op.getFrom())) ||
      failed(verifyField(op, "value", op.getValue(), op.getFrom())) || !op.getPairs())
    return failure();
  Shape shape(getShape(op.getQuery()));
  int64_t matched = shape.end()[-3];
  int64_t values = getShape(op.getValue()).end()[-3];
  if (int64_t keys = getShape(op.getKey()).end()[-3]; keys != matched || keys == 0)
    return op.emitOpError() << "expects the query and the key to have the same positive number of "
                            << "channels, but got " << matched << " and " << keys;
  auto heads = int64_t(op.getHeads());
  if (heads < 1 || matched % heads != 0 || values % heads != 0)
    return op.emitOpError() << "expects the number of heads to divide the " << matched
                            << " channels of the key and the " << values
                            << " of the value, but got " << heads;
  if (FloatAttr scale = op.getScaleAttr(); scale && !scale.getValue().isFinite())
    return op.emitOpError() << "expects a finite scale, but got " << scale.getValueAsDouble();
  shape.end()[-3] = op.getLogSumsAttr() ? values / heads + 1 : values;
  shape.insert(shape.end() - 3, op.getLogSumsAttr() ? 1 : 0, heads);
  return shape;
}

} // namespace

PairsAttr GlobalAttentionOp::getPairs() {
  return PairsAttr::get(getContext(), getTo(), getFrom(), /*cutoff=*/{});
}

PairsAttr NeighbourhoodAttentionOp::getPairs() {
  FloatAttr cutoff = getCutoffAttr();
  GridAttr coarser = getTo().getNlon() > getFrom().getNlon() ? getFrom() : getTo();
  if (!cutoff && coarser.getNlat() == 1) {
    emitOpError("needs a cutoff, since a grid of one ring has no default");
    return {};
  }
  if (!cutoff)
    cutoff = Builder(*this).getF64FloatAttr(tables::findWidestGap(coarser.getValue()));
  return PairsAttr::getChecked([&] { return emitOpError(); }, getContext(), getTo(), getFrom(),
                               cutoff);
}

FailureOr<Shape> GlobalAttentionOp::inferShape() {
  FailureOr<Shape> shape = inferAttentionShape(*this);
  if (failed(shape) || !getMask())
    return shape;
  Shape expected(getShape(getQuery()));
  expected.end()[-3] = int64_t(getHeads());
  expected.append({getFrom().getNlat(), getFrom().getNlon()});
  if (!getShape(getMask()).equals(expected))
    return emitOpError() << "expects a mask of shape " << formatShape(expected)
                         << ", with one value for each head, query and key, but got "
                         << getMask().getType();
  return shape;
}

FailureOr<Shape> NeighbourhoodAttentionOp::inferShape() { return inferAttentionShape(*this); }

void reportAttentionWarnings(Operation *op) {
  auto attention = dyn_cast<NeighbourhoodAttentionOp>(op);
  if (!attention)
    return;
  std::vector<int64_t> lone =
      tables::Neighbourhoods(attention.getPairs().getValue()).listLoneRings();
  if (!lone.empty())
    emitWarning(op->getLoc()) << "no key lies within the cutoff of some queries, on " << lone.size()
                              << " of their rings from ring " << lone.front()
                              << " on; their results are 0, so use a larger cutoff";
}

} // namespace sphere
