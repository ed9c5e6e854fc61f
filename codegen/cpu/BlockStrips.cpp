// The blocks that pass from op to op a few columns at a time.

#include "codegen/cpu/BlockEmitter.h"

#include "codegen/cpu/primitives/Stencil.h"
#include "codegen/cpu/products/Contract.h"
#include "dialect/primitives/ProductLabels.h"
#include "passes/schedule/cpu/ProductUnits.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

bool comesInStrips(Value value);

/// The operand whose strips a map can work on, while all others are constant along the columns.
Value findMappedStrips(Value value) {
  auto map = dyn_cast_or_null<MapOp>(getInlinedOp(value));
  Value found;
  for (auto [index, operand] : llvm::enumerate(map ? map.getInputs() : ValueRange())) {
    if (!llvm::is_contained(map.getAxesOf(index), getRank(map) - 1))
      continue;
    if (found || !isReadInPlace(map->getOpOperand(index)) || !comesInStrips(operand))
      return {};
    found = operand;
  }
  return found;
}

bool comesInStrips(Value value) {
  return isa_and_present<ContractOp, BandedOp>(getInlinedOp(value)) || findMappedStrips(value);
}

int64_t chooseGroup(Builder &b, Operation *op, const Box &box) {
  Value source = findMappedStrips(op->getResult(0));
  int64_t group = 1;
  Box from = box;
  if (auto contraction = dyn_cast<ContractOp>(op)) {
    group = chooseStripGroup(b, contraction, getOperandBox(op, 0, box).extents);
    source = contraction.getRhs();
    from = getOperandBox(op, 1, box);
  }
  return source && comesInStrips(source)
             ? std::max(group, chooseGroup(b, source.getDefiningOp(), from))
             : group;
}

/// Whether a packed product sums just over the channels and functions of a stencil, in their order.
bool mixesFeatures(Builder &b, ContractOp op, const Memory &weights, const Box &box) {
  auto stencil = dyn_cast_or_null<BandedOp>(getInlinedOp(op.getRhs()));
  if (!stencil || stencil.getSumming() || stencil.getBatchRank() == 0 ||
      !choosePackedUnit(op, b.getTarget(), b.getLanes()))
    return false;
  int64_t channels = stencil.getBatchRank() - 1;
  ArrayRef<int64_t> summed = op.getRhsLabels().slice(channels, 2);
  return summed.equals(ProductLabels(op).depth) && op.getLhsLabels().take_back(2) == summed &&
         ArrayRef(weights.strides).take_back(2).equals({weights.getColumns(), 1}) &&
         product(ArrayRef(getOperandBox(op, 1, box).extents).take_front(channels)) == 1;
}

} // namespace

/// A register tile is two vectors wide, or four narrow ones; the planes of a spectrum count.
int64_t BlockEmitter::getStripWidth(Value value) {
  int64_t width = b.getLanes() *
                  (b.getTarget().getVectorRegisters() / b.getTarget().getVectorBytes() > 1 ? 4 : 2);
  if (auto contraction = value.getDefiningOp<ContractOp>())
    return getStripWidth(contraction.getRhs());
  if (Value mapped = findMappedStrips(value))
    return getStripWidth(mapped);
  auto banded = value.getDefiningOp<BandedOp>();
  return banded && banded.getFourier() ? width / 2 : width;
}

StripGroups BlockEmitter::makeStrips(Value value, const Box &box, StripShape shape) {
  if (comesInStrips(value))
    return makeStripsOfOp(value.getDefiningOp(), box, shape);
  Memory memory = Memory::allocateStrips(b, getElementType(value), box.extents, shape.width);
  store(value, box, memory);
  return [=](Index first, Index, const Memory *) {
    return memory.getStrips(first, shape.group, shape.width);
  };
}

Memory BlockEmitter::allocateGroup(Operation *op, Shape extents, StripShape shape) {
  extents.back() = shape.group * shape.width;
  return Memory::allocateStrips(b, getElementType(op->getResult(0)), extents, shape.width);
}

StripGroups BlockEmitter::makeStripsOfOp(Operation *op, const Box &box, StripShape shape) {
  if (auto banded = dyn_cast<BandedOp>(op))
    return makeStencilStrips(banded, box, shape);
  if (auto map = dyn_cast<MapOp>(op))
    return makeMappedStrips(map, box, shape);
  auto contraction = cast<ContractOp>(op);
  Memory lhs = locate(contraction.getLhs(), getOperandBox(op, 0, box));
  if (mixesFeatures(b, contraction, lhs, box))
    return makeMixedFeatures(contraction, lhs, box, shape);
  StripGroups rhs = makeStrips(contraction.getRhs(), getOperandBox(op, 1, box), shape);
  return [=, this](Index first, Index count, const Memory *destination) {
    Memory result = destination ? *destination : allocateGroup(op, box.extents, shape);
    emitContraction(b, contraction, lhs, rhs(first, count, nullptr), result, count, shape.width);
    return result;
  };
}

/// All the features of a wide layer would outgrow the cache. So the stencil makes those of a few
/// channels at a time, just as the product packs them.
StripGroups BlockEmitter::makeMixedFeatures(ContractOp op, const Memory &weights, const Box &box,
                                            StripShape shape) {
  constexpr int64_t kChannels = 6;
  auto stencil = op.getRhs().getDefiningOp<BandedOp>();
  Box from = getOperandBox(op, 1, box);
  Strips strips = prepareStencil(stencil, from, shape.width);
  int64_t axis = stencil.getBatchRank() - 1;
  int64_t channels = from.extents[axis];
  int64_t some = from.extents[axis] = std::min(channels, kChannels);
  int64_t functions = from.extents[axis + 1];
  return [=, this](Index first, Index count, const Memory *destination) {
    Memory result = destination ? *destination : allocateGroup(op, box.extents, shape);
    Memory features = allocateGroup(stencil, from.extents, shape);
    auto fetch = [&](Index term) {
      Index channel = b.minimum(term / (some * functions) * some, channels - some);
      b.when(b.compare(arith::CmpIPredicate::eq, term % (some * functions), 0), [&] {
        b.loop(0, count,
               [&](Index i) { strips(first + i, channel, features.getStrip(i, shape.width)); });
      });
      return channel * functions;
    };
    Memory all = features;
    all.extents[axis] = channels;
    emitContraction(b, op, weights, all, result, count, shape.width, fetch);
    return result;
  };
}

Strips BlockEmitter::prepareStencil(BandedOp op, const Box &box, int64_t width) {
  Box from = getOperandBox(op, 0, box);
  from.extents.end()[-op.getFieldRank()] = 1;
  auto storeRing = [&](Index ring, const Memory &destination) {
    from.origin.end()[-op.getFieldRank()] = ring;
    store(op.getInput(), from, destination);
  };
  auto prepare = op.getFourier() ? prepareFourierStencil : prepareDirectStencil;
  return prepare(b, {op, from.extents, box.extents, width, position}, storeRing);
}

StripGroups BlockEmitter::makeStencilStrips(BandedOp op, const Box &box, StripShape shape) {
  Strips strips = prepareStencil(op, box, shape.width);
  return [=, this](Index first, Index count, const Memory *destination) {
    Memory result = destination ? *destination : allocateGroup(op, box.extents, shape);
    b.loop(0, count, [&](Index i) { strips(first + i, 0, result.getStrip(i, shape.width)); });
    return result;
  };
}

/// This is how the hidden layer of an MLP stays in the cache. A chain of maps takes one pass.
StripGroups BlockEmitter::makeMappedStrips(MapOp op, const Box &box, StripShape shape) {
  SmallVector<std::pair<MapOp, SmallVector<Rows>>> chain;
  Value mapped = op;
  for (MapOp map = op; map; map = mapped.getDefiningOp<MapOp>()) {
    mapped = findMappedStrips(map);
    SmallVector<Rows> &operands = chain.emplace_back(map, SmallVector<Rows>()).second;
    for (auto [index, operand] : llvm::enumerate(map.getInputs()))
      operands.push_back(operand == mapped ? Rows()
                                           : readAlong(operand, getOperandBox(map, index, box),
                                                       map.getAxesOf(index), box.extents));
  }
  StripGroups source = makeStrips(mapped, box, shape);
  return [=, this](Index first, Index count, const Memory *destination) {
    Memory input = source(first, count, nullptr);
    Memory result = destination ? *destination
                    : getElementType(MapOp(op)) == getElementType(mapped)
                        ? input
                        : allocateGroup(op, box.extents, shape);
    b.loop(0, count, [&](Index i) {
      Rows rows = readRows(b, input.getStrip(i, shape.width));
      for (auto [map, operands] : llvm::reverse(chain)) {
        *llvm::find(operands, nullptr) = rows;
        rows = applyRegion(map.getBody(), operands);
      }
      copyRows(b, rows, result.getStrip(i, shape.width),
               llvm::any_of(llvm::make_first_range(chain), isSlow));
    });
    return result;
  };
}

void BlockEmitter::computeStrips(Operation *op, const Box &box, const Memory &destination) {
  int64_t width = destination.stripWidth ? destination.stripWidth : getStripWidth(op->getResult(0));
  int64_t strips = divideUp(box.extents.back(), width);
  int64_t groups = divideUp(strips, chooseGroup(b, op, box));
  StripShape shape{width, divideUp(strips, groups)};
  StripGroups compute = makeStripsOfOp(op, box, shape);
  b.loop(0, groups, [&](Index group) {
    Index first = group * shape.group;
    Memory part = destination.getStrips(first, shape.group, width);
    compute(first,
            strips % shape.group == 0 ? shape.group : b.minimum(Index(strips) - first, shape.group),
            &part);
  });
}

} // namespace sphere::cpu
