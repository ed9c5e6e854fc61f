// The decisions depend on each other in this order: the lanes of all kernels, the layouts of the
// tensors between them, and then each kernel's tile.

#include "passes/schedule/Schedules.h"

#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"
#include "passes/schedule/cpu/StripLayout.h"
#include "passes/schedule/cpu/TileSizes.h"
#include "passes/schedule/cpu/UnreadOrders.h"

#include <map>

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Where the far cache is slow, a `wigner` waits for its functions. Wider vectors then only push
/// its panels out of the near caches.
constexpr int64_t kWignerVectorBytes = 32;

/// The recurrence in f64 is limited by its arithmetic instead.
bool waitsForFunctions(Operation *op) {
  auto kernel = dyn_cast_or_null<KernelOp>(op);
  return kernel && llvm::any_of(kernel.getOps<WignerOp>(), [](WignerOp wigner) {
           return !wigner.getRecurs() || !getElementType(wigner).isF64();
         });
}

/// The FFTs next to a `wigner` follow it, to share its layout, unless they also have products.
bool prefersNarrowVectors(KernelOp kernel) {
  if (holdsWigner(kernel))
    return waitsForFunctions(kernel);
  if (llvm::any_of(listPrimitives(kernel),
                   llvm::IsaPred<ContractOp, ComplexContractOp, BandedOp, OuterSumOp>))
    return false;
  return llvm::any_of(kernel->getUsers(), waitsForFunctions) ||
         llvm::any_of(kernel->getOperands(),
                      [](Value operand) { return waitsForFunctions(operand.getDefiningOp()); });
}

int64_t countLanes(KernelOp kernel, int64_t vectorBytes) {
  int64_t widest = getBytes(ElementType::F32);
  for (Operation *op : listPrimitives(kernel))
    widest = std::max(widest, getElementBytes(getElementType(op->getResult(0))));
  return vectorBytes / widest;
}

void setLoops(KernelOp kernel, int64_t lanes, std::optional<Shape> tile = {},
              ArrayRef<int64_t> strips = {}) {
  Builder builder(kernel);
  std::optional<UnreadOrders> unread = UnreadOrders::find(kernel);
  kernel.setScheduleAttr(KernelScheduleAttr::get(
      kernel.getContext(), Routine::Loops, tile ? builder.getDenseI64ArrayAttr(*tile) : nullptr,
      lanes, /*threads=*/0, strips.empty() ? nullptr : builder.getDenseI64ArrayAttr(strips),
      unread ? builder.getDenseI64ArrayAttr({unread->degreeAxis, unread->firstOrder}) : nullptr));
}

/// The buffers of `kernel` that are in strips. A given schedule that does not list a tensor keeps
/// it in rows for all.
Shape findStrips(KernelOp kernel) {
  auto refuses = [](Operation *op, int64_t buffer) {
    KernelScheduleAttr schedule = cast<KernelOp>(op).getScheduleAttr();
    return schedule.getTile() && !schedule.isInStrips(buffer);
  };
  Shape buffers;
  for (auto [buffer, tensor] :
       llvm::enumerate(llvm::concat<Value>(kernel.getOperands(), kernel.getResults()))) {
    Operation *writer = tensor.getDefiningOp();
    if (suitsStrips(tensor) &&
        !refuses(writer, writer->getNumOperands() + writer->getNumResults() - 1) &&
        llvm::none_of(tensor.getUses(), [&](OpOperand &use) {
          return refuses(use.getOwner(), use.getOperandNumber());
        }))
      buffers.push_back(int64_t(buffer));
  }
  return buffers;
}

LogicalResult verifyTile(KernelOp kernel, ArrayRef<int64_t> tile) {
  Shape extents = getTileDomain(kernel.getRoot());
  if (tile.size() != extents.size())
    return kernel.emitOpError() << "expects a tile size for each axis of " << formatShape(extents);
  std::optional<int64_t> ragged = findRaggedAxis(kernel);
  for (auto [axis, size, extent, unit] : llvm::enumerate(tile, extents, findTileUnits(kernel))) {
    std::string wanted;
    if (unit == kSingle)
      wanted = size == 1 ? "" : "1";
    else if (int64_t lanes = kernel.getScheduleAttr().getLanes(); int64_t(axis) == ragged)
      wanted = size == lanes ? "" : std::to_string(lanes) + ", which is one of its strips";
    else if (size > extent || (size < extent && size % unit != 0))
      wanted = std::to_string(extent) +
               (unit < extent ? " or a smaller multiple of " + std::to_string(unit) : "");
    else if (extent % size != 0 && overwritesOperand(kernel))
      wanted = "a divisor of " + std::to_string(extent) + ", since the kernel updates an operand";
    if (!wanted.empty())
      return kernel.emitOpError() << "has the tile size " << size << " on axis " << axis
                                  << ", but needs " << wanted;
  }
  return success();
}

LogicalResult verifyLoops(KernelOp kernel) {
  KernelScheduleAttr schedule = kernel.getScheduleAttr();
  if (schedule.getRoutine() != Routine::Loops || !schedule.getTile() || schedule.getThreads() != 0)
    return kernel.emitOpError(
        "needs a schedule of `loops` with a tile and lanes on the target cpu");
  int64_t least = countLanes(kernel, 16);
  int64_t most = countLanes(kernel, 64);
  if (schedule.getLanes() < least || schedule.getLanes() > most)
    return kernel.emitOpError() << "needs from " << least << " to " << most << " lanes";
  if (schedule.getUnreadOrders() && UnreadOrders::of(schedule) != UnreadOrders::find(kernel))
    return kernel.emitOpError("has unread_orders that its users do read; leave them out");
  return verifyTile(kernel, schedule.getTileSizes());
}

} // namespace

LogicalResult schedule(ArrayRef<KernelOp> kernels, TargetAttr target) {
  auto call = KernelScheduleAttr::get(target.getContext(), Routine::Library, {}, 0, 0, {}, {});
  for (KernelOp kernel : kernels) {
    if (getTraits(kernel.getRoot()).isAlone()) {
      if (kernel.getSchedule().value_or(call) != call)
        return kernel.emitOpError() << "can only have the schedule " << call;
      kernel.setScheduleAttr(call);
    } else if (!kernel.getSchedule()) {
      bool isNarrow = target.getSlowFarCache() && prefersNarrowVectors(kernel);
      setLoops(kernel, countLanes(kernel, std::min(target.getVectorBytes(),
                                                   isNarrow ? kWignerVectorBytes : INT64_MAX)));
    } else if (failed(verifyLoops(kernel))) {
      return failure();
    }
  }
  auto strips = llvm::map_to_vector(kernels, findStrips);
  std::map<KernelKey, Shape> tiles;
  for (auto [constant, buffers] : llvm::zip(kernels, strips)) {
    KernelOp kernel = constant;
    KernelScheduleAttr given = kernel.getScheduleAttr();
    if (given == call || given.getTile()) {
      if (given.getStrips() && given.getStrips().asArrayRef() != ArrayRef(buffers))
        return kernel.emitOpError() << "can have only the buffers [" << buffers
                                    << "] in strips; the writer and all readers of a tensor need "
                                       "equal lanes, and must all list it";
      continue;
    }
    setLoops(kernel, given.getLanes(), std::nullopt, buffers);
    auto [tile, isNew] = tiles.try_emplace(getKey(kernel));
    if (isNew)
      tile->second = chooseTileSizes(kernel, target);
    setLoops(kernel, given.getLanes(), tile->second, buffers);
  }
  return success();
}

} // namespace sphere::cpu
