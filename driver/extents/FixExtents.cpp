#include "driver/extents/FixExtents.h"

#include "driver/extents/OpenSyntax.h"
#include "driver/extents/SharedExtents.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <set>

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kOpen = ShapedType::kDynamic;
/// Inlining refuses a graph long before either of these.
constexpr size_t kDeepestCall = 64;
constexpr size_t kMostCopiedOps = 1 << 21;

bool isRanked(Value value) { return isa<RankedTensorType>(value.getType()); }
bool isFixed(Value value) { return !isOpen(value.getType()); }

void setShape(Value tensor, ArrayRef<int64_t> shape) {
  tensor.setType(cast<RankedTensorType>(tensor.getType()).clone(shape));
}

/// Holds a copy of each function for each list of types with which it is called.
struct Callees {
  explicit Callees(Operation *module) : symbols(module) {}

  SymbolTable symbols;
  DenseMap<std::pair<Operation *, Type>, func::FuncOp> copies;
  SetVector<Operation *> callers;
  size_t copiedOps = 0;
};

/// Fixes the extents of one function. An op is visited again whenever one of its tensors has
/// gained an extent, and the earliest op comes first, so a conflict shows where it arises.
class ExtentSolver {
public:
  ExtentSolver(func::FuncOp function, Callees &callees) : function(function), callees(callees) {
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      places[op] = ops.size();
      pending.insert(ops.size());
      ops.push_back(op);
      for (Value result : llvm::make_filter_range(op->getResults(), isRanked))
        written[result] = Shape(getShape(result));
    });
  }

  /// `outer` has the extents of the caller, which serve if the arguments say nothing.
  LogicalResult run(TypeRange types, const SharedExtents &outer) {
    SharedExtents shared;
    for (auto [argument, type] : llvm::zip(function.getArguments(), types)) {
      if (isRanked(argument)) {
        written[argument] = Shape(getShape(argument));
        shared.add(getShape(argument), cast<RankedTensorType>(type).getShape());
      }
      argument.setType(type);
    }
    arguments = shared.withDefaults(outer);
    if (failed(propagate()))
      return failure();
    // No op has said how far these repeat their values.
    for (Operation *op : ops)
      if (isa<BroadcastOp, SplatOp>(op) && !isFixed(op->getResult(0)))
        if (std::optional<Shape> shape = arguments.complete(written[op->getResult(0)]))
          if (failed(learn(op, op->getResult(0), *shape)) || failed(propagate()))
            return failure();
    for (Operation *op : ops)
      if (!llvm::all_of(op->getResults(), isFixed))
        return op->emitOpError() << "has an extent '?' that does not follow from the inputs, in "
                                 << *llvm::find_if(op->getResultTypes(), isOpen)
                                 << "; write it as a number";
    if (!llvm::all_of(ops, [&](Operation *op) { return succeeded(makeStatic(op)); }))
      return failure();
    function.setType(
        FunctionType::get(function.getContext(), types, function.front().back().getOperandTypes()));
    return success();
  }

private:
  LogicalResult propagate() {
    while (!pending.empty())
      if (failed(visit(ops[pending.extract(pending.begin()).value()])))
        return failure();
    return success();
  }

  void revisitUsers(Value value) {
    for (Operation *user : value.getUsers())
      pending.insert(places.at(isa<scf::YieldOp>(user) ? user->getParentOp() : user));
  }

  /// Notes that `op` needs `tensor` to have the extents of `shape` that are not open.
  LogicalResult learn(Operation *op, Value tensor, ArrayRef<int64_t> shape) {
    Shape merged(getShape(tensor));
    if (failed(verifyCompatibleShape(merged, shape)))
      return op->emitOpError() << "has conflicting extents: it needs "
                               << RankedTensorType::get(shape, getElementType(tensor))
                               << " where there is " << tensor.getType();
    for (auto [extent, needed] : llvm::zip(merged, shape))
      extent = extent == kOpen ? needed : extent;
    if (getShape(tensor).equals(merged))
      return success();
    if (failed(verifySize(takeOpenAsOne(merged), [&] { return op->emitError(); })))
      return failure();
    setShape(tensor, merged);
    revisitUsers(tensor);
    Operation *source = tensor.getDefiningOp();
    if (auto place = places.find(source ? source : tensor.getParentBlock()->getParentOp());
        place != places.end())
      pending.insert(place->second);
    return success();
  }

  /// Gives all `values` one shape, except on the axis `free`. Scalars are left out.
  LogicalResult equate(Operation *op, ValueRange values, std::optional<int64_t> free = {}) {
    auto tensors =
        llvm::filter_to_vector(values, [](Value x) { return isRanked(x) && getRank(x) > 0; });
    auto pass = [&](Value from, Value to) {
      Shape shape(getShape(from));
      if (int64_t axis = free ? resolveAxis(*free, getRank(from)) : -1;
          axis >= 0 && axis < getRank(from))
        shape[axis] = kOpen;
      return succeeded(learn(op, to, shape));
    };
    return success(llvm::all_of(tensors, [&](Value x) { return pass(x, tensors.front()); }) &&
                   llvm::all_of(tensors, [&](Value x) { return pass(tensors.front(), x); }));
  }

  LogicalResult equateAll(Operation *op, std::optional<int64_t> free = {}) {
    SmallVector<Value> values(op->getOperands());
    llvm::append_range(values, op->getResults());
    return equate(op, values, free);
  }

  LogicalResult visit(Operation *op) {
    if (isa<ModelOp>(op))
      return visitModelOp(op);
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case<func::CallOp, scf::ForOp, tensor::DimOp, tensor::EmptyOp, tensor::ExtractSliceOp,
              tensor::InsertSliceOp>([&](auto typed) { return apply(typed); })
        .Default([&](Operation *) {
          bool keepsShape = isa<tensor::CastOp>(op) || op->hasTrait<OpTrait::Elementwise>();
          return keepsShape ? equateAll(op) : success();
        });
  }

  /// Such an op may not have been verified. What is wrong with it is reported afterwards.
  LogicalResult visitModelOp(Operation *op) {
    Value result = op->getResult(0);
    if (!isRanked(result) || !llvm::all_of(op->getOperands(), isRanked))
      return success();
    if (isa<Arithmetic, ReshardOp>(op) && failed(equateAll(op)))
      return failure();
    if (isa<SquaredErrorOp>(op) && failed(equate(op, op->getOperands())))
      return failure();
    if (auto concat = dyn_cast<ConcatOp>(op);
        concat && concat.getAxisAttr() && failed(equateAll(op, concat.getAxis())))
      return failure();
    if (auto gradient = dyn_cast<GradientOp>(op);
        gradient && op->getNumOperands() == 3 &&
        failed(equate(op, {op->getOperand(0), op->getOperand(2)})))
      return failure();
    if (!llvm::all_of(op->getOperands(), isFixed) || isFixed(result))
      return success();

    // Any static shape satisfies the op's constraints, which come before its shape rule.
    Shape known(getShape(result));
    setShape(result, takeOpenAsOne(known));
    LogicalResult isValid = op->getName().verifyInvariants(op);
    setShape(result, known);
    if (failed(isValid))
      return failure();
    if (auto broadcast = dyn_cast<BroadcastOp>(op))
      return apply(broadcast);
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      return apply(reshape);
    FailureOr<RankedTensorType> inferred = inferResultType(op);
    return failed(inferred) ? failure() : learn(op, result, inferred->getShape());
  }

  LogicalResult apply(BroadcastOp op) {
    Shape shape(getRank(op), kOpen);
    for (auto [axis, extent] : llvm::zip(op.getAxes(), getShape(op.getInput())))
      if (int64_t place = resolveAxis(axis, getRank(op)); place >= 0 && place < getRank(op))
        shape[place] = extent;
    return learn(op, op, shape);
  }

  /// One open extent is what the others leave. Of several, the first ones are kept if both types
  /// were written with theirs on the same axes.
  LogicalResult apply(ReshapeOp op) {
    Shape shape(getShape(op));
    Shape open = listOpenAxes(shape);
    if (listOpenAxes(written[op]) == listOpenAxes(written[op.getInput()]))
      for (; open.size() > 1; open.erase(open.begin()))
        shape[open.front()] = getShape(op.getInput())[open.front()];
    if (open.size() > 1)
      return success();
    shape[open.front()] = 1;
    auto emitError = [&] { return op.emitError(); };
    if (failed(verifySize(shape, emitError)) ||
        failed(verifySize(getShape(op.getInput()), emitError)))
      return failure();
    int64_t elements = countElements(op.getInput());
    int64_t others = product(shape);
    if (others > 0 && elements % others != 0)
      return op.emitOpError() << "cannot give the " << elements << " elements of "
                              << op.getInput().getType() << " the type " << op.getType();
    shape[open.front()] = others > 0 ? elements / others : kOpen;
    return learn(op, op, shape);
  }

  LogicalResult apply(scf::ForOp op) {
    for (auto [first, carried, yielded, last] : llvm::zip(op.getInitArgs(), op.getRegionIterArgs(),
                                                          op.getYieldedValues(), op.getResults())) {
      if (isRanked(carried))
        written.try_emplace(carried, getShape(carried));
      if (failed(equate(op, {first, carried, yielded, last})))
        return failure();
    }
    return success();
  }

  LogicalResult apply(func::CallOp op) {
    if (!llvm::all_of(op.getOperands(), isFixed) || !calls.insert(op).second)
      return success();
    auto callee = callees.symbols.lookup<func::FuncOp>(op.getCallee());
    if (!callee || !callee.getBody().hasOneBlock())
      return op.emitError() << "cannot call " << op.getCalleeAttr()
                            << ", since the graph does not define it, with a body of one block";
    if (callees.callers.contains(callee))
      return op.emitError() << op.getCalleeAttr()
                            << " calls itself; sphere has no recursion, so write an scf.for";
    if (callees.callers.size() > kDeepestCall || callees.copiedOps > kMostCopiedOps)
      return op.emitError("the calls are nested too deeply, or stand for too many ops");
    std::pair<Operation *, Type> key(callee,
                                     FunctionType::get(op.getContext(), op.getOperandTypes(), {}));
    func::FuncOp copy = callees.copies.lookup(key);
    if (!copy) {
      copy = callees.copies[key] = callee.clone();
      copy.setPrivate();
      callees.symbols.insert(copy);
      ExtentSolver solver(copy, callees);
      callees.copiedOps += solver.ops.size();
      callees.callers.insert(callee);
      if (failed(solver.run(op.getOperandTypes(), arguments)))
        return failure();
      callees.callers.pop_back();
    }
    op.setCallee(copy.getName());
    for (auto [result, type] : llvm::zip(op.getResults(), copy.getResultTypes()))
      if (isRanked(result) && failed(learn(op, result, cast<ShapedType>(type).getShape())))
        return failure();
    return success();
  }

  /// Returns a constant, or the extent that a `tensor.dim` stands for, or else `kOpen`.
  static int64_t evaluate(OpFoldResult size) {
    auto value = dyn_cast<Value>(size);
    auto dim = value ? value.getDefiningOp<tensor::DimOp>() : tensor::DimOp();
    if (!dim)
      return getConstantIntValue(size).value_or(kOpen);
    int64_t axis = dim.getConstantIndex().value_or(-1);
    bool exists = isRanked(dim.getSource()) && axis >= 0 && axis < getRank(dim.getSource());
    return exists ? getShape(dim.getSource())[axis] : kOpen;
  }

  LogicalResult apply(tensor::DimOp op) {
    revisitUsers(op);
    return success();
  }

  /// `part` has the open ones of `sizes` in their order, even if it drops extents of 1.
  LogicalResult applySizes(Operation *op, Value part, ValueRange sizes) {
    Shape shape = written.lookup(part);
    for (auto [axis, size] : llvm::zip(listOpenAxes(shape), sizes))
      if (shape[axis] = evaluate(size); shape[axis] < 0 && shape[axis] != kOpen)
        return op->emitOpError() << "has the negative size " << shape[axis];
    return learn(op, part, shape);
  }

  LogicalResult apply(tensor::EmptyOp op) { return applySizes(op, op, op.getDynamicSizes()); }
  LogicalResult apply(tensor::ExtractSliceOp op) { return applySizes(op, op, op.getSizes()); }
  LogicalResult apply(tensor::InsertSliceOp op) {
    return success(succeeded(applySizes(op, op.getSource(), op.getSizes())) &&
                   succeeded(equate(op, {op.getDest(), op.getResult()})));
  }

  /// Rewrites what only served the open extents. The op may be erased.
  static LogicalResult makeStatic(Operation *op) {
    auto replace = [&](Value replacement) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
      return success();
    };
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case(restoreSplat)
        .Case([&](tensor::CastOp cast) {
          return cast.getType() == cast.getSource().getType() ? replace(cast.getSource())
                                                              : success();
        })
        .Case([&](tensor::DimOp dim) -> LogicalResult {
          int64_t extent = evaluate(dim.getResult());
          if (extent == kOpen)
            return dim.emitOpError("expects a constant that is the number of an axis");
          OpBuilder builder(dim);
          return replace(arith::ConstantIndexOp::create(builder, dim.getLoc(), extent));
        })
        .Case([](tensor::EmptyOp empty) {
          empty.getDynamicSizesMutable().clear();
          return success();
        })
        .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>([](auto slice) -> LogicalResult {
          Shape sizes = llvm::map_to_vector(slice.getMixedSizes(), evaluate);
          if (llvm::is_contained(sizes, kOpen))
            return slice.emitOpError("expects sizes that are constants, or come from tensor.dim");
          slice.getSizesMutable().clear();
          slice.setStaticSizes(sizes);
          return success();
        })
        .Default(success());
  }

  func::FuncOp function;
  Callees &callees;
  SmallVector<Operation *> ops;
  DenseMap<Operation *, size_t> places;
  std::set<size_t> pending;
  /// The shape of each tensor as the graph spells it.
  DenseMap<Value, Shape> written;
  SharedExtents arguments;
  /// The calls that have their copies.
  DenseSet<Operation *> calls;
};

} // namespace

LogicalResult fixExtents(func::FuncOp function, TypeRange types) {
  Callees callees(function->getParentOp());
  callees.callers.insert(function);
  return ExtentSolver(function, callees).run(types, {});
}

} // namespace sphere
