#include "passes/kfac/LayerBuilder.h"

#include "dialect/model/Triangles.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

RankedTensorType withShape(Value like, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, getElementType(like));
}

} // namespace

std::string getNote(StringRef layer, Phase phase) {
  constexpr std::array kPhases = {"factors", "inverses", "preconditioning"};
  return ("K-FAC of " + layer + ": " + kPhases[size_t(phase)]).str();
}

LayerBuilder::LayerBuilder(func::FuncOp function, const Layer &layer)
    : StepBuilder(function), layer(layer), mesh(Mesh::of(function)) {
  setLoc(layer.form->op->getLoc());
}

void LayerBuilder::startPhase(Phase phase) {
  setLoc(NameLoc::get(getStringAttr(getNote(layer.name, phase)), layer.form->op->getLoc()));
}

RankedTensorType LayerBuilder::getType(ArrayRef<int64_t> shape) const {
  return RankedTensorType::get(shape, getRealType(GradientOp(layer.ofWeight)));
}

ShardingAttr LayerBuilder::getSharding(int64_t rank, int64_t axis, SplitAttr split) {
  SmallVector<SplitAttr> splits(rank, SplitAttr::get(getContext(), {}, {}, {}));
  if (axis < rank)
    splits[axis] = split;
  return ShardingAttr::get(getContext(), FlatSymbolRefAttr::get(mesh.getOp().getSymNameAttr()),
                           splits, {}, Reduction::Sum);
}

ShardingAttr LayerBuilder::getOwnerSharding(ArrayRef<int64_t> shape, int64_t axis) {
  if (mesh.getRankCount() == 1)
    return {};
  Shape boundaries(layer.owner + 1, 0);
  boundaries.resize(mesh.getRankCount() + 1, axis < std::ssize(shape) ? shape[axis] : 0);
  return getSharding(
      std::ssize(shape), axis,
      SplitAttr::get(getContext(), mesh.getOp().getAxes().getNames(), boundaries, {}));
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

Value LayerBuilder::handOver(Value value, int64_t axis) {
  return layer.ownerComputesFactors ? sendToOwner(value, axis) : value;
}

Value LayerBuilder::splitLike(Value value, int64_t axis, Value weight, int64_t weightAxis) {
  auto argument = dyn_cast<BlockArgument>(weight);
  auto function = weight.getParentRegion()->getParentOfType<func::FuncOp>();
  ShardingAttr sharding =
      argument ? function.getArgAttrOfType<ShardingAttr>(argument.getArgNumber(), kShardingAttr)
               : nullptr;
  if (!sharding || mesh.getRankCount() == 1)
    return sendToAll(value);
  return ReshardOp::create(*this, value.getType(), value,
                           getSharding(getRank(value), axis, sharding.getSplits()[weightAxis]));
}

Value LayerBuilder::constant(ArrayRef<int64_t> shape, Type element, ArrayRef<double> numbers) {
  auto type = RankedTensorType::get(shape, element);
  return arith::ConstantOp::create(
      *this, element.isF64()
                 ? DenseElementsAttr::get(type, numbers)
                 : DenseElementsAttr::get(type, ArrayRef(llvm::to_vector_of<float>(numbers))));
}

Value LayerBuilder::convert(Value value, Type element) {
  auto type = RankedTensorType::get(getShape(value), element);
  if (value.getType() == type)
    return value;
  if (getElementBytes(getElementType(value)) < getElementBytes(element))
    return arith::ExtFOp::create(*this, type, value);
  return arith::TruncFOp::create(*this, type, value);
}

Value LayerBuilder::reshape(Value value, ArrayRef<int64_t> shape) {
  return createOrFold<ReshapeOp>(withShape(value, shape), value);
}

Value LayerBuilder::slice(Value value, int64_t axis, Interval range) {
  Shape shape(getShape(value));
  shape[axis] = range.size();
  return createOrFold<SliceOp>(withShape(value, shape), value, axis, range.begin, range.end);
}

Value LayerBuilder::concat(ArrayRef<Value> parts, int64_t axis) {
  Shape shape(getShape(parts.front()));
  for (Value part : parts.drop_front())
    shape[axis] += getShape(part)[axis];
  return ConcatOp::create(*this, withShape(parts.front(), shape), parts, axis);
}

Value LayerBuilder::permute(Value value, ArrayRef<int64_t> order) {
  Shape shape;
  Shape axes(order.size());
  for (int64_t source : order) {
    axes[source] = std::ssize(shape);
    shape.push_back(getShape(value)[source]);
  }
  return broadcast(value, shape, axes);
}

Value LayerBuilder::broadcast(Value value, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  return BroadcastOp::create(*this, withShape(value, shape), value, axes);
}

Value LayerBuilder::spread(Value value, Value like) {
  if (getRank(value) == getRank(like))
    return value;
  return broadcast(value, getShape(like), countUp(0, getRank(value)));
}

Value LayerBuilder::einsum(StringRef equation, ArrayRef<Value> operands, ArrayRef<int64_t> shape) {
  return EinsumOp::create(*this, withShape(operands.front(), shape), operands, equation);
}

Value LayerBuilder::multiplyChannels(Value value, int64_t axis, int64_t groups, bool areErrors) {
  Type type = getType({groups, countTriangle(getShape(value)[axis] / groups)});
  auto factor = KfacFactorOp::create(*this, type, ValueRange(handOver(value, axis)));
  factor.setAxis(axis);
  factor.setGroups(groups);
  factor.setErrors(areErrors);
  return factor;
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
  return KfacUnpackOp::create(*this, getType({layer.form->blocks, order, order}), packed);
}

} // namespace sphere::kfac
