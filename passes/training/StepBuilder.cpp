#include "passes/training/StepBuilder.h"

#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere {

StepBuilder::StepBuilder(func::FuncOp function)
    : ImplicitLocOpBuilder(function.getLoc(), function.getBody().front().getTerminator()),
      function(function) {}

std::string StepBuilder::getName(BlockArgument argument) {
  return getSignature(function).inputs[argument.getArgNumber()].name;
}

BlockArgument StepBuilder::addArgument(const Twine &name, Type type, Attribute sharding) {
  NamedAttrList attributes;
  attributes.set(kNameAttr, getStringAttr(name));
  if (sharding)
    attributes.set(kShardingAttr, sharding);
  unsigned index = function.getNumArguments();
  (void)function.insertArgument(index, type, attributes.getDictionary(getContext()), getLoc());
  return function.getArgument(index);
}

Value StepBuilder::getScalar(StringRef name, Value like) {
  auto *found = llvm::find_if(function.getArguments(), [&](BlockArgument argument) {
    return function.getArgAttr(argument.getArgNumber(), kNameAttr) == getStringAttr(name);
  });
  Value scalar = found != function.getArguments().end()
                     ? *found
                     : addArgument(name, RankedTensorType::get({}, getF64Type()));
  if (getElementType(like).isF32())
    scalar = arith::TruncFOp::create(*this, RankedTensorType::get({}, getF32Type()), scalar);
  if (getRank(like) == 0)
    return scalar;
  return BroadcastOp::create(*this, like.getType(), scalar, ArrayRef<int64_t>());
}

unsigned StepBuilder::addResult(const Twine &name, Value value) {
  unsigned index = function.getNumResults();
  (void)function.insertResult(index, value.getType(),
                              getDictionaryAttr(getNamedAttr(kNameAttr, getStringAttr(name))));
  function.getBody().front().getTerminator()->insertOperands(index, value);
  return index;
}

void StepBuilder::addUpdate(BlockArgument argument, Value value) {
  function.setResultAttr(addResult(kReservedPrefix + "new." + getName(argument), value),
                         kUpdatesAttr, getI64IntegerAttr(argument.getArgNumber()));
}

Value StepBuilder::fill(double number, Value like) {
  return arith::ConstantOp::create(
      *this, DenseElementsAttr::get(cast<ShapedType>(like.getType()),
                                    getFloatAttr(getElementType(like), number)));
}

} // namespace sphere
