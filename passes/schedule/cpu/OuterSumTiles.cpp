// The tile of an `outer_sum` has a size for each label, the summed ones too. It is as large as the
// caches allow.

#include "passes/schedule/cpu/TileSizes.h"

#include "passes/Passes.h"
#include "passes/schedule/cpu/ProductUnits.h"

namespace sphere::cpu {

/// Of one row of a step: the rows of a register tile stay in the first-level cache.
static constexpr int64_t kRowBytes = 3 << 10;
static constexpr int64_t kSummedPanelBytes = 900 << 10;
/// A packed product takes its panels from the far cache, and shorter rows of them.
static constexpr int64_t kPackedRowBytes = 2 << 10;
static constexpr int64_t kPackedRows = 768;
/// A step of one ring is short, so its sums must be nearer.
static constexpr int64_t kStreamedPackedRows = 432;
/// An FFT wants this many fields for its lanes; more only take cache.
static constexpr int64_t kBatchBytes = 200 << 10;

Shape chooseOuterSumTile(KernelOp kernel, OuterSumOp op, int64_t lanes) {
  Shape tile = getFactorExtents(op);
  tile.front() = 1;
  auto canCut = [&](int64_t label) { return llvm::is_contained(kernel.getTiled(), label); };
  int64_t rank = getRank(op);

  bool isPacked = choosePackedUnit(op, getTarget(kernel), lanes).has_value();
  int64_t wantedBytes = isPacked ? kPackedRowBytes : kRowBytes;
  int64_t rowBytes = getElementBytes(getElementType(op));
  for (int64_t label : llvm::reverse(op.getRhsLabels())) {
    if (label < rank)
      continue;
    bool isColumns = label == op.getRhsLabels().back();
    // A stencil writes straight to its panel only if that has its order, so nothing outside the
    // rings is taken along.
    if (canCut(label) && kernel.getStreamed())
      tile[label] = 1;
    else if (canCut(label) && tile[label] * rowBytes > 3 * wantedBytes / 2)
      tile[label] = splitEvenly(tile[label], wantedBytes / rowBytes, isColumns ? lanes : 1);
    rowBytes *= isColumns ? roundUp(tile[label], lanes) : tile[label];
  }

  int64_t packedRows = kernel.getStreamed() ? kStreamedPackedRows : kPackedRows;
  int64_t panelBytes = isPacked ? packedRows * rowBytes : kSummedPanelBytes;
  int64_t largest = 0;
  for (auto [own, other] : {std::pair(op.getLhsLabels(), op.getRhsLabels()),
                            std::pair(op.getRhsLabels(), op.getLhsLabels())}) {
    int64_t bytes = rowBytes;
    for (int64_t label : llvm::reverse(own)) {
      if (llvm::is_contained(other, label))
        continue;
      if (canCut(label))
        tile[label] =
            splitEvenly(tile[label], panelBytes / bytes, kernel.getStreamed() ? lanes : 1);
      bytes *= tile[label];
    }
    largest = std::max(largest, bytes);
  }
  for (int64_t label = rank - 1; label > 0; --label) {
    if (!llvm::is_contained(op.getLhsLabels(), label) ||
        !llvm::is_contained(op.getRhsLabels(), label))
      continue;
    if (int64_t most = kBatchBytes / largest; canCut(label))
      tile[label] = splitEvenly(tile[label], most, most >= lanes / 2 ? lanes : 1);
    largest *= tile[label];
  }
  return tile;
}

} // namespace sphere::cpu
