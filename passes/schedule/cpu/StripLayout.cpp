#include "passes/schedule/cpu/StripLayout.h"

using namespace mlir;

namespace sphere::cpu {

/// Whether the op only loads whole vectors of the operand, at their own columns.
static bool readsByVector(OpOperand &use) {
  Operation *op = use.getOwner();

  auto fft = dyn_cast<FftOp>(op);
  return fft ? fft.getAdjoint() : isa<WignerOp>(op) || isReadInPlace(use);
}

bool suitsStrips(Value tensor) {
  auto writer = tensor.getDefiningOp<KernelOp>();
  if (!writer || !writer.getSchedule() || tensor != writer.getRootResult() || getRank(tensor) < 2)
    return false;
  auto fft = dyn_cast<FftOp>(writer.getRoot());
  int64_t lanes = writer.getScheduleAttr().getLanes();
  if (lanes == 0 || getShape(tensor).back() % lanes != 0 ||
      !(fft ? !fft.getAdjoint() : isa<WignerOp, MapOp>(writer.getRoot())))
    return false;
  bool meetsWigner = holdsWigner(writer);
  for (OpOperand &use : tensor.getUses()) {
    auto reader = dyn_cast<KernelOp>(use.getOwner());
    if (!reader || !reader.getSchedule() || reader.getScheduleAttr().getLanes() != lanes ||
        !(holdsWigner(reader) || isa<FftOp>(reader.getBody().front().front())) ||
        !llvm::all_of(reader.getBody().getArgument(use.getOperandNumber()).getUses(),
                      readsByVector))
      return false;
    meetsWigner |= holdsWigner(reader);
  }
  return meetsWigner;
}

} // namespace sphere::cpu
