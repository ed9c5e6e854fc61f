#include "passes/schedule/cpu/Alternatives.h"

#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"
#include "passes/schedule/Schedules.h"
#include "passes/schedule/cpu/ProductUnits.h"
#include "passes/schedule/cpu/TileSizes.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// With fewer tiles than this, the overlap of the last one matters.
constexpr int64_t kFewTiles = 8;

KernelScheduleAttr changeSchedule(KernelScheduleAttr schedule, ArrayRef<int64_t> tile,
                                  int64_t lanes) {
  MLIRContext *context = schedule.getContext();
  return KernelScheduleAttr::get(
      context, schedule.getRoutine(), DenseI64ArrayAttr::get(context, tile), lanes,
      schedule.getThreads(), schedule.getStrips(), schedule.getUnreadOrders());
}

/// Returns a size near `wanted` that suits an axis.
int64_t fitSize(double wanted, int64_t extent, int64_t unit, bool mustDivide) {
  int64_t size = std::clamp<int64_t>(std::llround(wanted), 1, extent);
  if (int64_t count = std::llround(double(extent) / double(size)); count < kFewTiles)
    size = divideUp(extent, count);
  size = roundUp(size, unit);
  while (mustDivide && size > unit && extent % size != 0)
    size -= unit;
  return std::min(size, extent);
}

int64_t countMostLanes(KernelOp kernel, TargetAttr target) {
  int64_t widest = getBytes(ElementType::F32);
  for (Operation *op : listPrimitives(kernel))
    widest = std::max(widest, getElementBytes(getElementType(op->getResult(0))));
  return target.getVectorBytes() / widest;
}

/// Matrix instructions need whole registers. Without them a product is slower, and rounds
/// otherwise.
bool keepsProductUnits(KernelOp kernel, TargetAttr target, int64_t lanes, int64_t otherLanes) {
  return llvm::all_of(listPrimitives(kernel), [&](Operation *op) {
    return choosePackedUnit(op, target, lanes) == choosePackedUnit(op, target, otherLanes);
  });
}

} // namespace

bool canFollow(KernelOp kernel, KernelScheduleAttr schedule, TargetAttr target) {
  KernelScheduleAttr own = kernel.getScheduleAttr();
  llvm::scope_exit restoring([&] { kernel.setScheduleAttr(own); });
  ScopedDiagnosticHandler silence(kernel.getContext(), [](Diagnostic &) {});
  kernel.setScheduleAttr(schedule);
  // The neighbours would still read or write strips that the kernel no longer lists.
  return schedule.getStrips() == own.getStrips() && succeeded(cpu::schedule(kernel, target));
}

SmallVector<KernelScheduleAttr> listAlternatives(KernelOp kernel, KernelScheduleAttr around,
                                                 TargetAttr target) {
  KernelScheduleAttr own = kernel.getScheduleAttr();
  llvm::scope_exit restoring([&] { kernel.setScheduleAttr(own); });
  kernel.setScheduleAttr(around);
  Shape extents = getTileDomain(kernel.getRoot());
  Shape units = findTileUnits(kernel);
  SetVector<KernelScheduleAttr> found;

  auto addScaled = [&](double factor) {
    for (auto [axis, extent, unit] : llvm::enumerate(extents, units)) {
      if (unit == kSingle || unit >= extent)
        continue;
      Shape tile(around.getTileSizes());
      tile[axis] = fitSize(factor * double(tile[axis]), extent, unit, overwritesOperand(kernel));
      found.insert(changeSchedule(around, tile, around.getLanes()));
    }
  };
  addScaled(2);
  addScaled(0.5);
  for (int64_t lanes : {2 * around.getLanes(), around.getLanes() / 2}) {
    // Whole axes suit any lanes, so only the lanes can be refused here.
    Shape whole = extents;
    for (auto [size, unit] : llvm::zip(whole, units))
      size = unit == kSingle ? 1 : size;
    if (lanes == 0 || lanes > countMostLanes(kernel, target) ||
        !keepsProductUnits(kernel, target, around.getLanes(), lanes) ||
        !canFollow(kernel, changeSchedule(around, whole, lanes), target))
      continue;
    kernel.setScheduleAttr(changeSchedule(around, whole, lanes));
    found.insert(changeSchedule(around, chooseTileSizes(kernel, target), lanes));
  }
  for (double factor : {4.0, 0.25, 1.5, 0.7})
    addScaled(factor);

  return llvm::filter_to_vector(found, [&](KernelScheduleAttr other) {
    return other != around && canFollow(kernel, other, target);
  });
}

} // namespace sphere::cpu
