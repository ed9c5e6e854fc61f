#include "passes/schedule/cpu/UnreadOrders.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

std::optional<UnreadOrders> findInUses(Value value);

std::optional<UnreadOrders> findInUse(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto wigner = dyn_cast<WignerOp>(user); wigner && wigner.getAdjoint())
    return UnreadOrders{wigner.getRows() ? -4 : -3, int64_t(wigner.getFirstOrder())};
  if (auto kernel = dyn_cast<KernelOp>(user))
    return findInUses(kernel.getBody().getArgument(use.getOperandNumber()));
  if (isReadInPlace(use))
    return findInUses(user->getResult(0));
  auto reshape = dyn_cast<ReshapeOp>(user);
  std::optional<UnreadOrders> found = reshape ? findInUses(reshape) : std::nullopt;
  if (found && getShape(reshape).take_back(-found->degreeAxis) !=
                   getShape(use.get()).take_back(-found->degreeAxis))
    return std::nullopt;
  return found;
}

std::optional<UnreadOrders> findInUses(Value value) {
  auto found = llvm::map_to_vector(value.getUses(), findInUse);
  return !found.empty() && llvm::all_equal(found) ? found.front() : std::nullopt;
}

} // namespace

std::optional<UnreadOrders> UnreadOrders::find(Value value) { return findInUses(value); }

std::optional<UnreadOrders> UnreadOrders::find(KernelOp kernel) {
  // A stream of rings relies on the items before.
  return getTraits(kernel.getRoot()).accumulates || kernel.getStreamed() ||
                 kernel.getNumResults() > 1
             ? std::nullopt
             : findInUses(kernel.getRootResult());
}

double UnreadOrders::getShareRead(ArrayRef<int64_t> shape, ArrayRef<int64_t> tile) const {
  int64_t degrees = shape.end()[degreeAxis];
  int64_t step = tile.end()[degreeAxis];
  int64_t columns = divideUp(shape.back(), tile.back());
  int64_t read = 0;
  for (int64_t first = 0; first < degrees; first += step) {
    int64_t needed = std::min(first + step, degrees) - firstOrder;
    read += std::clamp<int64_t>(divideUp(needed, tile.back()), 0, columns);
  }
  return double(read) / double(columns * divideUp(degrees, step));
}

} // namespace sphere::cpu
