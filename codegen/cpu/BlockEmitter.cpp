#include "codegen/cpu/BlockEmitter.h"

#include "codegen/cpu/builder/Transpose.h"
#include "codegen/cpu/builder/VectorMath.h"
#include "codegen/cpu/primitives/Gather.h"
#include "codegen/cpu/primitives/Reduce.h"
#include "codegen/cpu/transforms/Wigner.h"
#include "dialect/analysis/Tiling.h"
#include "passes/schedule/cpu/StripLayout.h"
#include "passes/schedule/cpu/TileSizes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

bool isCopy(MapOp op) {
  Block &body = op.getBody().front();
  return op.getNumOperands() == 1 && body.back().getOperand(0) == body.getArgument(0);
}

} // namespace

Shape getShapeWithColumns(Value value) {
  return getRank(value) ? Shape(getShape(value)) : Shape{1};
}

Box getOperandBox(Operation *op, unsigned operand, const Box &result) {
  IndexRule rule = cast<Primitive>(op).getIndexRule();
  Shape shape = getShapeWithColumns(op->getOperand(operand));
  Box box{Indices(shape.size()), shape};
  ArrayRef<int64_t> resultShape = getShape(op->getResult(0));
  for (auto [axis, factor] : llvm::enumerate(rule.operands[operand])) {
    if (isa<OuterSumOp>(op)) {
      box.origin[axis] = result.origin[factor];
      box.extents[axis] = result.extents[factor];
    } else if (rule.factors[factor] == FactorKind::Parallel) {
      int64_t scale = shape[axis] / resultShape[factor];
      box.origin[axis] = result.origin[factor] * scale;
      box.extents[axis] = result.extents[factor] * scale;
    }
  }
  return box;
}

Operation *getInlinedOp(Value value) { return value.hasOneUse() ? value.getDefiningOp() : nullptr; }

bool isSlow(MapOp op) {
  return llvm::any_of(op.getBody().front(), llvm::IsaPred<math::ExpOp, math::TanhOp, math::ErfOp>);
}

BlockEmitter::BlockEmitter(Builder &b, KernelOp kernel, const StreamPosition &position)
    : b(b), kernel(kernel), position(position), hasWigner(holdsWigner(kernel)) {}

Memory BlockEmitter::locateBuffer(Value value, int64_t buffer, const Box &box) {
  Pointer base = b.getBuffer(buffer, getElementType(value));
  if (isStoredInStrips(buffer < kernel.getNumOperands() ? kernel.getOperand(buffer) : value,
                       b.getTarget()))
    return Memory::inStrips(base, getShape(value), b.getLanes(), box.origin, box.extents);
  Memory memory = Memory::dense(base, getShapeWithColumns(value));
  for (int64_t axis = 0; axis < std::ssize(box.extents); ++axis)
    memory = memory.slice(axis, box.origin[axis], box.extents[axis]);
  int64_t orders = getRank(value) - (holdsPairs(b, memory) ? 2 : 1);
  memory.isScattered = hasWigner && orders >= 1 && box.extents[orders] < getShape(value)[orders] &&
                       box.extents[orders] <= 16 * b.getLanes();
  return memory;
}

Memory BlockEmitter::locateView(Operation *op, const Box &box) {
  Memory memory = locate(op->getOperand(0), getOperandBox(op, 0, box));
  if (auto gather = dyn_cast<GatherOp>(op)) {
    auto axis = int64_t(gather.getAxis());
    IndexRun run = gather.getRuns().get().front();
    return memory.slice(axis, box.origin[axis] * run.step + run.start, box.extents[axis], run.step);
  }
  auto unfold = cast<UnfoldOp>(op);
  Memory windows{memory.base, box.extents, memory.strides, box.extents.back()};
  for (auto [i, stride, dilation] : llvm::enumerate(unfold.getStrides(), unfold.getDilations())) {
    int64_t &step = windows.strides[unfold.getBatchRank() + i];
    int64_t windowStep = step * stride;
    step *= dilation;
    windows.base = windows.base + box.origin[windows.strides.size()] * windowStep;
    windows.strides.push_back(windowStep);
  }
  return windows;
}

Memory BlockEmitter::locate(Value value, const Box &box) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return locateBuffer(value, argument.getArgNumber(), box);
  if (auto known = located.find(value); known != located.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  if (isView(op))
    return locateView(op, box);
  Memory memory = Memory::allocateRows(b, getElementType(value), box.extents, getStripWidth(value));
  compute(op, box, memory);
  return located[value] = memory;
}

Rows BlockEmitter::read(Value value, const Box &box) {
  Operation *op = getInlinedOp(value);
  return op ? readOp(op, box) : readRows(b, locate(value, box));
}

Rows BlockEmitter::readOp(Operation *op, const Box &box) {
  if (auto map = dyn_cast<MapOp>(op))
    return readRegion(map, box, box.extents);
  if (auto wigner = dyn_cast<WignerOp>(op))
    return emitWigner(b, wigner, read(wigner.getInput(), getOperandBox(op, 0, box)), box.origin,
                      box.extents);
  if (auto fft = dyn_cast<ColumnFftOp>(op))
    return emitColumnFft(b, fft, box.extents,
                         readByRing(fft.getInput(), getOperandBox(op, 0, box)));
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return readReshaped(reshape, box);
  if (auto gather = dyn_cast<GatherOp>(op); gather && !isView(op))
    return readGathered(b, gather, locate(gather.getInput(), getOperandBox(op, 0, box)),
                        box.origin[gather.getAxis()]);
  return readRows(b, locate(op->getResult(0), box));
}

/// `domain` are the extents of the block that the region is evaluated on.
template <typename Op>
Rows BlockEmitter::readRegion(Op op, const Box &box, ArrayRef<int64_t> domain) {
  SmallVector<Rows> operands;
  for (auto [index, operand] : llvm::enumerate(op.getInputs()))
    operands.push_back(
        readAlong(operand, getOperandBox(op, index, box), op.getAxesOf(index), domain));
  return applyRegion(op.getBody(), operands);
}

Rows BlockEmitter::applyRegion(Region &region, const SmallVector<Rows> &operands) {
  return [this, operands, &region](const Indices &indices) -> Row {
    auto rows =
        llvm::map_to_vector(operands, [&](const Rows &operand) { return operand(indices); });
    return [this, rows, &region](Lanes lanes) {
      return emitScalarRegion(
          b, region, llvm::map_to_vector(rows, [&](const Row &row) { return row(lanes); }));
    };
  };
}

/// Reads a value whose axes run along `axes` of `domain`.
Rows BlockEmitter::readAlong(Value value, const Box &box, ArrayRef<int64_t> axes,
                             ArrayRef<int64_t> domain) {
  int64_t last = std::ssize(domain) - 1;
  if (llvm::count(axes, last) == 1 && axes.back() == last) {
    return [rows = read(value, box), rowAxes = Shape(axes.drop_back())](const Indices &indices) {
      return rows(llvm::map_to_vector(rowAxes, [&](int64_t axis) { return indices[axis]; }));
    };
  }
  return readRows(b, locateAlong(value, box, axes, domain));
}

Memory BlockEmitter::locateAlong(Value value, const Box &box, ArrayRef<int64_t> axes,
                                 ArrayRef<int64_t> domain) {
  Memory memory = locate(value, box);
  Memory view{memory.base, Shape(domain), Shape(domain.size(), 0), domain.back()};
  for (auto [axis, stride] : llvm::zip(axes, memory.strides))
    view.strides[axis] += stride;
  view.isScattered = memory.isScattered && view.strides.size() > 2 && view.strides.back() == 2;
  return view;
}

Rows BlockEmitter::readReshaped(ReshapeOp op, const Box &box) {
  Box from = getOperandBox(op, 0, box);
  return [rows = read(op.getInput(), from), from, box](const Indices &indices) {
    Index flat;
    for (auto [index, extent] : llvm::zip(indices, box.extents))
      flat = flat * extent + index;
    return rows(Builder::split(flat, ArrayRef(from.extents).drop_back()));
  };
}

void BlockEmitter::store(Value value, const Box &box, const Memory &destination) {
  Operation *op = getInlinedOp(value);
  if (op && canComputeInto(op, destination))
    compute(op, box, destination);
  else
    copyRows(b, read(value, box), destination);
}

/// Ops that write whole strips need padding. They also visit many rows at once, which suits
/// scratch but would defeat the prefetcher on a caller's tensor.
bool BlockEmitter::canComputeInto(Operation *op, const Memory &destination) {
  if (isa<ContractOp, BandedOp>(op))
    return destination.isScratch &&
           (destination.stripWidth != 0 ||
            destination.paddedColumns % getStripWidth(op->getResult(0)) == 0);
  if (auto fft = dyn_cast<FftOp>(op))
    return fft.getAdjoint() || destination.isScratch || destination.stripWidth != 0;
  return !isa<ConcatOp>(op) || destination.stripWidth == 0;
}

void BlockEmitter::compute(Operation *op, const Box &box, const Memory &destination) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<ContractOp, BandedOp>([&](Operation *) { computeStrips(op, box, destination); })
      .Case([&](FftOp fft) { computeFft(fft, box, destination); })
      .Case([&](ConcatOp concat) { computeConcat(concat, box, destination); })
      .Case([&](MapReduceOp reduction) { computeReduction(reduction, box, destination); })
      .Case([&](MapOp map) { computeMap(map, box, destination); })
      .Default([&](Operation *) { copyRows(b, readOp(op, box), destination); });
}

/// Vectors run along the pairs' number, and not within a pair.
void BlockEmitter::computePairs(MapOp op, const Box &box, const Memory &destination) {
  int64_t last = getRank(op) - 1;
  Shape domain = box.extents;
  std::swap(domain[last], domain[last - 1]);
  SmallVector<Rows> operands;
  for (auto [index, operand] : llvm::enumerate(op.getInputs())) {
    Shape axes(op.getAxesOf(index));
    for (int64_t &axis : axes)
      axis = axis < last - 1 ? axis : 2 * last - 1 - axis;
    operands.push_back(readAlong(operand, getOperandBox(op, index, box), axes, domain));
  }
  copyPairs(b, applyRegion(op.getBody(), operands), destination);
}

void BlockEmitter::computeMap(MapOp op, const Box &box, const Memory &destination) {
  // An op that itself computes pairs would have to be stored for that.
  if (holdsPairs(b, destination) && llvm::none_of(op->getOpOperands(), [&](OpOperand &use) {
        return !isa<BlockArgument>(use.get()) &&
               op.getAxesOf(use.getOperandNumber()).take_back().equals({getRank(op) - 1});
      }))
    return computePairs(op, box, destination);
  // Any other operand is computed as it is read. Scratch would need its padding cleared.
  if (isCopy(op) &&
      (isa<BlockArgument>(op.getOperand(0)) ||
       !op.getAxesOf(0).take_back().equals({getRank(op) - 1})) &&
      destination.stripWidth == 0 && destination.paddedColumns == destination.getColumns()) {
    Memory source =
        locateAlong(op.getOperand(0), getOperandBox(op, 0, box), op.getAxesOf(0), box.extents);
    if (copyTransposed(b, source, destination))
      return;
  }
  copyRows(b, readOp(op, box), destination, isSlow(op));
}

void BlockEmitter::computeConcat(ConcatOp op, const Box &box, const Memory &destination) {
  int64_t axis = resolveAxis(op.getAxis(), getRank(op));
  int64_t start = 0;
  for (auto [index, part] : llvm::enumerate(op.getInputs())) {
    int64_t count = getShape(part)[axis];
    store(part, getOperandBox(op, index, box), destination.slice(axis, start, count));
    start += count;
  }
}

void BlockEmitter::computeReduction(MapReduceOp op, const Box &box, const Memory &destination) {
  Shape domain(op.getDomain());
  const auto *kept = box.extents.begin();
  for (auto [axis, extent] : llvm::enumerate(domain))
    if (!llvm::is_contained(op.getReduced(), int64_t(axis)))
      extent = *kept++;
  emitReduction(b, op, readRegion(op, box, domain), domain, destination);
}

} // namespace sphere::cpu
