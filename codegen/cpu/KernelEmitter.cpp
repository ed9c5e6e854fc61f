// The loop of a kernel over its work items, each of which is one tile of the result.

#include "codegen/cpu/KernelEmitter.h"

#include "codegen/cpu/BlockEmitter.h"
#include "codegen/cpu/primitives/OuterSum.h"
#include "dialect/analysis/Tiling.h"
#include "passes/schedule/cpu/StripLayout.h"
#include "passes/schedule/cpu/TileSizes.h"
#include "passes/schedule/cpu/UnreadOrders.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

class KernelEmitter {
public:
  KernelEmitter(Builder &b, KernelOp kernel)
      : b(b), kernel(kernel), hasWigner(holdsWigner(kernel)), blocks(b, kernel, position) {}

  /// Items run along the streamed axis first. Where a tile does not divide its axis, the last one
  /// moves back and computes some elements again, to the same bits.
  int64_t emit(ArrayRef<int64_t> tile) {
    Shape shape = getShapeWithColumns(kernel);
    Shape counts;
    for (auto [extent, size] : llvm::zip(shape, tile))
      counts.push_back(divideUp(extent, size));
    std::optional<uint64_t> streamed = kernel.getStreamed();
    int64_t rings = streamed ? std::exchange(counts[*streamed], 1) : 1;
    std::optional<UnreadOrders> unread = UnreadOrders::find(kernel);
    b.loop(b.getFirstItem(), b.getEndItem(), [&](Index item) {
      Index progress = item - b.getFirstItem();
      position = {item % rings, item / rings,
                  b.compare(arith::CmpIPredicate::slt, progress, b.getIsFirstCall())};
      Box box{findTile(counts), Shape(tile)};
      Index firstColumn = box.origin.back() * tile.back();
      moveToTile(box, shape);
      if (streamed)
        box.origin[*streamed] = position.ring;
      auto compute = [&] { blocks.store(kernel.getRoot()->getResult(0), box, locateResult(box)); };
      if (!unread)
        return compute();
      Index endDegree = box.origin.end()[unread->degreeAxis] + tile.end()[unread->degreeAxis];
      b.when(b.compare(arith::CmpIPredicate::slt, firstColumn + unread->firstOrder, endDegree),
             compute);
    });
    return product(counts) * rings;
  }

  /// An item is one part of the sum for one tile of the result. Its steps run along the rings
  /// first.
  int64_t emitOuterSum(OuterSumOp op, ArrayRef<int64_t> tile) {
    Shape domain = getFactorExtents(op);
    int64_t rank = getRank(op);
    Shape counts;
    for (auto [extent, size] : llvm::zip(domain, tile))
      counts.push_back(divideUp(extent, size));
    int64_t parts = std::exchange(counts.front(), 1);
    int64_t steps = product(ArrayRef(counts).drop_front(rank));
    std::optional<uint64_t> streamed = kernel.getStreamed();
    int64_t rings = streamed ? std::exchange(counts[*streamed], 1) : 1;
    auto findBox = [&](Index flat) {
      Box box{Builder::split(flat, counts), Shape(tile)};
      moveToTile(box, domain);
      return box;
    };
    b.loop(b.getFirstItem(), b.getEndItem(), [&](Index item) {
      Index part = item % parts;
      Index first = part * steps / parts;
      OuterSumTile sums(b, op, tile);
      b.loop(first, (part + 1) * steps / parts, [&](Index step) {
        Index flat = item / parts * steps + step;
        position = {flat % rings, flat / rings, b.compare(arith::CmpIPredicate::eq, step, first)};
        Box box = findBox(position.tile);
        if (streamed)
          box.origin[*streamed] = position.ring;
        addStep(op, box, domain, sums);
      });
      Box box = findBox(item / parts * (steps / rings));
      box.origin.front() = part;
      box.origin.truncate(rank);
      box.extents.truncate(rank);
      sums.write(locateResult(box));
    });
    return parts * product(ArrayRef(counts).take_front(rank));
  }

private:
  /// From the numbers of a tile to its origin.
  void moveToTile(Box &box, ArrayRef<int64_t> shape) {
    for (auto [origin, size, extent] : llvm::zip(box.origin, box.extents, shape))
      origin = extent % size == 0 ? origin * size : b.minimum(origin * size, extent - size);
  }

  void addStep(OuterSumOp op, const Box &box, ArrayRef<int64_t> domain, OuterSumTile &sums) {
    int64_t width = b.getLanes();
    for (Value operand : op->getOperands())
      if (isa_and_present<ContractOp, BandedOp>(getInlinedOp(operand)))
        width = std::max(width, blocks.getStripWidth(operand));
    for (auto [index, operand] : llvm::enumerate(op->getOperands()))
      blocks.store(operand, getOperandBox(op, index, box), sums.allocatePanel(index, width));
    // What the last tile shares with the one before must count once.
    for (int64_t label = getRank(op); label < std::ssize(domain); ++label) {
      int64_t size = box.extents[label];
      if (domain[label] % size != 0)
        b.when(b.compare(arith::CmpIPredicate::eq, box.origin[label], domain[label] - size),
               [&] { sums.skip(label, size - domain[label] % size); });
    }
    sums.addProducts();
  }

  /// Tiles of the same orders read the same part of a transform's table, so they follow each other.
  Indices findTile(Shape counts) {
    if (product(counts) == 1)
      return Indices(counts.size());
    if (hasWigner)
      std::ranges::reverse(counts);
    Indices indices = Builder::split(position.tile, counts);
    if (hasWigner)
      std::ranges::reverse(indices);
    return indices;
  }

  /// A piece of an `assemble` is written to its place in the whole.
  Memory locateResult(Box box) {
    auto whole =
        dyn_cast_or_null<AssembleOp>(kernel->hasOneUse() ? *kernel->user_begin() : nullptr);
    if (!whole)
      return blocks.locateBuffer(kernel, kernel.getNumOperands(), box);
    Index &origin = box.origin[whole.getAxis()];
    for (Value piece : whole.getPieces().take_front(kernel->use_begin()->getOperandNumber()))
      origin = origin + getShape(piece)[whole.getAxis()];
    return blocks.locateBuffer(whole, kernel.getNumOperands(), box);
  }

  Builder &b;
  KernelOp kernel;
  bool hasWigner;
  StreamPosition position;
  BlockEmitter blocks;
};

} // namespace

LogicalResult verifyEmittable(KernelOp kernel) {
  for (Operation *op : listPrimitives(kernel)) {
    auto contraction = dyn_cast<ContractOp>(op);
    if (isa<DftOp>(op))
      return op->emitOpError("runs only on the target cuda");
    if (contraction && !contraction.hasKernelLayout())
      return op->emitOpError("has no axis to vectorise; run --sphere-assign-layouts first");
    if (llvm::any_of(op->getOperands(), [](Value operand) { return countElements(operand) == 0; }))
      return op->emitOpError("cannot be generated for an empty operand");
    if (isa<ReshapeOp>(op) &&
        getShape(op->getOperand(0)).take_back() != getShape(op->getResult(0)).take_back())
      return op->emitOpError("cannot change the last axis inside a kernel");
  }
  return success();
}

EmittedKernel emitKernel(KernelOp kernel, const Target &target) {
  MLIRContext *context = kernel.getContext();
  context->loadDialect<LLVM::LLVMDialect, scf::SCFDialect, vector::VectorDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  Builder b(*module, target, chooseLanes(kernel, target), kernel.getNumOperands() + 1);
  auto sum = dyn_cast<OuterSumOp>(kernel.getRoot());
  Shape tile = sum ? chooseOuterSumTile(kernel, b.getLanes()) : chooseTileSizes(kernel, target);
  KernelEmitter emitter(b, kernel);
  int64_t itemCount =
      sum ? emitter.emitOuterSum(sum, tile) : emitter.emit(tile.empty() ? Shape{1} : tile);
  std::optional<UnreadOrders> unread = UnreadOrders::find(kernel);
  return {std::move(module),
          b.getTables(),
          tile,
          itemCount,
          b.getScratchBytes(),
          unread ? unread->getShareRead(getShape(kernel), tile) : 1};
}

} // namespace sphere::cpu
