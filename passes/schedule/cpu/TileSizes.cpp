// Large tiles fill the lanes of an FFT and read tables and weights fewer times; small ones stay in
// the cache and share out well. A rough model in cycles weighs these, one axis at a time.

#include "passes/schedule/cpu/TileSizes.h"

#include "dialect/analysis/Kernels.h"
#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"
#include "passes/fusion/WorkItems.h"
#include "passes/schedule/cpu/ProductUnits.h"
#include "passes/schedule/cpu/StripLayout.h"
#include "passes/schedule/cpu/UnreadOrders.h"
#include "runtime/tables/FourierStencil.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr double kNearCacheBytes = 400e3;
constexpr double kFarCacheBytes = 6e6;
constexpr double kNearBytesPerCycle = 32;
constexpr double kFarBytesPerCycle = 16;
constexpr double kMemoryBytesPerCycle = 5;
/// Starting to read or write a row that does not continue the one before.
constexpr double kRowStartCycles = 150;
/// The same in a kernel with a `wigner`, which asks for its rows ahead.
constexpr double kPrefetchedRowCycles = 40;
/// A `wigner` fetches its table unnoticed for this share of the time that its products take.
constexpr double kHiddenShare = 0.25;
constexpr double kItemCycles = 200;
/// For each vector of the right factor of a packed product, which is staged and then packed.
constexpr double kPackingCycles = 12;
/// Having only this many work items counts as doubling the time.
constexpr double kScarceItems = 3;
/// A large kernel may take this much longer on one thread, in order to have enough work items.
constexpr double kPriceOfSharing = 1.25;

double getBytesPerCycle(double workingSet) {
  if (workingSet <= kNearCacheBytes)
    return kNearBytesPerCycle;
  return workingSet <= kFarCacheBytes ? kFarBytesPerCycle : kMemoryBytesPerCycle;
}

/// A `wigner` takes as few orders as fill a cache line.
bool fillsLine(KernelOp kernel) {
  return kernel.getScheduleAttr().getLanes() *
             getElementBytes(getElementType(kernel.getRootResult())) >=
         64;
}

double estimateRowStart(KernelOp kernel) {
  if (!holdsWigner(kernel))
    return kRowStartCycles;
  // Rows of whole lines fetch nothing in vain, however short they are.
  int64_t orders = getShape(*kernel.getOps<WignerOp>().begin()).back();
  return fillsLine(kernel) && orders % kernel.getScheduleAttr().getLanes() == 0
             ? 0
             : kPrefetchedRowCycles;
}

class TileModel {
public:
  TileModel(KernelOp kernel, TargetAttr target)
      : kernel(kernel), root(getShape(kernel.getRootResult())),
        lanes(kernel.getScheduleAttr().getLanes()), tiling(*findTiling(listPrimitives(kernel))),
        rowCycles(estimateRowStart(kernel)),
        functionBytesPerCycle(target.getSlowFarCache() ? kMemoryBytesPerCycle : kFarBytesPerCycle),
        unread(UnreadOrders::of(kernel.getScheduleAttr())), units(findTileUnits(kernel)) {
    for (auto [buffer, tensor] :
         llvm::enumerate(llvm::concat<Value>(kernel->getOperands(), kernel->getResults())))
      if (kernel.getScheduleAttr().isInStrips(int64_t(buffer)))
        inStrips.insert(tensor);
    for (Operation *op : listPrimitives(kernel)) {
      auto primitive = cast<Primitive>(op);
      stages.push_back({op, primitive.getIndexRule(), primitive.countOperations(),
                        primitive.getTraits().access == Access::Copy && op->getNumOperands() == 1
                            ? primitive.getAxisMaps()
                            : SmallVector<AxisMap>(),
                        primitive.countTableValues(),
                        choosePackedUnit(op, target, lanes).has_value()});
      if (auto banded = dyn_cast<BandedOp>(op); banded) {
        tables::DiscoFilter filter = banded.getTable();
        auto pairs = double(tables::countRingPairs(filter));
        bandLength = pairs / double(getShape(banded).end()[-banded.getFieldRank()]);
        if (banded.getFourier())
          tableBytes = pairs * double(tables::getSpectraPerRingPair(filter, 1) *
                                      getElementBytes(getElementType(banded)));
      }
    }
  }

  Shape choose() {
    Shape sizes = search(1);
    double work = 0;
    for (const Stage &stage : stages)
      work += stage.operations + double(countBytes(stage.op->getResult(0)));
    if (work < kLargeKernel || countItems(sizes) >= kEnoughItems)
      return sizes;
    Shape finer = search(kEnoughItems);
    auto getTotal = [&](ArrayRef<int64_t> tile) { return estimateItem(tile) * countItems(tile); };
    return getTotal(finer) <= kPriceOfSharing * getTotal(sizes) ? finer : sizes;
  }

private:
  /// Fewer than `threads` items take as long as that many.
  Shape search(double threads) {
    auto estimate = [&](ArrayRef<int64_t> tile) {
      return estimateItem(tile) * (std::max(countItems(tile), threads) + kScarceItems);
    };
    Shape sizes(root);
    Shape axes;
    std::optional<int64_t> ragged = findRaggedAxis(kernel);
    for (int64_t axis : tiling.tiled) {
      if (axis == tiling.streamed || !isColumns(tiling, axis))
        sizes[axis] = 1;
      if (axis == ragged)
        sizes[axis] = lanes;
      else if (axis != tiling.streamed && units[axis] < root[axis])
        axes.push_back(axis);
    }
    double best = estimate(sizes);
    for (Shape before; before != sizes;) {
      before = sizes;
      for (int64_t axis : llvm::reverse(axes)) {
        for (int64_t size : listCandidates(axis)) {
          Shape trial = sizes;
          trial[axis] = size;
          if (double cycles = estimate(trial); cycles < 0.995 * best) {
            best = cycles;
            sizes = trial;
          }
        }
      }
    }
    return sizes;
  }

  struct Stage {
    Operation *op;
    IndexRule rule;
    double operations;
    SmallVector<AxisMap, 0> maps;
    /// Of the functions of a `wigner`.
    double values = 0;
    bool isPacked = false;
  };

  /// The last tile overlaps the one before, so sizes that nearly divide the extent waste least.
  [[nodiscard]] Shape listCandidates(int64_t axis) const {
    int64_t extent = root[axis];
    int64_t unit = units[axis];
    Shape candidates;
    for (int64_t count = 1; count < 2 * extent; count += divideUp(count, 8))
      for (int64_t multiple : {unit, std::max(unit, lanes)})
        candidates.push_back(std::min(extent, roundUp(divideUp(extent, count), multiple)));
    // An overlap would read what the tile before has just replaced.
    if (overwritesOperand(kernel))
      llvm::erase_if(candidates, [&](int64_t size) { return extent % size != 0; });
    llvm::sort(candidates);
    candidates.erase(llvm::unique(candidates), candidates.end());
    return candidates;
  }

  /// The share of each axis of `value` that one work item computes.
  SmallVector<double> getShares(Value value, ArrayRef<int64_t> sizes) {
    return llvm::map_to_vector(tiling.follows[value], [&](int64_t axis) {
      return axis == Tiling::kWhole ? 1.0 : double(sizes[axis]) / double(root[axis]);
    });
  }

  /// Moving a block of a caller's tensor, of which the item has `shares`.
  [[nodiscard]] double estimateTransfer(Value tensor, ArrayRef<double> shares) const {
    auto bytes = double(countBytes(tensor));
    double runs = 1;
    bool isCut = false;
    for (size_t axis = shares.size(); axis-- > 0;) {
      runs *= isCut ? shares[axis] * double(getShape(tensor)[axis]) : 1;
      isCut |= shares[axis] < 1;
    }
    return bytes * llvm::product_of(shares) / getBytesPerCycle(bytes) +
           (bytes > kNearCacheBytes && !inStrips.contains(tensor) ? runs * rowCycles : 0);
  }

  /// Whether a block of the value is stored in scratch, rather than passed on in strips or
  /// registers.
  static bool isBuffered(Operation *op) {
    Operation *user = *op->user_begin();
    if (!isa<YieldOp>(op->getNextNode()) && llvm::any_of(op->getUsers(), llvm::IsaPred<YieldOp>))
      return true;
    if (isa<ContractOp, BandedOp>(op))
      return !isa<ContractOp>(user);
    // A `wigner` counts its own scratch, and the FFTs beside it pass on one ring at a time.
    if (isa<WignerOp, ColumnFftOp>(op))
      return isa<ColumnFftOp>(op) && !holdsWigner(cast<KernelOp>(op->getParentOp()));
    if (isa<WignerOp, ColumnFftOp>(user))
      return isa<FftOp>(op) && isa<WignerOp>(user);
    return !isa<YieldOp>(user) && (isa<FftOp, ConcatOp>(op) || !op->hasOneUse() ||
                                   !isa<MapOp, MapReduceOp, ReshapeOp>(user));
  }

  /// Reading or computing values of a transform's functions, once in each item.
  [[nodiscard]] double estimateFunctions(WignerOp op, double values) const {
    auto elementBytes = double(getElementBytes(getElementType(op)));
    // The recurrence takes a cycle for a vector of doubles.
    if (op.getRecurs())
      return values * 8 / (double(lanes) * elementBytes);
    // Tiles that share a part of a table follow each other, so it stays in the far cache if it
    // fits. The panels that are skipped make up for those that are padded, and m shares them with
    // −m.
    double bytes = values * elementBytes / (op.getFirstRow() < 0 ? 2 : 1);
    return bytes / std::min(functionBytesPerCycle, getBytesPerCycle(bytes));
  }

  double estimateItem(ArrayRef<int64_t> sizes) {
    double cycles = kItemCycles;
    for (auto [result, value] : llvm::zip(kernel.getResults(), kernel.getYielded()))
      cycles += estimateTransfer(result, getShares(value, sizes));
    double scratchBytes = 0;
    for (const Stage &stage : stages) {
      Value result = stage.op->getResult(0);
      SmallVector<double> shares = getShares(result, sizes);
      double share = llvm::product_of(shares);
      double work = stage.operations * share / double(4 * lanes);
      if (auto fft = dyn_cast<FftOp>(stage.op)) {
        double rows = countFftRows(fft, sizes);
        work *= 2 * std::ceil(rows / double(lanes) - 1e-9) * double(lanes) / rows;
      }
      cycles += work;
      if (auto wigner = dyn_cast<WignerOp>(stage.op)) {
        double functions = estimateFunctions(
            wigner,
            stage.values * llvm::product_of(ArrayRef(shares).drop_front(wigner.getBatchRank())));
        cycles += wigner.getRecurs() ? functions : std::max(0.0, functions - kHiddenShare * work);
        // It holds both of its sides, but only about half of the degrees are other than zero.
        Value rings = wigner.getAdjoint() ? result : wigner.getInput();
        Value degrees = wigner.getAdjoint() ? wigner.getInput() : result;
        scratchBytes += (double(countBytes(rings)) + 0.4 * double(countBytes(degrees))) * share;
      }
      if (isBuffered(stage.op))
        scratchBytes += double(countBytes(result)) * share *
                        (isa<BandedOp>(*result.user_begin()) ? bandLength : 1);
      for (auto [use, factors] : llvm::zip(stage.op->getOpOperands(), stage.rule.operands)) {
        if (!isa<BlockArgument>(use.get()))
          continue;
        auto operandShares = llvm::map_to_vector(factors, [&](int64_t factor) {
          return factor < std::ssize(shares) ? shares[factor] : 1.0;
        });
        // A gather or a window reads about as much of its axis as it writes.
        for (const AxisMap &map : stage.maps)
          operandShares[map.operandAxis] = shares[map.resultAxis];
        cycles += estimateTransfer(kernel.getOperand(cast<BlockArgument>(use.get()).getArgNumber()),
                                   operandShares);
        double bytes = double(countBytes(use.get())) * llvm::product_of(operandShares);
        if (isa<BandedOp>(stage.op))
          scratchBytes += bytes * bandLength;
        if (isa<ContractOp>(stage.op) && use.getOperandNumber() == 1)
          scratchBytes += bytes;
        if (stage.isPacked && use.getOperandNumber() == 1)
          cycles += double(countElements(use.get())) * llvm::product_of(operandShares) /
                    double(lanes) * kPackingCycles;
      }
    }
    if (tiling.streamed)
      cycles += tableBytes / double(root[*tiling.streamed]) / getBytesPerCycle(tableBytes);
    return cycles + 2 * scratchBytes / getBytesPerCycle(scratchBytes);
  }

  [[nodiscard]] double countItems(ArrayRef<int64_t> sizes) const {
    double items = 1;
    for (auto [extent, size] : llvm::zip(root, sizes))
      items *= double(divideUp(extent, size));
    if (unread)
      items *= unread->getShareRead(root, sizes);
    return items;
  }

  /// The rows that are transformed together: those of one ring, in a streamed kernel.
  double countFftRows(FftOp fft, ArrayRef<int64_t> sizes) {
    double rows = 1;
    for (auto [extent, share, axis] : llvm::zip(fft.getSignalType().getShape().drop_back(),
                                                getShares(fft, sizes), tiling.follows[fft]))
      rows *= axis == tiling.streamed ? 1 : double(extent) * share;
    return rows;
  }

  KernelOp kernel;
  ArrayRef<int64_t> root;
  int64_t lanes;
  Tiling tiling;
  double rowCycles;
  double functionBytesPerCycle;
  std::optional<UnreadOrders> unread;
  Shape units;
  SmallVector<Stage, 0> stages;
  DenseSet<Value> inStrips;
  double bandLength = 1;
  double tableBytes = 0;
};

} // namespace

Shape findTileUnits(KernelOp kernel) {
  Tiling tiling = *findTiling(listPrimitives(kernel));
  int64_t lanes = kernel.getScheduleAttr().getLanes();
  Shape units = getTileDomain(kernel.getRoot());
  if (getTraits(kernel.getRoot()).hasOwnItems)
    return units;
  if (auto sum = dyn_cast<OuterSumOp>(kernel.getRoot())) {
    for (int64_t label : tiling.tiled) {
      if (tiling.streamed && label >= getRank(sum))
        units[label] = kSingle;
      else
        units[label] = label == sum.getRhsLabels().back() ? lanes : 1;
    }
    units.front() = kSingle;
    return units;
  }

  int64_t columns = lanes * (holdsWigner(kernel) ? (fillsLine(kernel) ? 1 : 2) : 4);
  for (int64_t axis : tiling.tiled) {
    bool hasFewRows = countsRows(tiling, axis) && units[axis] < kEnoughItems * columns;
    units[axis] = isColumns(tiling, axis) && !hasFewRows ? columns : 1;
  }
  // A gather of columns by a table is fast only on whole rows.
  for (GatherOp gather : kernel.getOps<GatherOp>())
    if (int64_t axis = tiling.follows[gather].back();
        axis != Tiling::kWhole && int64_t(gather.getAxis()) + 1 == getRank(gather) &&
        gather.listsIndices())
      units[axis] = getShape(kernel.getRootResult())[axis];
  if (tiling.streamed)
    units[*tiling.streamed] = kSingle;
  return units;
}

Shape chooseTileSizes(KernelOp kernel, TargetAttr target) {
  if (auto sum = dyn_cast<OuterSumOp>(kernel.getRoot()))
    return chooseOuterSumTile(kernel, sum, kernel.getScheduleAttr().getLanes());
  if (auto product = dyn_cast<ComplexContractOp>(kernel.getRoot()))
    return chooseComplexProductTile(product, kernel.getScheduleAttr().getLanes());
  if (getTraits(kernel.getRoot()).hasOwnItems)
    return findTileUnits(kernel);
  if (llvm::none_of(listPrimitives(kernel),
                    [](Operation *op) { return getTraits(op).needsSmallestTiles; }))
    return TileModel(kernel, target).choose();
  Shape tile = findTileUnits(kernel);
  // The tiles must not overlap, in case the kernel updates an operand.
  for (auto [size, extent] : llvm::zip(tile, getShape(kernel.getRootResult())))
    size = size == kSingle ? 1 : extent % size == 0 ? size : extent;
  return tile;
}

} // namespace sphere::cpu
