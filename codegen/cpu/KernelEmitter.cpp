// The loop of a kernel over its work items, each of which is one tile of the result.

#include "codegen/cpu/Generate.h"

#include "codegen/cpu/BlockEmitter.h"
#include "codegen/cpu/builder/VectorMath.h"
#include "codegen/cpu/products/OuterSum.h"
#include "codegen/cpu/transforms/RingFft.h"
#include "codegen/plan/TriangleSteps.h"
#include "dialect/analysis/Kernels.h"
#include "dialect/analysis/Tiling.h"
#include "passes/schedule/cpu/ProductUnits.h"
#include "passes/schedule/cpu/StripLayout.h"
#include "passes/schedule/cpu/UnreadOrders.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"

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
    Shape shape = getShapeWithColumns(kernel.getRootResult());
    Shape counts;
    for (auto [extent, size] : llvm::zip(shape, tile))
      counts.push_back(divideUp(extent, size));
    std::optional<uint64_t> streamed = kernel.getStreamed();
    int64_t rings = streamed ? std::exchange(counts[*streamed], 1) : 1;
    std::optional<UnreadOrders> unread = UnreadOrders::of(kernel.getScheduleAttr());
    auto computeTile = [&](const Indices &numbers) {
      Box box{numbers, Shape(tile)};
      Index firstColumn = box.origin.back() * tile.back();
      moveToTile(box, shape);
      if (streamed)
        box.origin[*streamed] = position.ring;
      auto compute = [&] { storeResults(box); };
      if (!unread)
        return compute();
      Index endDegree = box.origin.end()[unread->degreeAxis] + tile.end()[unread->degreeAxis];
      b.when(b.compare(arith::CmpIPredicate::slt, firstColumn + unread->firstOrder, endDegree),
             compute);
    };
    std::optional<int64_t> joined = findOverlappingOrders(shape, tile);
    if (joined)
      --counts[*joined];
    b.loop(b.getFirstItem(), b.getEndItem(), [&](Index item) {
      Index progress = item - b.getFirstItem();
      position = {item % rings, item / rings,
                  b.compare(arith::CmpIPredicate::slt, progress, b.getIsFirstCall())};
      Indices numbers = findTile(counts);
      if (!joined)
        return computeTile(numbers);
      Index first = numbers[*joined];
      Value isLast = b.compare(arith::CmpIPredicate::eq, first, counts[*joined] - 1);
      b.loop(first, first + b.choose(isLast, 2, 1), [&](Index number) {
        numbers[*joined] = number;
        computeTile(numbers);
      });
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

  int64_t emitRings(RingFftOp op) {
    auto getWhole = [](Value value) {
      return Box{Indices(getRank(value)), Shape(getShape(value))};
    };
    Memory source = blocks.locate(op.getInput(), getWhole(op.getInput()));
    Memory destination = locateResult(getWhole(op));
    return op.getAdjoint() ? emitRingFft(b, op, destination, source)
                           : emitRingFft(b, op, source, destination);
  }

private:
  /// How a `wigner` rounds an order depends on the others in its vector. So the two tiles of orders
  /// that overlap are one work item, and it is always the later one whose bits stay.
  std::optional<int64_t> findOverlappingOrders(ArrayRef<int64_t> shape, ArrayRef<int64_t> tile) {
    // In strips, each of them has memory of its own.
    if (kernel.getNumResults() == 1 && kernel.getScheduleAttr().isInStrips(kernel.getNumOperands()))
      return std::nullopt;
    for (WignerOp op : kernel.getOps<WignerOp>())
      if (int64_t axis = tiling.follows[op].back();
          axis != Tiling::kWhole && shape[axis] % tile[axis] != 0)
        return axis;
    return std::nullopt;
  }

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
    for (auto [origin, offset] : llvm::zip(box.origin, getWrittenOrigin(kernel)))
      origin = origin + offset;
    return blocks.locateBuffer(getWritten(kernel)->getResults().back(),
                               kernel.getNumOperands() + kernel.getNumResults() - 1, box);
  }

  /// The block of a value inside the kernel that goes with a tile of the root.
  Box followTile(Value value, const Box &tile) {
    Shape shape = getShapeWithColumns(value);
    Box box{Indices(shape.size()), shape};
    for (auto [axis, rootAxis] : llvm::enumerate(tiling.follows[value])) {
      if (rootAxis == Tiling::kWhole)
        continue;
      int64_t scale = shape[axis] / getShape(kernel.getRootResult())[rootAxis];
      box.origin[axis] = tile.origin[rootAxis] * scale;
      box.extents[axis] = tile.extents[rootAxis] * scale;
    }
    return box;
  }

  /// Further results wait in scratch until the root is stored, so that all are computed before any
  /// of them replaces an operand.
  void storeResults(const Box &tile) {
    OperandRange further = kernel.getYielded().drop_back();
    for (Value value : further)
      blocks.locate(value, followTile(value, tile));
    blocks.store(kernel.getYielded().back(), tile, locateResult(tile));
    for (auto [index, value] : llvm::enumerate(further)) {
      Box box = followTile(value, tile);
      copyRows(b, readRows(b, blocks.locate(value, box)),
               blocks.locateBuffer(value, kernel.getNumOperands() + int64_t(index), box));
    }
  }

  Builder &b;
  KernelOp kernel;
  Tiling tiling = *findTiling(listPrimitives(kernel));
  bool hasWigner;
  StreamPosition position;
  BlockEmitter blocks;
};

} // namespace

void registerEmitter(DialectRegistry &registry) {
  registry.insert<LLVM::LLVMDialect, scf::SCFDialect, vector::VectorDialect>();
  registerBlockSources(registry);
}

FailureOr<GeneratedStep> generate(KernelOp kernel, TargetAttr target) {
  if (std::optional<runtime::TriangleCall> call = findTriangleCall(kernel))
    return GeneratedStep{.step = {.call = *call}};
  auto sum = dyn_cast<OuterSumOp>(kernel.getRoot());
  auto rings = dyn_cast<RingFftOp>(kernel.getRoot());
  for (Operation *op : listPrimitives(kernel)) {
    if (getTraits(op).hasOwnItems && listPrimitives(kernel).size() > 1)
      return op->emitOpError("must be the only op of its kernel on the target cpu");
    // These two have the loop of the kernel itself, and make no block.
    if (op == sum || op == rings)
      continue;
    auto source = dyn_cast<BlockSource>(op);
    if (StringRef obstacle = source ? source.findObstacle() : "runs only on the target cuda";
        !obstacle.empty())
      return op->emitOpError(obstacle);
  }

  KernelScheduleAttr schedule = kernel.getScheduleAttr();
  ArrayRef<int64_t> tile = schedule.getTileSizes();
  GeneratedStep generated{.kernel = {ModuleOp::create(UnknownLoc::get(kernel.getContext()))},
                          .tiling = rings ? "" : " in tiles of " + formatShape(tile)};
  Builder b(*generated.kernel.module, target, schedule.getLanes(),
            kernel.getNumOperands() + kernel.getNumResults());
  KernelEmitter emitter(b, kernel);
  generated.step.itemCount = rings ? emitter.emitRings(rings)
                             : sum ? emitter.emitOuterSum(sum, tile)
                                   : emitter.emit(tile.empty() ? Shape{1} : Shape(tile));
  generated.step.scratchBytes = b.getScratchBytes();
  generated.tables = b.getTables();
  llvm::raw_string_ostream stream(generated.kernel.text);
  generated.kernel.module->print(stream, OpPrintingFlags().assumeVerified());

  if (std::optional<UnreadOrders> unread = UnreadOrders::of(schedule))
    generated.share = unread->getShareRead(getShape(kernel.getRootResult()), tile);
  if (generated.share < 1)
    generated.step.notes.emplace_back("skips the orders above each degree");
  for (Operation *op : listPrimitives(kernel))
    if (std::string unit = describeUnit(op, target, schedule.getLanes()); !unit.empty())
      generated.step.notes.push_back(cast<Primitive>(op).summarise() + ": " + unit);
  SetVector<StringRef> slowOps;
  kernel.walk([&](Operation *scalar) {
    if (isComputedPerElement(scalar))
      slowOps.insert(scalar->getName().getStringRef());
  });
  if (!slowOps.empty())
    generated.step.notes.push_back("not vectorised, one library call an element: " +
                                   llvm::join(slowOps, ", "));
  return generated;
}

} // namespace sphere::cpu
