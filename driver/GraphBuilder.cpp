#include "driver/GraphBuilder.h"

#include "dialect/analysis/Graph.h"
#include "dialect/model/Arithmetic.h"
#include "dialect/sharding/Verify.h"
#include "driver/Hints.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace sphere {

GraphBuilder::GraphBuilder() : module(ModuleOp::create(UnknownLoc::get(getContext()))) {
  stampVersion(*module);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(module->getLoc(), module->getBody());
  function = func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  func::ReturnOp::create(builder);
}

Value GraphBuilder::getValue(int64_t value) const {
  if (value < 0 || value >= std::ssize(values))
    throw Error("the graph has no value " + std::to_string(value) +
                "; a value can be used only in the graph that returned it");
  if (!values[value])
    throw Error(
        "a value that was computed in a loop cannot be used after it; have the loop carry or "
        "stack it");
  return values[value];
}

RankedTensorType GraphBuilder::getType(const runtime::TensorInfo &type, Location location) {
  workbench.check(verifySize(type.shape, [&] { return emitError(location); }));
  Type real = toType(type.element, getContext());
  return RankedTensorType::get(type.getHostShape(), type.isComplex ? ComplexType::get(real) : real);
}

DictionaryAttr GraphBuilder::makeName(StringRef name, ArrayRef<runtime::TensorInfo> others,
                                      Location location) {
  Builder builder(getContext());
  workbench.check(verifyName(builder.getStringAttr(name), location));
  if (llvm::any_of(others, [&](const runtime::TensorInfo &other) { return other.name == name; }))
    workbench.fail(location, "the name '" + name +
                                 "' is taken; no two inputs, and no two outputs, may share a name");
  return builder.getDictionaryAttr(builder.getNamedAttr(kNameAttr, builder.getStringAttr(name)));
}

int64_t GraphBuilder::addInput(StringRef name, const runtime::TensorInfo &type, Location location) {
  Type tensor = getType(type, location);
  DictionaryAttr attributes = makeName(name, getSignature(function).inputs, location);
  workbench.check(
      function.insertArgument(function.getNumArguments(), tensor, attributes, location));
  values.push_back(function.getArguments().back());
  return std::ssize(values) - 1;
}

void GraphBuilder::addOutput(StringRef name, int64_t value, Location location) {
  Value result = getValue(value);
  DictionaryAttr attributes = makeName(name, getSignature(function).outputs, location);
  if (result.getParentBlock() != &function.front())
    workbench.fail(location,
                   "a value inside a loop cannot be an output; have the loop carry or stack it");
  if (getElementType(result).isInteger())
    workbench.fail(location, "a result must be a tensor of numbers, but this is a mask; convert "
                             "it with arith.uitofp");
  workbench.check(function.insertResult(function.getNumResults(), result.getType(), attributes));
  getReturn()->insertOperands(getReturn()->getNumOperands(), result);
}

void GraphBuilder::setMesh(StringRef axes, Location location) {
  if (Mesh::of(function).getOp())
    workbench.fail(location, "the graph has a mesh already");
  Attribute parsed = workbench.parseAttribute("#sphere.mesh_axes<" + axes + ">");
  if (!parsed)
    workbench.fail(location, "there is a mistake in the axes of the mesh, which are written as in "
                             "'polar = 2, azimuth = 2'");
  OpBuilder builder(function);
  MeshOp::create(builder, location, "mesh", cast<MeshAxesAttr>(parsed));
}

/// Returns the position of the tensor called `name`, and its sharding.
std::pair<unsigned, ShardingAttr> GraphBuilder::parseSharding(ArrayRef<runtime::TensorInfo> tensors,
                                                              StringRef name, StringRef sharding,
                                                              Location location) {
  const auto *tensor =
      llvm::find_if(tensors, [&](const auto &other) { return other.name == name; });
  if (tensor == tensors.end())
    workbench.fail(location, "there is no '" + name + "' to shard" +
                                 suggest(name, llvm::map_range(tensors, [](const auto &other) {
                                           return other.name;
                                         })));
  if (!Mesh::of(function).getOp())
    workbench.fail(location,
                   "the graph has no mesh yet; declare one before you shard '" + name + "'");
  auto parsed = cast_or_null<ShardingAttr>(
      workbench.parseAttribute("#sphere.sharding<@mesh, " + sharding + ">"));
  if (!parsed)
    workbench.fail(location, "there is a mistake in the sharding of '" + name +
                                 "'; a sharding is written as in '[{}, {polar}, {azimuth}]'");
  workbench.check(verifyUserSharding(Mesh::of(function), parsed, tensor->getHostShape(), location));
  return {tensor - tensors.begin(), parsed};
}

void GraphBuilder::shardInput(StringRef name, StringRef sharding, Location location) {
  auto [index, parsed] = parseSharding(getSignature(function).inputs, name, sharding, location);
  function.setArgAttr(index, kShardingAttr, parsed);
}

void GraphBuilder::shardOutput(StringRef name, StringRef sharding, Location location) {
  auto [index, parsed] = parseSharding(getSignature(function).outputs, name, sharding, location);
  function.setResultAttr(index, kShardingAttr, parsed);
}

int64_t GraphBuilder::addConstant(const runtime::TensorInfo &type, const void *data,
                                  Location location) {
  if (type.isComplex) {
    runtime::TensorInfo parts = type;
    parts.isComplex = false;
    return addOp("sphere.as_complex", addConstant(parts, data, location), "", location);
  }
  RankedTensorType tensor = getType(type, location);
  ArrayRef<char> bytes(static_cast<const char *>(data), type.getBytes());
  OpBuilder builder(getContext());
  return append(arith::ConstantOp::create(builder, location,
                                          DenseElementsAttr::getFromRawBuffer(tensor, bytes))
                    .getOperation());
}

int64_t GraphBuilder::addOp(StringRef name, ArrayRef<int64_t> operands, StringRef attributes,
                            Location location) {
  auto fail = [&](const Twine &message) { workbench.fail(location, message); };
  // The hosts' operators ask for an op of MLIR, which takes no scalars and no complex numbers.
  auto needsOurs = [&](int64_t id) {
    return isComplex(getValue(id)) || getRank(getValue(id)) != getRank(getValue(operands.front()));
  };
  if (StringRef ours = findArithmeticOp(name); !ours.empty() && llvm::any_of(operands, needsOurs))
    name = ours;
  OperationState state(location, name);
  if (!state.name.hasInterface<ModelOp>() && !state.name.hasTrait<OpTrait::Elementwise>())
    fail("'" + name + "' is neither a model op nor an elementwise op" +
         suggestOp(name, getContext()));
  if (operands.empty() && !state.name.hasTrait<OpTrait::ZeroOperands>())
    fail("'" + name + "' needs operands");
  for (int64_t operand : operands)
    state.addOperands(getValue(operand));
  state.addTypes(operands.empty() ? RankedTensorType::get({}, Float64Type::get(getContext()))
                                  : state.operands.back().getType());

  auto parsed = dyn_cast_or_null<DictionaryAttr>(workbench.parseAttribute("{" + attributes + "}"));
  if (!parsed)
    fail("there is a mistake in the attributes of '" + name +
         "', which are written as an MLIR dictionary without its braces");
  NamedAttrList given(parsed);
  Attribute shape = given.erase("shape");
  Attribute element = given.erase("type");
  state.addAttributes(given);
  OwningOpRef<Operation *> op = Operation::create(state);
  for (NamedAttribute attribute : given)
    if (op.get()->getInherentAttr(attribute.getName()) != attribute.getValue())
      fail("'" + name + "' has no attribute '" + attribute.getName().getValue() +
           "', or expects another type of value for it");
  workbench.check(inferType(*op, shape, element));
  if (auto reshard = dyn_cast<ReshardOp>(*op))
    workbench.check(
        verifyUserSharding(Mesh::of(function), reshard.getSharding(), getShape(reshard), location));
  return append(std::move(op));
}

/// MLIR's own verifier would reject the same operands, but without saying what to do about them.
static LogicalResult verifyElementwise(Operation *op) {
  for (Value operand : op->getOperands()) {
    if (isComplex(operand) && !isa<arith::SelectOp>(op))
      return op->emitOpError("expects real operands, but got ")
             << operand.getType() << adviseOnComplex(op->getName().getStringRef());
    if (getShape(operand) != getShape(op->getOperand(0)))
      return op->emitOpError("expects operands of one shape, but got ")
             << op->getOperand(0).getType() << " and " << operand.getType()
             << "; use broadcast to repeat one of them";
  }
  if (!isElementwise(op))
    return op->emitOpError("is not supported in a sphere graph");
  return success();
}

LogicalResult GraphBuilder::inferType(Operation *op, Attribute shape, Attribute element) {
  Value result = op->getResult(0);
  auto type = cast<RankedTensorType>(result.getType());
  if (isa<ReshapeOp, BroadcastOp>(op) != isa_and_present<DenseI64ArrayAttr>(shape))
    return op->emitOpError("expects the attribute 'shape = array<i64: ...>' if it is a reshape or "
                           "a broadcast, and otherwise no 'shape'");
  if (shape) {
    if (failed(verifySize(cast<DenseI64ArrayAttr>(shape), [&] { return op->emitError(); })))
      return failure();
    type = type.clone(cast<DenseI64ArrayAttr>(shape).asArrayRef());
  }
  if (auto wanted = dyn_cast_or_null<TypeAttr>(element); wanted && wanted.getValue().isFloat())
    type = type.clone(wanted.getValue());
  else if (element)
    return op->emitOpError("expects 'type' to be f32, f64, bf16 or f16");
  if (isa<arith::CmpFOp, math::IsNaNOp, math::IsInfOp, math::IsFiniteOp>(op))
    type = type.clone(IntegerType::get(getContext(), 1));
  // Enough for the op's constraints, which come before its shape rule.
  if (auto model = dyn_cast<ModelOp>(op);
      model && op->getNumOperands() > 0 && !isa<IntegerType>(type.getElementType()))
    type = type.clone(model.isResultComplex() ? ComplexType::get(widen(getRealType(result)))
                                              : getRealType(result));
  result.setType(type);

  if (isa<ModelOp>(op)) {
    if (failed(op->getName().verifyInvariants(op)))
      return failure();
    FailureOr<RankedTensorType> inferred = inferResultType(op);
    if (failed(inferred))
      return failure();
    result.setType(*inferred);
  } else if (failed(verifyElementwise(op))) {
    return failure();
  }
  return verify(op);
}

int64_t GraphBuilder::append(OwningOpRef<Operation *> op) {
  values.push_back(op.get()->getResult(0));
  OpBuilder(getEnd()).insert(op.release());
  return std::ssize(values) - 1;
}

std::string GraphBuilder::print() {
  if (!loops.empty())
    throw Error("the graph has a loop that has not ended");
  std::string text;
  llvm::raw_string_ostream(text) << *module << "\n";
  return text;
}

} // namespace sphere
