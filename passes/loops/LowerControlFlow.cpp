// Users write calls and loops with MLIR's own ops. This copies a function op by op into the one
// form that the passes know, which has no calls, no integers, and `sphere.loop` for each loop.

#include "passes/Passes.h"
#include "passes/gradients/Taps.h"
#include "passes/loops/LoopDraft.h"
#include "passes/loops/Loops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Verifier.h"

#include <deque>

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_LOWERCONTROLFLOW
#include "passes/Passes.h.inc"

namespace {

constexpr int64_t kMaxInlinedOps = 1 << 20;
constexpr size_t kMaxCallDepth = 32;
constexpr size_t kMaxLoopDepth = 8;

func::FuncOp findCallee(func::CallOp call, SymbolTableCollection &symbols) {
  return symbols.lookupSymbolIn<func::FuncOp>(call->getParentOfType<ModuleOp>(),
                                              call.getCalleeAttr());
}

/// Checks the calls before any is inlined, since a few lines can stand for billions of ops.
class CallCheck {
public:
  explicit CallCheck(SymbolTableCollection &symbols) : symbols(symbols) {}

  struct Size {
    int64_t ops = 0;
    size_t depth = 0;
  };

  FailureOr<Size> measure(func::FuncOp function) {
    if (auto known = sizes.find(function); known != sizes.end())
      return known->second;
    callers.insert(function);
    Size size;
    WalkResult walked = function.walk([&](Operation *op) {
      ++size.ops;
      auto call = dyn_cast<func::CallOp>(op);
      return WalkResult(call ? addCall(call, size) : success());
    });
    callers.pop_back();
    return walked.wasInterrupted() ? FailureOr<Size>() : sizes[function] = size;
  }

private:
  LogicalResult addCall(func::CallOp call, Size &size) {
    func::FuncOp callee = findCallee(call, symbols);
    if (!callee || !callee.getBody().hasOneBlock())
      return call.emitError() << "cannot call " << call.getCalleeAttr()
                              << ", since the graph does not define it, with a body of one block";
    if (callers.contains(callee))
      return call.emitError() << call.getCalleeAttr()
                              << " calls itself; sphere has no recursion, so write an scf.for";
    FailureOr<Size> called = callers.size() > kMaxCallDepth ? Size() : measure(callee);
    if (failed(called))
      return failure();
    size = {size.ops + called->ops, std::max(size.depth, called->depth + 1)};
    if (callers.size() + called->depth > kMaxCallDepth)
      return call.emitError() << "calls are nested more deeply than the limit of " << kMaxCallDepth;
    if (size.ops > kMaxInlinedOps)
      return call.emitError("with each call written out, the graph is past the limit of 2^20 ops; "
                            "repeat a call with scf.for");
    return success();
  }

  SymbolTableCollection &symbols;
  SetVector<Operation *> callers;
  DenseMap<Operation *, Size> sizes;
};

class Flattener {
public:
  Flattener(func::FuncOp function, SymbolTableCollection &symbols)
      : symbols(symbols), builder(function.getLoc(), function.getContext()) {}

  /// Copies `block` to the end of `target`, whose arguments stand for its own.
  LogicalResult run(Block &block, Block &target) {
    builder.setInsertionPointToEnd(&target);
    IRMapping mapping;
    mapping.map(block.getArguments(), target.getArguments());
    if (failed(copy(block, mapping)) || failed(checkOperands(&block.back())))
      return failure();
    builder.clone(block.back(), mapping);
    return success();
  }

private:
  /// A loop that is being copied. Its index takes `trips` values from `first` on.
  struct OpenLoop {
    scf::ForOp source;
    int64_t first, step, trips;
    LoopDraft draft;
  };

  /// An integer is not copied. It is mapped to the constant or the index of a loop that it is.
  LogicalResult copy(Block &block, IRMapping &mapping) {
    for (Operation &op : block.without_terminator()) {
      builder.setLoc(op.getLoc());
      if (isa<arith::ConstantOp>(op) && op.getResult(0).getType().isIntOrIndex())
        continue;
      LogicalResult copied =
          llvm::TypeSwitch<Operation *, LogicalResult>(&op)
              .Case<func::CallOp, scf::ForOp, tensor::ExtractSliceOp, tensor::InsertSliceOp,
                    tensor::EmptyOp>([&](auto typed) { return lower(typed, mapping); })
              .Default([&](Operation *) { return copyPlain(&op, mapping); });
      if (failed(copied))
        return failure();
    }
    return success();
  }

  static LogicalResult checkOperands(Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), [](Type type) { return type.isIntOrIndex(); }))
      return success();
    return op->emitOpError("takes an integer, but a graph has those only as the bounds of scf.for, "
                           "and as its index in tensor.extract_slice and tensor.insert_slice; to "
                           "count the trips or the time, carry a tensor and add to it");
  }

  LogicalResult copyPlain(Operation *op, IRMapping &mapping) {
    if (isa<scf::SCFDialect, func::FuncDialect>(op->getDialect()))
      return op->emitOpError(
          "is not supported: a graph has no control flow but func.call and "
          "scf.for with constant bounds; choose between values with arith.select");
    if (failed(checkOperands(op)))
      return failure();
    if (auto gradient = dyn_cast<GradientOp>(op);
        gradient && gradient.getInput().getParentBlock() != op->getBlock())
      return op->emitOpError(
          "differentiates by a value from outside its loop; carry that value, or "
          "pass it to a function that takes the gradient");
    builder.clone(*op, mapping);
    return success();
  }

  /// A gradient by `name` counts only the paths through it, so it then gets a value of its own.
  void bind(Value name, Value value, IRMapping &mapping) {
    bool isVariable = llvm::any_of(name.getUsers(), [&](Operation *user) {
      return isa<GradientOp>(user) && cast<GradientOp>(user).getInput() == name;
    });
    if (isVariable)
      value = isComplex(value) ? builder.asComplex(viewAsReal(builder, value))
                               : ReshapeOp::create(builder, value.getType(), value).getResult();
    mapping.map(name, value);
  }

  Value pin(Value value, ShardingAttr sharding) {
    return sharding ? ReshardOp::create(builder, value.getType(), value, sharding) : value;
  }

  LogicalResult lower(func::CallOp call, IRMapping &mapping) {
    func::FuncOp callee = findCallee(call, symbols);
    IRMapping inner;
    for (auto [i, argument] : llvm::enumerate(callee.getArguments()))
      bind(argument,
           pin(mapping.lookupOrDefault(call.getOperand(i)),
               callee.getArgAttrOfType<ShardingAttr>(i, kShardingAttr)),
           inner);
    if (failed(copy(callee.front(), inner)))
      return failure();
    builder.setLoc(call.getLoc());
    for (auto [i, returned] : llvm::enumerate(callee.front().back().getOperands()))
      bind(call.getResult(i),
           pin(inner.lookupOrDefault(returned),
               callee.getResultAttrOfType<ShardingAttr>(i, kShardingAttr)),
           mapping);
    return success();
  }

  LogicalResult lower(tensor::EmptyOp op, IRMapping &mapping) {
    if (!op.getType().hasStaticShape() || !getRealType(op).isFloat())
      return op.emitOpError("expects a static shape and floating-point numbers");
    Value zeros = arith::ConstantOp::create(
        builder, builder.getZeroAttr(RankedTensorType::get(getStoredShape(op), getRealType(op))));
    mapping.map(op.getResult(), isComplex(op) ? builder.asComplex(zeros) : zeros);
    return success();
  }

  Value reshape(Value value, ArrayRef<int64_t> shape) {
    return getShape(value) == shape
               ? value
               : ReshapeOp::create(builder, RankedTensorType::get(shape, getElementType(value)),
                                   value);
  }

  /// Returns the loop at whose index `op` takes or puts one entry of `whole`, or null after an
  /// error.
  OpenLoop *findLoop(OffsetSizeAndStrideOpInterface op, Value whole, IRMapping &mapping) {
    SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
    Value index = offsets.empty() ? nullptr : dyn_cast<Value>(offsets.front());
    auto loop = llvm::find_if(open, [&](OpenLoop &candidate) {
      return index && candidate.source.getInductionVar() == mapping.lookupOrDefault(index);
    });
    if (loop == open.end() || !getRealType(whole).isFloat() || !op.hasUnitStride() ||
        !llvm::all_of(llvm::drop_begin(offsets), isZeroInteger) || op.getStaticSizes()[0] != 1 ||
        op.getStaticSizes().drop_front() != getShape(whole).drop_front()) {
      op->emitOpError("is supported only for one whole entry along the first axis of a tensor of "
                      "numbers, at the index of a loop, as in [%i, 0, 0] [1, 9, 16] [1, 1, 1]; "
                      "sphere.slice and sphere.concat take and join other parts");
      return nullptr;
    }
    int64_t last = loop->first + (loop->trips - 1) * loop->step;
    if (loop->trips > 0 && (loop->first < 0 || last >= getShape(whole)[0])) {
      op->emitOpError() << "has an index that runs from " << loop->first << " to " << last
                        << ", but the tensor has " << getShape(whole)[0] << " entries";
      return nullptr;
    }
    return &*loop;
  }

  LogicalResult lower(tensor::ExtractSliceOp op, IRMapping &mapping) {
    Value whole = mapping.lookup(op.getSource());
    OpenLoop *loop = findLoop(op, whole, mapping);
    if (!loop)
      return failure();
    LoopOp around = loop->draft.getOp();
    if (around->isAncestor(whole.getParentBlock()->getParentOp()))
      return op.emitOpError("expects a tensor from before the loop whose index it takes");
    if (loop->trips > 0 && loop->trips != getShape(whole)[0]) {
      Shape shape(getShape(whole));
      shape[0] = loop->trips;
      ImplicitLocOpBuilder before(op.getLoc(), around);
      whole = SliceOp::create(before, op.getType().clone(shape), whole, 0, loop->first,
                              loop->first + (loop->trips - 1) * loop->step + 1, loop->step);
    }
    bind(op.getResult(), reshape(loop->draft.scan(whole), getShape(op)), mapping);
    return success();
  }

  /// Returns the op by which each trip puts one entry into a value of `loop`, if it does no more.
  static tensor::InsertSliceOp findFilling(scf::ForOp loop, unsigned index) {
    auto insert = loop.getYieldedValues()[index].getDefiningOp<tensor::InsertSliceOp>();
    return insert && insert->hasOneUse() && insert->getParentOp() == loop &&
                   insert.getDest() == loop.getRegionIterArg(index) && insert.getDest().hasOneUse()
               ? insert
               : nullptr;
  }

  LogicalResult lower(tensor::InsertSliceOp op, IRMapping &mapping) {
    OpenLoop *loop = findLoop(op, op.getDest(), mapping);
    if (!loop)
      return failure();
    OpOperand *yielded = op->hasOneUse() ? &*op->use_begin() : nullptr;
    if (!yielded || yielded->getOwner() != loop->source.getBody()->getTerminator() ||
        findFilling(loop->source, yielded->getOperandNumber()) != op)
      return op.emitOpError("expects to fill one of its loop's iter_args, which has no other use, "
                            "and its result to be yielded in the same place");
    if (loop->trips != getShape(op)[0])
      return op.emitOpError() << "expects the loop to fill all " << getShape(op)[0]
                              << " entries, but it has " << loop->trips << " trips";
    mapping.map(op.getResult(), reshape(mapping.lookup(op.getSource()), getShape(op).drop_front()));
    return success();
  }

  LogicalResult begin(scf::ForOp op, IRMapping &mapping) {
    SmallVector<int64_t> bounds;
    for (Value bound : {op.getLowerBound(), op.getUpperBound(), op.getStep()}) {
      APInt number;
      if (!matchPattern(mapping.lookupOrDefault(bound), m_ConstantInt(&number)))
        return op.emitOpError("expects bounds and a step that come from arith.constant, since the "
                              "number of trips must be known when the graph is compiled");
      number = op.getUnsignedCmp() ? number.zext(number.getBitWidth() + 1) : number;
      if (number.getSignificantBits() > 48)
        return op.emitOpError("has a bound or a step past the limit of 2^47");
      bounds.push_back(number.getSExtValue());
    }
    if (bounds[2] <= 0)
      return op.emitOpError() << "expects a positive step, but got " << bounds[2];
    int64_t trips = divideUp(std::max<int64_t>(bounds[1] - bounds[0], 0), bounds[2]);
    int64_t around = open.empty() ? 1 : countRepeats(open.back().draft.getOp().getGraph());
    if (trips > kMaxTrips / around)
      return op.emitOpError(
          "is past the limit of 2^31 trips, counting those of the loops around it");
    if (open.size() == kMaxLoopDepth)
      return op.emitOpError() << "is nested more deeply than the limit of " << kMaxLoopDepth;
    for (Type type : op.getResultTypes())
      if (!isa<RankedTensorType>(type) || !cast<RankedTensorType>(type).hasStaticShape())
        return op.emitOpError() << "can carry only tensors of static shapes, such as tensor<f32>, "
                                << "but got " << type;
    open.push_back({op, bounds[0], bounds[2], trips, {builder, std::max<int64_t>(trips, 1)}});
    return success();
  }

  LogicalResult lower(scf::ForOp op, IRMapping &mapping) {
    if (failed(begin(op, mapping)))
      return failure();
    LoopDraft &draft = open.back().draft;
    // Each result of `op` is carried or stacked, and the carried ones come first.
    auto isStacked = [&](unsigned index) { return bool(findFilling(op, index)); };
    auto order = llvm::filter_to_vector(llvm::seq(op.getNumResults()), std::not_fn(isStacked));
    for (unsigned index : order)
      mapping.map(op.getRegionIterArg(index), draft.carry(mapping.lookup(op.getInitArgs()[index])));
    order.append(llvm::filter_to_vector(llvm::seq(op.getNumResults()), isStacked));
    {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(&draft.getBody().back());
      if (failed(copy(*op.getBody(), mapping)))
        return failure();
    }
    for (auto [place, index] : llvm::enumerate(order)) {
      Value yielded = mapping.lookup(op.getYieldedValues()[index]);
      if (place < draft.getCarried().size())
        draft.setYielded(place, yielded);
      else
        draft.stack(yielded);
    }
    LoopOp loop = draft.finish();
    bool runs = open.back().trips > 0;
    open.pop_back();
    builder.setLoc(op.getLoc());
    for (auto [place, index] : llvm::enumerate(order))
      bind(op.getResult(index),
           runs ? loop.getResult(place) : mapping.lookup(op.getInitArgs()[index]), mapping);
    if (!runs)
      loop.erase();
    return success();
  }

  SymbolTableCollection &symbols;
  PrimitiveBuilder builder;
  std::deque<OpenLoop> open;
};

struct LowerControlFlowPass final : impl::LowerControlFlowBase<LowerControlFlowPass> {
  void runOnOperation() override {
    if (failed(lowerControlFlow(getOperation())))
      signalPassFailure();
  }
};

} // namespace

bool hasControlFlow(func::FuncOp function) {
  return llvm::any_of(function.getOps(), [](Operation &op) {
    return !isa<func::ReturnOp>(op) &&
           isa_and_present<scf::SCFDialect, func::FuncDialect, tensor::TensorDialect>(
               op.getDialect());
  });
}

LogicalResult lowerControlFlow(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() || !hasControlFlow(function))
    return success();
  SymbolTableCollection symbols;
  if (failed(CallCheck(symbols).measure(function)))
    return failure();
  Block &written = function.front();
  Block &flat = function.getBody().emplaceBlock();
  for (BlockArgument argument : written.getArguments())
    flat.addArgument(argument.getType(), argument.getLoc());
  LogicalResult result = Flattener(function, symbols).run(written, flat);
  Block &other = succeeded(result) ? written : flat;
  other.dropAllReferences();
  other.erase();
  return failed(result) ? result : verify(function);
}

LogicalResult lowerControlFlow(ModuleOp module) {
  SmallVector<func::FuncOp> entries = listEntryPoints(module);
  for (func::FuncOp function : entries)
    if (failed(lowerControlFlow(function)))
      return failure();
  for (func::FuncOp function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (!llvm::is_contained(entries, function))
      function.erase();
  return success();
}

SmallVector<func::FuncOp> listEntryPoints(ModuleOp module) {
  DenseSet<StringRef> called;
  module.walk([&](func::CallOp call) {
    if (call.getCallee() != call->getParentOfType<func::FuncOp>().getName())
      called.insert(call.getCallee());
  });
  auto all = llvm::to_vector(module.getOps<func::FuncOp>());
  auto entries = llvm::filter_to_vector(
      all, [&](func::FuncOp function) { return !called.contains(function.getName()); });
  // Functions that call each other are then reported for that.
  return entries.empty() ? all : entries;
}

} // namespace sphere
