#include "passes/kfac/LayerBuilder.h"

#include "dialect/model/Triangles.h"

using namespace mlir;

namespace sphere::kfac {

std::string getNote(StringRef layer, Phase phase) {
  constexpr std::array kPhases = {"factors", "inverses", "preconditioning"};
  return ("K-FAC of " + layer + ": " + kPhases[size_t(phase)]).str();
}

LayerBuilder::LayerBuilder(func::FuncOp function, const Layer &layer)
    : StepBuilder(function), layer(layer), mesh(Mesh::of(function)) {
  setLoc(layer.op->getLoc());
}

void LayerBuilder::startPhase(Phase phase) {
  setLoc(NameLoc::get(getStringAttr(getNote(layer.name, phase)), layer.op->getLoc()));
}

RankedTensorType LayerBuilder::getType(ArrayRef<int64_t> shape) const {
  return RankedTensorType::get(shape, getElementType(layer.op->getResult(0)));
}

ShardingAttr LayerBuilder::getOwnerSharding(ArrayRef<int64_t> shape, int64_t axis) {
  if (mesh.getRankCount() == 1)
    return {};
  SmallVector<SplitAttr> splits(shape.size(), SplitAttr::get(getContext(), {}, {}, {}));
  if (axis < std::ssize(shape)) {
    Shape boundaries(layer.owner + 1, 0);
    boundaries.resize(mesh.getRankCount() + 1, shape[axis]);
    splits[axis] = SplitAttr::get(getContext(), mesh.getOp().getAxes().getNames(), boundaries, {});
  }
  return ShardingAttr::get(getContext(), FlatSymbolRefAttr::get(mesh.getOp().getSymNameAttr()),
                           splits, {}, Reduction::Sum);
}

BlockArgument LayerBuilder::addState(const Twine &part, ArrayRef<int64_t> shape, bool isAtOwner) {
  return addArgument(getTensorName(layer.name, part), getType(shape),
                     isAtOwner ? getOwnerSharding(shape, 0) : nullptr);
}

void LayerBuilder::addReport(const Twine &part, Value value) {
  addResult(getTensorName(layer.name, part), sendToAll(value));
}

Value LayerBuilder::sendToOwner(Value value, int64_t axis) {
  ShardingAttr sharding = getOwnerSharding(getShape(value), axis);
  return sharding ? ReshardOp::create(*this, value.getType(), value, sharding) : value;
}

Value LayerBuilder::sendToAll(Value value) { return sendToOwner(value, getRank(value)); }

Value LayerBuilder::reshape(Value value, ArrayRef<int64_t> shape) {
  return createOrFold<ReshapeOp>(getType(shape), value);
}

Value LayerBuilder::spread(Value value, Value like) {
  if (getRank(value) == getRank(like))
    return value;
  return BroadcastOp::create(*this, RankedTensorType::get(getShape(like), getElementType(value)),
                             value, countUp(0, getRank(value)));
}

Value LayerBuilder::sum(Value value, int64_t kept) {
  return ReduceOp::create(*this, getType(getShape(value).take_front(kept)), value, Reduction::Sum,
                          countUp(kept, getRank(value)));
}

Value LayerBuilder::ifFinite(Value probe, Value then, Value otherwise) {
  return arith::SelectOp::create(*this, math::IsFiniteOp::create(*this, spread(probe, then)), then,
                                 otherwise);
}

Value LayerBuilder::unpack(Value packed) {
  int64_t order = findTriangleOrder(getShape(packed).back());
  return KfacUnpackOp::create(*this, getType({layer.groups, order, order}), packed);
}

} // namespace sphere::kfac
