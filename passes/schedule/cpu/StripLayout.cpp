#include "passes/schedule/cpu/StripLayout.h"

#include "passes/schedule/cpu/TileSizes.h"

using namespace mlir;

namespace sphere::cpu {

/// Whether the op only loads whole vectors of the operand, at their own columns.
static bool readsByVector(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto map = dyn_cast<MapOp>(op))
    return map.getAxesOf(use.getOperandNumber()).equals(countUp(0, getRank(map)));
  auto fft = dyn_cast<FftOp>(op);
  return fft ? fft.getAdjoint() : isa<WignerOp>(op);
}

bool isStoredInStrips(Value tensor, const Target &target) {
  auto writer = tensor.getDefiningOp<KernelOp>();
  if (!writer || getRank(tensor) < 2)
    return false;
  auto fft = dyn_cast<FftOp>(writer.getRoot());
  int64_t lanes = chooseLanes(writer, target);
  if (getShape(tensor).back() % lanes != 0 ||
      !(fft ? !fft.getAdjoint() : isa<WignerOp, MapOp>(writer.getRoot())))
    return false;
  bool meetsWigner = holdsWigner(writer);
  for (OpOperand &use : tensor.getUses()) {
    auto reader = dyn_cast<KernelOp>(use.getOwner());
    if (!reader || chooseLanes(reader, target) != lanes ||
        !(holdsWigner(reader) || isa<FftOp>(reader.getBody().front().front())) ||
        !llvm::all_of(reader.getBody().getArgument(use.getOperandNumber()).getUses(),
                      readsByVector))
      return false;
    meetsWigner |= holdsWigner(reader);
  }
  return meetsWigner;
}

} // namespace sphere::cpu
