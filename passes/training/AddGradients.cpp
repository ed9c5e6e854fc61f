#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Updates.h"
#include "passes/Passes.h"
#include "passes/training/StepBuilder.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_ADDGRADIENTS
#include "passes/Passes.h.inc"

namespace {

LogicalResult verifyTrainable(func::FuncOp function) {
  Operation *terminator = function.getBody().front().getTerminator();
  if (function.getNumResults() == 0)
    return terminator->emitError("expects the loss as the first result, but there is none");
  if (Value loss = terminator->getOperand(0); getRank(loss) != 0 || isComplex(loss))
    return terminator->emitError()
           << "expects the loss, a real scalar, as the first result, but got " << loss.getType();
  runtime::Signature signature = getSignature(function);
  for (const auto &tensor : llvm::concat<runtime::TensorInfo>(signature.inputs, signature.outputs))
    if (StringRef(tensor.name).starts_with(kReservedPrefix))
      return function.emitError() << "names that start with '" << kReservedPrefix
                                  << "' are kept for the training step, but one is '" << tensor.name
                                  << "'";
  return success();
}

bool dependsOn(Value value, Value source) {
  DenseSet<Value> reached = {source};
  for (Operation &op : *value.getParentBlock())
    if (llvm::any_of(op.getOperands(), [&](Value operand) { return reached.contains(operand); }))
      reached.insert_range(op.getResults());
  return reached.contains(value);
}

/// Most updates are too small to change a number of 16 bits. So the step holds a master copy of the
/// weight in f32, and the graph gets that copy rounded.
void holdInF32(func::FuncOp function, BlockArgument weight) {
  auto builder = OpBuilder::atBlockBegin(weight.getOwner());
  auto type = cast<RankedTensorType>(weight.getType());
  weight.setType(type.clone(builder.getF32Type()));
  auto rounded = arith::TruncFOp::create(builder, weight.getLoc(), type, weight);
  weight.replaceAllUsesExcept(rounded, rounded);
  function.setType(
      builder.getFunctionType(weight.getOwner()->getArgumentTypes(), function.getResultTypes()));
}

LogicalResult addGradient(func::FuncOp function, BlockArgument weight) {
  StepBuilder builder(function);
  std::string name = builder.getName(weight);
  Value loss = function.getBody().front().getTerminator()->getOperand(0);
  auto fail = [&] { return emitError(weight.getLoc()) << "the weight '" << name << "' "; };
  auto sharding = function.getArgAttrOfType<ShardingAttr>(weight.getArgNumber(), kShardingAttr);
  if (sharding && !sharding.getPartial().empty())
    return fail() << "cannot be a partial sum";
  for (unsigned result = 0; result < function.getNumResults(); ++result)
    if (getUpdatedArgument(function, result) == weight)
      return fail() << "is updated by result " << result << " already";
  if (!dependsOn(loss, weight))
    emitWarning(weight.getLoc()) << "the loss does not depend on the weight '" << name << "'";

  if (isNarrow(weight))
    holdInF32(function, weight);
  builder.setLoc(weight.getLoc());
  loss = function.getBody().front().getTerminator()->getOperand(0);
  Value gradient = GradientOp::create(builder, loss, weight);
  function.setResultAttr(builder.addResult(kReservedPrefix + "gradient." + name, gradient),
                         kGradientOfAttr, builder.getI64IntegerAttr(weight.getArgNumber()));
  return success();
}

struct AddGradientsPass final : impl::AddGradientsBase<AddGradientsPass> {
  using AddGradientsBase::AddGradientsBase;

  void runOnOperation() override {
    if (failed(verifyGraph(getOperation())) || failed(addGradients(getOperation())))
      signalPassFailure();
  }

  LogicalResult addGradients(func::FuncOp function) {
    if (failed(verifyTrainable(function)))
      return failure();
    auto names = llvm::map_to_vector(getSignature(function).inputs,
                                     [](const runtime::TensorInfo &input) { return input.name; });
    std::string known = "; the arguments are: " + llvm::join(names, ", ");
    if (weights.empty())
      return function.emitError() << "the option 'weights' must name what to train" << known;
    auto wanted = llvm::map_to_vector(
        weights, [&](StringRef name) { return resolveArgumentName(function, name); });
    for (const std::string &weight : wanted)
      if (!llvm::is_contained(names, weight))
        return function.emitError()
               << "no argument is named '" << weight << "'" << known << suggest(weight, names);
    for (auto [index, name] : llvm::enumerate(names))
      if (llvm::is_contained(wanted, name) &&
          failed(addGradient(function, function.getArgument(index))))
        return failure();
    return success();
  }
};

} // namespace
} // namespace sphere
