#include "passes/schedule/cpu/StripLayout.h"

#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"

using namespace mlir;

namespace sphere::cpu {

static bool isFft(Operation *op) { return isa<FftOp, RingFftOp>(op); }
static bool isInverseFft(Operation *op) { return isFft(op) && op->hasAttr("adjoint"); }

/// Whether the op only loads whole vectors of the operand, at their own columns.
static bool readsByVector(OpOperand &use) {
  return isInverseFft(use.getOwner()) || isa<WignerOp>(use.getOwner()) || isReadInPlace(use);
}

/// The axis of the root that the orders of the kernel's `wigner` follow, or `kWhole`.
static int64_t findOrderAxis(KernelOp kernel, const Tiling &tiling) {
  return tiling.follows.at(*kernel.getBody().getOps<WignerOp>().begin()).back();
}

/// Whether `op` takes or gives ragged strips either as an FFT, or a tile at a time.
static bool handlesRaggedStrips(Operation *op) {
  auto kernel = cast<KernelOp>(op->getParentOp());
  if (isFft(op) || !holdsWigner(kernel))
    return isFft(op);
  Tiling tiling = *findTiling(listPrimitives(kernel));
  int64_t axis = findOrderAxis(kernel, tiling);
  return axis != Tiling::kWhole && axis == tiling.follows[op->getResult(0)].back() &&
         getShape(kernel.getRootResult())[axis] == getShape(op->getResult(0)).back() &&
         !overwritesOperand(kernel);
}

bool suitsStrips(Value tensor) {
  auto writer = tensor.getDefiningOp<KernelOp>();
  if (!writer || !writer.getSchedule() || tensor != writer.getRootResult() || getRank(tensor) < 2)
    return false;
  Operation *root = writer.getRoot();
  int64_t lanes = writer.getScheduleAttr().getLanes();
  if (lanes == 0 || !(isFft(root) ? !isInverseFft(root) : isa<WignerOp, MapOp>(root)))
    return false;
  // A tile of one vector would waste half of each cache line of the other tensors, if it had less.
  bool isRagged = getShape(tensor).back() % lanes != 0;
  if (isRagged &&
      (getShape(tensor).back() < lanes || lanes * getElementBytes(getElementType(tensor)) != 64 ||
       !handlesRaggedStrips(root)))
    return false;
  bool meetsWigner = holdsWigner(writer);
  for (OpOperand &use : tensor.getUses()) {
    auto reader = dyn_cast<KernelOp>(use.getOwner());
    if (!reader || !reader.getSchedule() || reader.getScheduleAttr().getLanes() != lanes ||
        !(holdsWigner(reader) || isFft(&reader.getBody().front().front())) ||
        !llvm::all_of(
            reader.getBody().getArgument(use.getOperandNumber()).getUses(), [&](OpOperand &inner) {
              return readsByVector(inner) && (!isRagged || handlesRaggedStrips(inner.getOwner()));
            }))
      return false;
    meetsWigner |= holdsWigner(reader);
  }
  return meetsWigner;
}

std::optional<int64_t> findRaggedAxis(KernelOp kernel) {
  KernelScheduleAttr schedule = kernel.getScheduleAttr();
  if (!holdsWigner(kernel))
    return std::nullopt;
  int64_t axis = findOrderAxis(kernel, *findTiling(listPrimitives(kernel)));
  if (axis == Tiling::kWhole || !schedule.getStrips() ||
      getShape(kernel.getRootResult())[axis] % schedule.getLanes() == 0)
    return std::nullopt;
  return axis;
}

int64_t countStoredBytes(Value tensor) {
  auto writer = tensor.getDefiningOp<KernelOp>();
  if (!writer || !writer.getSchedule() ||
      !writer.getScheduleAttr().isInStrips(writer.getNumOperands() +
                                           cast<OpResult>(tensor).getResultNumber()))
    return countBytes(tensor);
  int64_t columns = getShape(tensor).back();
  return countBytes(tensor) / columns * roundUp(columns, writer.getScheduleAttr().getLanes());
}

} // namespace sphere::cpu
