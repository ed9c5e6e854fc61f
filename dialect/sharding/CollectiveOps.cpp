#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {

LogicalResult CollectiveOp::verify() {
  if (getRoute().getShape().asArrayRef() != getShape(getInput()))
    return emitOpError("has a route for another shape");
  return success();
}

LogicalResult StartOp::verify() {
  if (getRoutes().size() != getInputs().size() || getInputs().empty())
    return emitOpError("expects one route for each operand");
  if (!getToken().hasOneUse() || !isa<WaitOp>(*getToken().user_begin()))
    return emitOpError("expects one wait");
  return success();
}

LogicalResult WaitOp::verify() {
  auto haveOneElementType = [](Value a, Value b) { return getElementType(a) == getElementType(b); };
  if (!getStart() || !llvm::all_of_zip(getStart().getInputs(), getTensors(), haveOneElementType))
    return emitOpError("expects one result for each operand of a start");
  return success();
}

/// Until the graph is localised, each piece has the global shape.
LogicalResult AssembleOp::verify() {
  ArrayRef<int64_t> whole = getShape(getResult());
  bool isGlobal = (*this)->hasAttr(kShardingAttr);
  bool fits = getAxis() < whole.size();
  int64_t joined = 0;
  for (Value piece : getPieces()) {
    Shape shape(getShape(piece));
    if (fits && !isGlobal && shape.size() == whole.size())
      joined += std::exchange(shape[getAxis()], whole[getAxis()]);
    fits &= whole.equals(shape);
  }
  if (!fits || (!isGlobal && joined != whole[getAxis()]))
    return emitOpError("has pieces that do not make up its result");
  return success();
}

} // namespace sphere
