#include "codegen/cpu/BlockEmitter.h"

#include "codegen/cpu/builder/VectorMath.h"
#include "dialect/analysis/Kernels.h"
#include "passes/schedule/cpu/ProductUnits.h"
#include "passes/schedule/cpu/StripLayout.h"

using namespace mlir;

#include "codegen/BlockSource.cpp.inc"

namespace sphere::cpu {

Shape getShapeWithColumns(Value value) {
  return getRank(value) ? Shape(getShape(value)) : Shape{1};
}

Box getOperandBox(Operation *op, unsigned operand, const Box &result) {
  IndexRule rule = cast<Primitive>(op).getIndexRule();
  Shape shape = getShapeWithColumns(op->getOperand(operand));
  Box box{Indices(shape.size()), shape};
  ArrayRef<int64_t> resultShape = getShape(op->getResult(0));
  for (auto [axis, factor] : llvm::enumerate(rule.operands[operand])) {
    if (getTraits(op).accumulates) {
      box.origin[axis] = result.origin[factor];
      box.extents[axis] = result.extents[factor];
    } else if (rule.factors[factor] == FactorKind::Parallel ||
               (rule.factors[factor] == FactorKind::Window && rule.isInStep(operand))) {
      int64_t scale = shape[axis] / resultShape[factor];
      box.origin[axis] = result.origin[factor] * scale;
      box.extents[axis] = result.extents[factor] * scale;
    }
  }
  return box;
}

Operation *getInlinedOp(Value value) { return value.hasOneUse() ? value.getDefiningOp() : nullptr; }

bool isSlow(MapOp op) {
  return llvm::any_of(llvm::make_pointer_range(op.getBody().front()), isLongChain);
}

BlockEmitter::BlockEmitter(Builder &b, KernelOp kernel, const StreamPosition &position)
    : b(b), kernel(kernel), position(position), hasWigner(holdsWigner(kernel)),
      hasPackedProduct(llvm::any_of(listPrimitives(kernel), [&](Operation *op) {
        return choosePackedUnit(op, b.getTarget(), b.getLanes()).has_value();
      })) {}

/// A tile of a wide product takes a short run from each of many channels. The processor does not
/// fetch those ahead by itself.
static int64_t findLaterRow(const Memory &block, Value tensor) {
  constexpr int64_t kLargestCachedBytes = 2 << 20;
  constexpr int64_t kBytesAhead = 4 << 10;
  int64_t run = 1;
  for (auto [extent, stride] : llvm::reverse(llvm::zip(block.extents, block.strides))) {
    int64_t bytes = run * getElementBytes(block.base.element);
    if (extent > 1 && stride != run)
      return countBytes(tensor) > kLargestCachedBytes && bytes <= 2 * kBytesAhead
                 ? divideUp(kBytesAhead, bytes) * stride
                 : 0;
    run *= extent;
  }
  return 0;
}

Memory BlockEmitter::locateBuffer(Value value, int64_t buffer, const Box &box) {
  Pointer base = b.getBuffer(buffer, getElementType(value));
  if (kernel.getScheduleAttr().isInStrips(buffer))
    return locateStrips(value, base, buffer < kernel.getNumOperands(), box);
  Memory memory = Memory::dense(base, getShapeWithColumns(value));
  for (int64_t axis = 0; axis < std::ssize(box.extents); ++axis)
    memory = memory.slice(axis, box.origin[axis], box.extents[axis]);
  if (hasPackedProduct)
    memory.laterRow = findLaterRow(memory, value);
  int64_t orders = getRank(value) - (holdsPairs(b, memory) ? 2 : 1);
  memory.isScattered = hasWigner && orders >= 1 && box.extents[orders] < getShape(value)[orders] &&
                       box.extents[orders] <= 16 * b.getLanes();
  return memory;
}

Memory BlockEmitter::locateStrips(Value value, Pointer base, bool isOperand, const Box &box) {
  // A larger tensor leaves the cache before it is read, so its old contents need not be fetched.
  constexpr int64_t kLargestCachedBytes = 24 << 20;
  int64_t lanes = b.getLanes();
  // The two planes of a ring are written together, and must fill whole cache lines.
  base.isStreamed = !isOperand && countBytes(value) > kLargestCachedBytes &&
                    2 * lanes * getElementBytes(base.element) >= 64 &&
                    !b.getTarget().getSlowFarCache();
  Memory memory = Memory::inStrips(base, getShape(value), lanes, box.origin, box.extents);
  memory.isScattered = hasWigner;
  return memory;
}

Memory BlockEmitter::locate(Value value, const Box &box) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return locateBuffer(value, argument.getArgNumber(), box);
  if (auto known = located.find(value); known != located.end())
    return known->second;
  auto op = value.getDefiningOp<BlockSource>();
  Memory memory = op.locate(*this, box);
  return isView(op) ? memory : located[value] = memory;
}

Rows BlockEmitter::read(Value value, const Box &box) {
  Operation *op = getInlinedOp(value);
  return op ? cast<BlockSource>(op).read(*this, box) : readRows(b, locate(value, box));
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

void BlockEmitter::store(Value value, const Box &box, const Memory &destination) {
  if (Operation *op = getInlinedOp(value))
    cast<BlockSource>(op).store(*this, box, destination);
  else
    copyRows(b, read(value, box), destination);
}

} // namespace sphere::cpu
