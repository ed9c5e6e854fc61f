// Generates a kernel backwards from its result. A consumer asks for a block of a value in the form
// that suits it, and the producer obliges:
//
//   read     as vectors computed on demand. Maps, gathers and reshapes never touch memory.
//   locate   as strided memory, which for an operand of the kernel is the operand itself.
//   strips   a few columns at a time. Stencils and contractions pass their results on this way,
//            which is why the K features of a DISCO convolution never leave the cache.
//   store    into memory of the consumer's choice.

#include "codegen/cpu/KernelEmitter.h"

#include "codegen/cpu/ColumnFft.h"
#include "codegen/cpu/Contract.h"
#include "codegen/cpu/Gather.h"
#include "codegen/cpu/OuterSum.h"
#include "codegen/cpu/RealFft.h"
#include "codegen/cpu/Reduce.h"
#include "codegen/cpu/Stencil.h"
#include "codegen/cpu/StripLayout.h"
#include "codegen/cpu/TileSizes.h"
#include "codegen/cpu/Transpose.h"
#include "codegen/cpu/UnreadOrders.h"
#include "codegen/cpu/VectorMath.h"
#include "codegen/cpu/Wigner.h"
#include "dialect/Tiling.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// A block of a tensor.
struct Box {
  Indices origin;
  Shape extents;
};

Shape getShapeWithColumns(Value value) {
  return getRank(value) ? Shape(getShape(value)) : Shape{1};
}

/// The block of an operand that a block of the result needs. Along a window it is all rings.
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

/// Whether a vector goes through a long chain of ops, each of which waits for the one before.
bool isSlow(MapOp op) {
  return llvm::any_of(op.getBody().front(), llvm::IsaPred<math::ExpOp, math::TanhOp, math::ErfOp>);
}

bool isCopy(MapOp op) {
  Block &body = op.getBody().front();
  return op.getNumOperands() == 1 && body.back().getOperand(0) == body.getArgument(0);
}

class KernelEmitter {
public:
  KernelEmitter(Builder &b, KernelOp kernel)
      : b(b), kernel(kernel), hasWigner(holdsWigner(kernel)) {}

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
      auto compute = [&] { store(kernel.getRoot()->getResult(0), box, locateResult(box)); };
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
        width = std::max(width, getStripWidth(operand));
    for (auto [index, operand] : llvm::enumerate(op->getOperands()))
      store(operand, getOperandBox(op, index, box), sums.allocatePanel(index, width));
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

  Memory locateBuffer(Value value, int64_t buffer, const Box &box) {
    Pointer base = b.getBuffer(buffer, getElementType(value));
    if (isStoredInStrips(buffer < kernel.getNumOperands() ? kernel.getOperand(buffer) : value,
                         b.getTarget()))
      return Memory::inStrips(base, getShape(value), b.getLanes(), box.origin, box.extents);
    Memory memory = Memory::dense(base, getShapeWithColumns(value));
    for (int64_t axis = 0; axis < std::ssize(box.extents); ++axis)
      memory = memory.slice(axis, box.origin[axis], box.extents[axis]);
    int64_t orders = getRank(value) - (holdsPairs(b, memory) ? 2 : 1);
    memory.isScattered = hasWigner && orders >= 1 &&
                         box.extents[orders] < getShape(value)[orders] &&
                         box.extents[orders] <= 16 * b.getLanes();
    return memory;
  }

  /// A piece of an `assemble` is written to its place in the whole.
  Memory locateResult(Box box) {
    auto whole =
        dyn_cast_or_null<AssembleOp>(kernel->hasOneUse() ? *kernel->user_begin() : nullptr);
    if (!whole)
      return locateBuffer(kernel, kernel.getNumOperands(), box);
    Index &origin = box.origin[whole.getAxis()];
    for (Value piece : whole.getPieces().take_front(kernel->use_begin()->getOperandNumber()))
      origin = origin + getShape(piece)[whole.getAxis()];
    return locateBuffer(whole, kernel.getNumOperands(), box);
  }

  Memory locateView(Operation *op, const Box &box) {
    Memory memory = locate(op->getOperand(0), getOperandBox(op, 0, box));
    if (auto gather = dyn_cast<GatherOp>(op)) {
      auto axis = int64_t(gather.getAxis());
      IndexRun run = gather.getRuns().get().front();
      return memory.slice(axis, box.origin[axis] * run.step + run.start, box.extents[axis],
                          run.step);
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

  /// The op that computes `value` where it is asked for. A value with several users has none: it
  /// is stored once, and they all read that.
  static Operation *getInlinedOp(Value value) {
    return value.hasOneUse() ? value.getDefiningOp() : nullptr;
  }

  /// A register tile is two vectors wide, or four narrow ones; the planes of a spectrum count.
  int64_t getStripWidth(Value value) {
    int64_t width =
        b.getLanes() * (b.getTarget().vectorRegisters / b.getTarget().vectorBytes > 1 ? 4 : 2);
    if (auto contraction = value.getDefiningOp<ContractOp>())
      return getStripWidth(contraction.getRhs());
    if (Value mapped = findMappedStrips(value))
      return getStripWidth(mapped);
    auto banded = value.getDefiningOp<BandedOp>();
    return banded && banded.getFourier() ? width / 2 : width;
  }

  Memory locate(Value value, const Box &box) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return locateBuffer(value, argument.getArgNumber(), box);
    if (auto known = located.find(value); known != located.end())
      return known->second;
    Operation *op = value.getDefiningOp();
    if (isView(op))
      return locateView(op, box);
    Memory memory =
        Memory::allocateRows(b, getElementType(value), box.extents, getStripWidth(value));
    compute(op, box, memory);
    return located[value] = memory;
  }

  Rows read(Value value, const Box &box) {
    Operation *op = getInlinedOp(value);
    return op ? readOp(op, box) : readRows(b, locate(value, box));
  }

  Rows readOp(Operation *op, const Box &box) {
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
  template <typename Op> Rows readRegion(Op op, const Box &box, ArrayRef<int64_t> domain) {
    SmallVector<Rows> operands;
    for (auto [index, operand] : llvm::enumerate(op.getInputs()))
      operands.push_back(
          readAlong(operand, getOperandBox(op, index, box), op.getAxesOf(index), domain));
    return applyRegion(op.getBody(), operands);
  }

  Rows applyRegion(Region &region, const SmallVector<Rows> &operands) {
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
  Rows readAlong(Value value, const Box &box, ArrayRef<int64_t> axes, ArrayRef<int64_t> domain) {
    int64_t last = std::ssize(domain) - 1;
    if (llvm::count(axes, last) == 1 && axes.back() == last) {
      return [rows = read(value, box), rowAxes = Shape(axes.drop_back())](const Indices &indices) {
        return rows(llvm::map_to_vector(rowAxes, [&](int64_t axis) { return indices[axis]; }));
      };
    }
    return readRows(b, locateAlong(value, box, axes, domain));
  }

  Memory locateAlong(Value value, const Box &box, ArrayRef<int64_t> axes,
                     ArrayRef<int64_t> domain) {
    Memory memory = locate(value, box);
    Memory view{memory.base, Shape(domain), Shape(domain.size(), 0), domain.back()};
    for (auto [axis, stride] : llvm::zip(axes, memory.strides))
      view.strides[axis] += stride;
    view.isScattered = memory.isScattered && view.strides.size() > 2 && view.strides.back() == 2;
    return view;
  }

  Rows readReshaped(ReshapeOp op, const Box &box) {
    Box from = getOperandBox(op, 0, box);
    return [rows = read(op.getInput(), from), from, box](const Indices &indices) {
      Index flat;
      for (auto [index, extent] : llvm::zip(indices, box.extents))
        flat = flat * extent + index;
      return rows(Builder::split(flat, ArrayRef(from.extents).drop_back()));
    };
  }

  /// The operand whose strips a map can work on, while all others are constant along the columns.
  static Value findMappedStrips(Value value) {
    auto map = dyn_cast_or_null<MapOp>(getInlinedOp(value));
    Value found;
    for (auto [index, operand] : llvm::enumerate(map ? map.getInputs() : ValueRange())) {
      if (!llvm::is_contained(map.getAxesOf(index), getRank(map) - 1))
        continue;
      if (found || !map.getAxesOf(index).equals(countUp(0, getRank(map))) ||
          !comesInStrips(operand))
        return {};
      found = operand;
    }
    return found;
  }

  static bool comesInStrips(Value value) {
    return isa_and_present<ContractOp, BandedOp>(getInlinedOp(value)) || findMappedStrips(value);
  }

  /// Of the strips that pass from op to op: their columns, and how many go together.
  struct StripShape {
    int64_t width, group;
  };

  int64_t chooseGroup(Operation *op, const Box &box) {
    Value source = findMappedStrips(op->getResult(0));
    int64_t group = 1;
    Box from = box;
    if (auto contraction = dyn_cast<ContractOp>(op)) {
      group = chooseStripGroup(contraction, getOperandBox(op, 0, box).extents);
      source = contraction.getRhs();
      from = getOperandBox(op, 1, box);
    }
    return source && comesInStrips(source)
               ? std::max(group, chooseGroup(source.getDefiningOp(), from))
               : group;
  }

  StripGroups makeStrips(Value value, const Box &box, StripShape shape) {
    if (comesInStrips(value))
      return makeStripsOfOp(value.getDefiningOp(), box, shape);
    Memory memory = Memory::allocateStrips(b, getElementType(value), box.extents, shape.width);
    store(value, box, memory);
    return [=](Index first, Index, const Memory *) {
      return memory.getStrips(first, shape.group, shape.width);
    };
  }

  Memory allocateGroup(Operation *op, Shape extents, StripShape shape) {
    extents.back() = shape.group * shape.width;
    return Memory::allocateStrips(b, getElementType(op->getResult(0)), extents, shape.width);
  }

  StripGroups makeStripsOfOp(Operation *op, const Box &box, StripShape shape) {
    if (auto banded = dyn_cast<BandedOp>(op))
      return makeStencilStrips(banded, box, shape);
    if (auto map = dyn_cast<MapOp>(op))
      return makeMappedStrips(map, box, shape);
    auto contraction = cast<ContractOp>(op);
    Memory lhs = locate(contraction.getLhs(), getOperandBox(op, 0, box));
    StripGroups rhs = makeStrips(contraction.getRhs(), getOperandBox(op, 1, box), shape);
    return [=, this](Index first, Index count, const Memory *destination) {
      Memory result = destination ? *destination : allocateGroup(op, box.extents, shape);
      emitContraction(b, contraction, lhs, rhs(first, count, nullptr), result, count, shape.width);
      return result;
    };
  }

  StripGroups makeStencilStrips(BandedOp op, const Box &box, StripShape shape) {
    Box from = getOperandBox(op, 0, box);
    from.extents.end()[-op.getFieldRank()] = 1;
    auto storeRing = [&](Index ring, const Memory &destination) {
      from.origin.end()[-op.getFieldRank()] = ring;
      store(op.getInput(), from, destination);
    };
    auto prepare = op.getFourier() ? prepareFourierStencil : prepareDirectStencil;
    Strips strips = prepare(b, {op, from.extents, box.extents, shape.width, position}, storeRing);
    return [=, this](Index first, Index count, const Memory *destination) {
      Memory result = destination ? *destination : allocateGroup(op, box.extents, shape);
      b.loop(0, count, [&](Index i) { strips(first + i, result.getStrip(i, shape.width)); });
      return result;
    };
  }

  /// This is how the hidden layer of an MLP stays in the cache.
  StripGroups makeMappedStrips(MapOp op, const Box &box, StripShape shape) {
    Value mapped = findMappedStrips(op);
    SmallVector<Rows> operands;
    for (auto [index, operand] : llvm::enumerate(op.getInputs()))
      operands.push_back(operand == mapped ? Rows()
                                           : readAlong(operand, getOperandBox(op, index, box),
                                                       op.getAxesOf(index), box.extents));
    StripGroups source = makeStrips(mapped, box, shape);
    return [=, this](Index first, Index count, const Memory *destination) {
      Memory input = source(first, count, nullptr);
      Memory result = destination ? *destination
                      : getElementType(MapOp(op)) == getElementType(mapped)
                          ? input
                          : allocateGroup(op, box.extents, shape);
      b.loop(0, count, [&](Index i) {
        SmallVector<Rows> all = operands;
        *llvm::find(all, nullptr) = readRows(b, input.getStrip(i, shape.width));
        copyRows(b, applyRegion(MapOp(op).getBody(), all), result.getStrip(i, shape.width),
                 isSlow(op));
      });
      return result;
    };
  }

  void store(Value value, const Box &box, const Memory &destination) {
    Operation *op = getInlinedOp(value);
    if (op && canComputeInto(op, destination))
      compute(op, box, destination);
    else
      copyRows(b, read(value, box), destination);
  }

  /// Ops that write whole strips need padding. They also visit many rows at once, which suits
  /// scratch but would defeat the prefetcher on a caller's tensor.
  bool canComputeInto(Operation *op, const Memory &destination) {
    if (isa<ContractOp, BandedOp>(op))
      return destination.isScratch &&
             (destination.stripWidth != 0 ||
              destination.paddedColumns % getStripWidth(op->getResult(0)) == 0);
    if (auto fft = dyn_cast<FftOp>(op))
      return fft.getAdjoint() || destination.isScratch || destination.stripWidth != 0;
    return !isa<ConcatOp>(op) || destination.stripWidth == 0;
  }

  void compute(Operation *op, const Box &box, const Memory &destination) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<ContractOp, BandedOp>([&](Operation *) { computeStrips(op, box, destination); })
        .Case([&](FftOp fft) { computeFft(fft, box, destination); })
        .Case([&](ConcatOp concat) { computeConcat(concat, box, destination); })
        .Case([&](MapReduceOp reduction) { computeReduction(reduction, box, destination); })
        .Case([&](MapOp map) { computeMap(map, box, destination); })
        .Default([&](Operation *) { copyRows(b, readOp(op, box), destination); });
  }

  /// Vectors run along the pairs' number, and not within a pair.
  void computePairs(MapOp op, const Box &box, const Memory &destination) {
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

  void computeMap(MapOp op, const Box &box, const Memory &destination) {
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

  void computeStrips(Operation *op, const Box &box, const Memory &destination) {
    int64_t width =
        destination.stripWidth ? destination.stripWidth : getStripWidth(op->getResult(0));
    int64_t strips = divideUp(box.extents.back(), width);
    int64_t groups = divideUp(strips, chooseGroup(op, box));
    StripShape shape{width, divideUp(strips, groups)};
    StripGroups compute = makeStripsOfOp(op, box, shape);
    b.loop(0, groups, [&](Index group) {
      Index first = group * shape.group;
      Memory part = destination.getStrips(first, shape.group, width);
      compute(first,
              strips % shape.group == 0 ? shape.group
                                        : b.minimum(Index(strips) - first, shape.group),
              &part);
    });
  }

  Memory locateFftSource(FftOp op, const Box &box) {
    Box from = getOperandBox(op, 0, box);
    Operation *producer = getInlinedOp(op.getInput());
    if (!producer || isView(producer))
      if (Memory source = locate(op.getInput(), from); source.strides.back() == 1)
        return source;
    Memory source =
        Memory::allocateRows(b, getElementType(op), from.extents, getStripWidth(op.getInput()));
    store(op.getInput(), from, source);
    return source;
  }

  // The two FFTs of a signal on SO(3) go ring by ring, so that what passes between them stays in
  // the first-level cache. A ring is the last three axes of a spectrum.

  RingReader readByRing(Value value, const Box &box) {
    auto fft = dyn_cast_or_null<FftOp>(getInlinedOp(value));
    if (!fft || fft.getAdjoint())
      return [rows = read(value, box)](const Indices &ring) -> Rows {
        return [=](const Indices &at) {
          return rows(llvm::to_vector_of<Index>(llvm::concat<const Index>(ring, at)));
        };
      };
    return [this, signal = locateFftSource(fft, box), box](const Indices &ring) {
      Memory spectrum = Memory::allocateRows(b, signal.base.element,
                                             ArrayRef(box.extents).take_back(3), b.getLanes());
      emitRealFft(b, signal.select(ring), spectrum, /*adjoint=*/false);
      return readRows(b, spectrum);
    };
  }

  void computeInverseByRing(ColumnFftOp op, const Box &box, const Memory &destination) {
    RingReader source = readByRing(op.getInput(), getOperandBox(op, 0, box));
    ArrayRef<int64_t> extents = ArrayRef(box.extents).take_back(3);
    b.loopOver(ArrayRef(box.extents).drop_back(3), [&](const Indices &ring) {
      Memory spectrum = Memory::allocateRows(b, getElementType(op), extents, b.getLanes());
      copyRows(b, emitColumnFft(b, op, extents, [&](const Indices &) { return source(ring); }),
               spectrum);
      emitRealFft(b, destination.select(ring), spectrum, /*adjoint=*/true);
    });
  }

  void computeFft(FftOp op, const Box &box, const Memory &destination) {
    if (auto columns = dyn_cast_or_null<ColumnFftOp>(getInlinedOp(op.getInput()));
        columns && op.getAdjoint()) {
      computeInverseByRing(columns, getOperandBox(op, 0, box), destination);
      return;
    }
    Memory source = locateFftSource(op, box);
    emitRealFft(b, op.getAdjoint() ? destination : source, op.getAdjoint() ? source : destination,
                op.getAdjoint());
  }

  void computeConcat(ConcatOp op, const Box &box, const Memory &destination) {
    int64_t axis = resolveAxis(op.getAxis(), getRank(op));
    int64_t start = 0;
    for (auto [index, part] : llvm::enumerate(op.getInputs())) {
      int64_t count = getShape(part)[axis];
      store(part, getOperandBox(op, index, box), destination.slice(axis, start, count));
      start += count;
    }
  }

  void computeReduction(MapReduceOp op, const Box &box, const Memory &destination) {
    Shape domain(op.getDomain());
    const auto *kept = box.extents.begin();
    for (auto [axis, extent] : llvm::enumerate(domain))
      if (!llvm::is_contained(op.getReduced(), int64_t(axis)))
        extent = *kept++;
    emitReduction(b, op, readRegion(op, box, domain), domain, destination);
  }

  Builder &b;
  KernelOp kernel;
  bool hasWigner;
  StreamPosition position;
  DenseMap<Value, Memory> located;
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
