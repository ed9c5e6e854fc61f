// A tile of a `complex_contract` holds a block of its weights, or of their gradient, in scratch. It
// spans enough degrees to use whole cache lines of those, and as many rows as the far cache holds.

#include "passes/schedule/cpu/TileSizes.h"

#include "dialect/primitives/ProductLabels.h"

namespace sphere::cpu {

static constexpr int64_t kWeightBlockBytes = 5 << 20;
static constexpr int64_t kMostMixedVectors = 64;
static constexpr int64_t kMostSummedColumns = 1024;
static constexpr int64_t kWantedItems = 16;

Shape chooseComplexProductTile(ComplexContractOp op, int64_t lanes) {
  ProductLabels roles(op);
  Shape tile(getShape(op));
  // Cuts the labels, from the outermost, until they have at most `most` entries together.
  auto cut = [&](llvm::ArrayRef<int64_t> labels, int64_t most, int64_t unit = 1) {
    int64_t entries = 1;
    for (int64_t label : llvm::reverse(labels)) {
      tile[label] = splitEvenly(tile[label], most / entries, std::exchange(unit, 1));
      entries *= tile[label];
    }
    return entries;
  };
  int64_t degrees = 1;
  for (int64_t label : roles.batch)
    degrees = tile[label] = label == roles.batch.back() ? std::min(tile[label], lanes / 2) : 1;
  int64_t rowEntries = roles.count(roles.depth);
  if (op.mixesColumns())
    cut(roles.columns, kMostMixedVectors / 2 * lanes, 4 * lanes);
  else
    rowEntries = cut(roles.columns, kMostSummedColumns);
  int64_t most =
      kWeightBlockBytes / (degrees * 2 * rowEntries * getElementBytes(getElementType(op)));
  int64_t items = 1;
  for (auto [extent, size] : llvm::zip(getShape(op), tile))
    items *= divideUp(extent, size);
  int64_t shared = divideUp(roles.count(roles.rows), divideUp(kWantedItems, items));
  cut(roles.rows, std::min(most, std::max(shared, 4 * lanes)));
  return tile;
}

} // namespace sphere::cpu
