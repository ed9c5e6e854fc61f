#include "dialect/analysis/Updates.h"

#include "dialect/sharding/Layout.h"

using namespace mlir;

namespace sphere {
namespace {

LogicalResult verifyNamedArguments(func::FuncOp function, StringRef name) {
  DenseSet<int64_t> named;
  for (auto [result, type] : llvm::enumerate(function.getResultTypes())) {
    Attribute attribute = function.getResultAttr(result, name);
    if (!attribute)
      continue;
    auto number = dyn_cast<IntegerAttr>(attribute);
    if (!number || !number.getType().isSignlessInteger(64) || number.getInt() < 0 ||
        number.getInt() >= function.getNumArguments())
      return function.emitError() << "expects " << name << " to be the number of one of the "
                                  << function.getNumArguments()
                                  << " arguments, counted from 0, but got " << attribute;
    if (Type expected = function.getArgumentTypes()[number.getInt()]; type != expected)
      return function.emitError() << "result " << result << " has " << name << " = "
                                  << number.getInt() << ", so it must be " << expected
                                  << ", but is " << type;
    if (!named.insert(number.getInt()).second)
      return function.emitError() << "two results have " << name << " = " << number.getInt();
  }
  return success();
}

/// Whether `user` reads `value`, or an alias of it.
bool isReadBy(Value value, Operation *user) {
  return llvm::any_of(value.getUsers(), [&](Operation *op) {
    return op == user || (isAlias(op) && isReadBy(op->getResult(0), user));
  });
}

bool replacesOperandOf(KernelOp kernel, Value written) {
  return llvm::any_of(written.getUses(), [&](OpOperand &use) {
    if (isAlias(use.getOwner()))
      return replacesOperandOf(kernel, use.getOwner()->getResult(0));
    auto end = dyn_cast<func::ReturnOp>(use.getOwner());
    Value updated = end ? getUpdatedArgument(end.getParentOp(), use.getOperandNumber()) : nullptr;
    return updated && isReadBy(updated, kernel);
  });
}

} // namespace

LogicalResult verifyUpdates(func::FuncOp function) {
  if (failed(verifyNamedArguments(function, kUpdatesAttr)) ||
      failed(verifyNamedArguments(function, kGradientOfAttr)))
    return failure();
  Layouts layouts(function);
  for (unsigned result = 0; result < function.getNumResults(); ++result) {
    BlockArgument updated = getUpdatedArgument(function, result);
    auto sharding = function.getResultAttrOfType<ShardingAttr>(result, kShardingAttr);
    if (updated && sharding && layouts.get(sharding, getShape(updated)) != layouts.get(updated))
      return function.emitError() << "result " << result << " updates argument "
                                  << updated.getArgNumber()
                                  << ", so both must have the same sharding";
  }
  return success();
}

BlockArgument getUpdatedArgument(func::FuncOp function, unsigned result) {
  auto number = function.getResultAttrOfType<IntegerAttr>(result, kUpdatesAttr);
  return number ? function.getArgument(number.getInt()) : nullptr;
}

bool overwritesOperand(KernelOp kernel) {
  return llvm::any_of(kernel.getResults(),
                      [&](Value result) { return replacesOperandOf(kernel, result); });
}

} // namespace sphere
