// How each primitive makes a block of its result. It has an overload of `read`, `compute` or
// `view`, whichever come naturally, and `BlockModel` derives the other forms.

#include "codegen/cpu/BlockEmitter.h"
#include "codegen/cpu/attention/Attend.h"
#include "codegen/cpu/builder/Transpose.h"
#include "codegen/cpu/primitives/Gather.h"
#include "codegen/cpu/primitives/Interpolate.h"
#include "codegen/cpu/primitives/Reduce.h"
#include "codegen/cpu/products/ComplexContract.h"
#include "codegen/cpu/transforms/Wigner.h"
#include "dialect/primitives/ProductLabels.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// A copy may convert once between f32 and 16 bits.
bool isCopy(MapOp op) {
  Value source = op.getBody().front().back().getOperand(0);
  if (Operation *cast = source.getDefiningOp();
      isa_and_present<arith::ExtFOp, arith::TruncFOp>(cast) &&
      widen(cast->getOperand(0).getType()) == widen(source.getType()))
    source = cast->getOperand(0);
  return op.getNumOperands() == 1 && isa<BlockArgument>(source);
}

/// `domain` are the extents of the block that the region is evaluated on.
template <typename Op>
Rows readRegion(BlockEmitter &e, Op op, const Box &box, ArrayRef<int64_t> domain) {
  SmallVector<Rows> operands;
  for (auto [index, operand] : llvm::enumerate(op.getInputs()))
    operands.push_back(
        e.readAlong(operand, getOperandBox(op, index, box), op.getAxesOf(index), domain));
  return e.applyRegion(op.getBody(), operands);
}

Rows read(BlockEmitter &e, MapOp op, const Box &box) { return readRegion(e, op, box, box.extents); }

/// Vectors run along the pairs' number, and not within a pair.
void computePairs(BlockEmitter &e, MapOp op, const Box &box, const Memory &destination) {
  int64_t last = getRank(op) - 1;
  Shape domain = box.extents;
  std::swap(domain[last], domain[last - 1]);
  SmallVector<Rows> operands;
  for (auto [index, operand] : llvm::enumerate(op.getInputs())) {
    Shape axes(op.getAxesOf(index));
    for (int64_t &axis : axes)
      axis = axis < last - 1 ? axis : 2 * last - 1 - axis;
    operands.push_back(e.readAlong(operand, getOperandBox(op, index, box), axes, domain));
  }
  copyPairs(e.b, e.applyRegion(op.getBody(), operands), destination);
}

void compute(BlockEmitter &e, MapOp op, const Box &box, const Memory &destination) {
  // An op that itself computes pairs would have to be stored for that.
  if (holdsPairs(e.b, destination) && llvm::none_of(op->getOpOperands(), [&](OpOperand &use) {
        return !isa<BlockArgument>(use.get()) &&
               op.getAxesOf(use.getOperandNumber()).take_back().equals({getRank(op) - 1});
      }))
    return computePairs(e, op, box, destination);
  // Any other operand is computed as it is read. Scratch would need its padding cleared.
  if (isCopy(op) &&
      (isa<BlockArgument>(op.getOperand(0)) ||
       !op.getAxesOf(0).take_back().equals({getRank(op) - 1})) &&
      destination.stripWidth == 0 && destination.paddedColumns == destination.getColumns()) {
    Memory source =
        e.locateAlong(op.getOperand(0), getOperandBox(op, 0, box), op.getAxesOf(0), box.extents);
    if (copyTransposed(e.b, source, destination))
      return;
  }
  copyRows(e.b, read(e, op, box), destination, isSlow(op));
}

void compute(BlockEmitter &e, ConcatOp op, const Box &box, const Memory &destination) {
  int64_t axis = resolveAxis(op.getAxis(), getRank(op));
  int64_t start = 0;
  for (auto [index, part] : llvm::enumerate(op.getInputs())) {
    int64_t count = getShape(part)[axis];
    e.store(part, getOperandBox(op, index, box), destination.slice(axis, start, count));
    start += count;
  }
}

void compute(BlockEmitter &e, MapReduceOp op, const Box &box, const Memory &destination) {
  Shape domain(op.getDomain());
  const auto *kept = box.extents.begin();
  for (auto [axis, extent] : llvm::enumerate(domain))
    if (!llvm::is_contained(op.getReduced(), int64_t(axis)))
      extent = *kept++;
  emitReduction(e.b, op, readRegion(e, op, box, domain), domain, destination);
}

bool canComputeInto(BlockEmitter &, ConcatOp, const Memory &destination) {
  return destination.stripWidth == 0;
}

Rows read(BlockEmitter &e, ReshapeOp op, const Box &box) {
  Box from = getOperandBox(op, 0, box);
  return [rows = e.read(op.getInput(), from), from, box](const Indices &indices) {
    Index flat;
    for (auto [index, extent] : llvm::zip(indices, box.extents))
      flat = flat * extent + index;
    return rows(Builder::split(flat, ArrayRef(from.extents).drop_back()));
  };
}

StringRef findObstacle(ReshapeOp op) {
  return getShape(op.getInput()).take_back() == getShape(op).take_back()
             ? ""
             : "cannot change the last axis inside a kernel";
}

Rows read(BlockEmitter &e, GatherOp op, const Box &box) {
  if (op.isView())
    return readRows(e.b, e.locate(op, box));
  return readGathered(e.b, op, e.locate(op.getInput(), getOperandBox(op, 0, box)),
                      box.origin[op.getAxis()]);
}

Memory view(BlockEmitter &e, GatherOp op, const Box &box) {
  auto axis = int64_t(op.getAxis());
  IndexRun run = op.getRuns().get().front();
  Memory memory = e.locate(op.getInput(), getOperandBox(op, 0, box));
  return memory.slice(axis, box.origin[axis] * run.step + run.start, box.extents[axis], run.step);
}

Memory view(BlockEmitter &e, UnfoldOp op, const Box &box) {
  Memory memory = e.locate(op.getInput(), getOperandBox(op, 0, box));
  Memory windows{memory.base, box.extents, memory.strides, box.extents.back()};
  for (auto [i, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations())) {
    int64_t &step = windows.strides[op.getBatchRank() + i];
    int64_t windowStep = step * stride;
    step *= dilation;
    windows.base = windows.base + box.origin[windows.strides.size()] * windowStep;
    windows.strides.push_back(windowStep);
  }
  return windows;
}

void compute(BlockEmitter &e, AttendOp op, const Box &box, const Memory &destination) {
  emitAttend(e, op, box, destination);
}

void compute(BlockEmitter &e, InterpolateOp op, const Box &box, const Memory &destination) {
  emitInterpolation(e.b, op, e.locate(op.getInput(), getOperandBox(op, 0, box)), box.origin.back(),
                    destination);
}

bool canComputeInto(BlockEmitter &, InterpolateOp, const Memory &destination) {
  return destination.stripWidth == 0;
}

Rows read(BlockEmitter &e, WignerOp op, const Box &box) {
  Box from = getOperandBox(op, 0, box);
  RingReader source = op.getRows() && !op.getAdjoint()
                          ? e.readByRing(op.getInput(), from)
                          : splitIntoRings(e.read(op.getInput(), from));
  return emitWigner(e.b, op, source, box.origin, box.extents);
}

Rows read(BlockEmitter &e, ColumnFftOp op, const Box &box) {
  return emitColumnFft(e.b, op, box.extents,
                       e.readByRing(op.getInput(), getOperandBox(op, 0, box)));
}

void compute(BlockEmitter &e, FftOp op, const Box &box, const Memory &destination) {
  e.computeFft(op, box, destination);
}

bool canComputeInto(BlockEmitter &, FftOp op, const Memory &destination) {
  return op.getAdjoint() || destination.isScratch || destination.stripWidth != 0;
}

template <typename Op>
concept WritesStrips = llvm::is_one_of<Op, ContractOp, BandedOp>::value;

void compute(BlockEmitter &e, WritesStrips auto op, const Box &box, const Memory &destination) {
  e.computeStrips(op, box, destination);
}

/// Whole strips need padding. These ops also visit many rows at once, which suits scratch but would
/// defeat the prefetcher on a caller's tensor.
bool canComputeInto(BlockEmitter &e, WritesStrips auto op, const Memory &destination) {
  return destination.isScratch &&
         (destination.stripWidth != 0 || destination.paddedColumns % e.getStripWidth(op) == 0);
}

StringRef findObstacle(ContractOp op) {
  return op.hasKernelLayout() ? "" : "has no axis to vectorise; run --sphere-assign-layouts first";
}

void compute(BlockEmitter &e, ComplexContractOp op, const Box &box, const Memory &destination) {
  Memory lhs = e.locate(op.getLhs(), getOperandBox(op, 0, box));
  emitComplexContraction(e.b, op, lhs, e.locate(op.getRhs(), getOperandBox(op, 1, box)),
                         destination, box.origin);
}

StringRef findObstacle(ComplexContractOp op) {
  ProductLabels roles(op);
  return (op.mixesColumns() || (op.sumsColumns() && !roles.columns.empty())) &&
                 !roles.rows.empty() && !roles.depth.empty()
             ? ""
             : "has no axis to vectorise; run --sphere-assign-layouts first";
}

template <typename Op>
concept Reads = requires(BlockEmitter e, Op op, Box box) { read(e, op, box); };
template <typename Op>
concept Computes = requires(BlockEmitter e, Op op, Box box, Memory to) { compute(e, op, box, to); };
template <typename Op>
concept Views = requires(BlockEmitter e, Op op, Box box) { view(e, op, box); };

// For the ops that have no overload of their own.
bool canComputeInto(BlockEmitter &, Operation *, const Memory &) { return true; }
StringRef findObstacle(Operation *) { return ""; }

template <typename Op>
  requires Reads<Op> || Computes<Op> || Views<Op>
struct BlockModel : BlockSource::ExternalModel<BlockModel<Op>, Op> {
  Rows read(Operation *op, BlockEmitter &e, const Box &box) const {
    if constexpr (Reads<Op>)
      return cpu::read(e, cast<Op>(op), box);
    return readRows(e.b, e.locate(op->getResult(0), box));
  }

  Memory locate(Operation *op, BlockEmitter &e, const Box &box) const {
    if constexpr (Views<Op>)
      if (isView(op))
        return view(e, cast<Op>(op), box);
    Value result = op->getResult(0);
    Memory memory =
        Memory::allocateRows(e.b, getElementType(result), box.extents, e.getStripWidth(result));
    store(op, e, box, memory);
    return memory;
  }

  void store(Operation *op, BlockEmitter &e, const Box &box, const Memory &destination) const {
    if constexpr (Computes<Op>)
      if (auto typed = cast<Op>(op); canComputeInto(e, typed, destination))
        return compute(e, typed, box, destination);
    copyRows(e.b, read(op, e, box), destination);
  }

  StringRef findObstacle(Operation *op) const { return cpu::findObstacle(cast<Op>(op)); }
};

} // namespace

void registerBlockSources(DialectRegistry &registry) { attachModels<BlockModel>(registry); }

} // namespace sphere::cpu
