// A template runs only a few shapes of block. So each kernel has a short list of schedules: the
// first is the choice, and a given schedule is right if it is on the list.

#include "passes/schedule/Schedules.h"

#include "passes/fusion/cuda/KernelForms.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr int64_t kThreads = 256;
/// About one for each multiprocessor of a large GPU.
constexpr int64_t kEnoughBlocks = 128;
/// With fewer, a thread for each output of a reduction leaves most of a GPU idle.
constexpr int64_t kManyOutputs = 8192;

/// After the anchor comes one chain of ops, and any further result is on it. Without an anchor,
/// all results have one shape.
bool hasKnownForm(KernelOp kernel, ArrayRef<Operation *> anchors) {
  if (anchors.empty())
    return llvm::all_equal(llvm::map_range(kernel.getResults(), getShape));
  if (anchors.size() > (getFusedStencil(anchors.back()) ? 2 : 1))
    return false;
  size_t results = 1;
  for (Operation *op = anchors.back(); op != kernel.getRoot();) {
    SetVector<Operation *> users(op->user_begin(), op->user_end());
    results += size_t(users.remove(kernel.getBody().front().getTerminator()));
    if (users.size() != 1 || !canFinish(users.front(), op->getResult(0)))
      return false;
    op = users.front();
  }
  return results == kernel.getNumResults();
}

/// Whether the rows in which `op` reads its large operands start on cache lines if its own do.
bool keepsLines(Operation *op) {
  if (isAlias(op))
    return true;
  Value result = op->getResult(0);
  auto keeps = [&](Value operand, ArrayRef<int64_t> factors) {
    Shape axes = countUp(0, getRank(result));
    auto shared =
        std::mismatch(factors.rbegin(), factors.rend(), axes.rbegin(), axes.rend()).second -
        axes.rbegin();
    int64_t run = product(getShape(result).take_back(shared));
    return countElements(operand) < kLargeTensor || run == countElements(result) ||
           run % kLineBytes == 0;
  };
  return llvm::all_of_zip(op->getOperands(), cast<Primitive>(op).getIndexRule().operands, keeps);
}

/// The type of the widest elements that `kernel` reads or writes in bulk.
Type findWidestElement(KernelOp kernel) {
  Type widest = getElementType(kernel.getRootResult());
  for (Value tensor : llvm::concat<Value>(kernel->getOperands(), kernel->getResults()))
    if (countElements(tensor) >= kLargeTensor &&
        getElementBytes(getElementType(tensor)) > getElementBytes(widest))
      widest = getElementType(tensor);
  return widest;
}

class ScheduleList {
public:
  explicit ScheduleList(KernelOp kernel) : context(kernel.getContext()) {
    SmallVector<Operation *> anchors = listAnchors(kernel);
    if (!hasKnownForm(kernel, anchors))
      return;
    if (isLonePrimitive(kernel) && getTraits(kernel.getRoot()).isAlone())
      add(Routine::Library);
    if (anchors.empty())
      addMaps(kernel);
    else if (!getTraits(anchors.front()).isAlone())
      addAnchored(anchors.back(), dyn_cast<BandedOp>(anchors.front()));
  }

  SetVector<KernelScheduleAttr> schedules;

private:
  void add(Routine routine, ArrayRef<int64_t> tile = {}, int64_t lanes = 0, int64_t threads = 0) {
    schedules.insert(KernelScheduleAttr::get(
        context, routine, tile.empty() ? nullptr : DenseI64ArrayAttr::get(context, tile), lanes,
        threads, {}, {}));
  }

  void addAnchored(Operation *last, BandedOp stencil) {
    sideLimit = getLargestTile(getElementType(last->getResult(0)));
    llvm::TypeSwitch<Operation *>(last)
        .Case([&](BandedOp) { add(Routine::Stencil); })
        .Case([&](ContractOp op) {
          stencil ? addMixes(ProductLabels(op))
                  : addProducts(ProductLabels(op), false, !isa<YieldOp>(*op->user_begin()));
        })
        .Case([&](OuterSumOp op) {
          stencil ? addFeatureSums(op, stencil) : addProducts(ProductLabels(op), !op.getRhs());
        })
        .Case([&](MapReduceOp op) { addReductions(op); })
        .Case([&](AttendOp) {
          // Each warp has shared memory of its own, of which a block in f64 would need too much.
          for (int64_t threads = sideLimit; threads >= 32; threads /= 2)
            add(Routine::Attention, {}, 0, threads);
        })
        .Case([&](WignerOp op) { addTransforms(op); })
        // Any other anchor shares its work out among threads by itself.
        .Default([&](Operation *) { addThreads(0); });
  }

  void addThreads(int64_t lanes) {
    for (int64_t threads = kThreads; threads >= 64; threads /= 2)
      add(Routine::Map, {}, lanes, threads);
  }

  void addMaps(KernelOp kernel) {
    SmallVector<Operation *> ops = listPrimitives(kernel);
    if (auto turns = llvm::filter_to_vector(ops, isTransposition);
        turns.size() == 1 && hasKnownForm(kernel, turns))
      add(Routine::Transpose);
    Value root = kernel.getRootResult();
    bool startsOnLine = getWritten(kernel) == kernel && llvm::all_of(ops, keepsLines);
    addThreads(
        std::gcd(getWidest(getElementType(root)),
                 getRowPackWidth(findWidestElement(kernel), countElements(root), startsOnLine)));
    for (int64_t lanes = getPackWidth(getElementType(root), countElements(root)); lanes > 0;
         lanes /= 2)
      addThreads(lanes);
  }

  /// Neighbouring threads must read neighbouring elements: of one output, or of several.
  void addReductions(MapReduceOp op) {
    bool reducesInnermost = false;
    for (auto [axis, extent] : llvm::enumerate(op.getDomain()))
      if (extent > 1)
        reducesInnermost = llvm::is_contained(op.getReduced(), int64_t(axis));
    int64_t outputs = countElements(op);
    int64_t terms = product(op.getDomain()) / outputs;
    int64_t lanes =
        reducesInnermost ? getRowPackWidth(getElementType(op), terms, terms % kLineBytes == 0) : 1;
    int64_t best = 1;
    if (terms / lanes >= 16 && (reducesInnermost || outputs < kManyOutputs))
      best = terms / lanes >= 4 * kThreads &&
                     outputs < (reducesInnermost ? kManyOutputs : kEnoughBlocks)
                 ? kThreads
                 : 32;
    for (int64_t team : Shape{best, 1, 32, kThreads})
      add(Routine::Reduce, kThreads / team, lanes, kThreads);
  }

  /// The largest side of a tile that suits `extent`.
  [[nodiscard]] int64_t fit(int64_t extent, int64_t least) const {
    auto size = std::clamp<int64_t>(llvm::bit_ceil(uint64_t(extent)), least, sideLimit);
    return size == 128 && 10 * roundUp(extent, 128) > 11 * roundUp(extent, 64) ? 64 : size;
  }

  void addTiles(Routine routine, ArrayRef<int64_t> best, int64_t leastColumns, bool isSymmetric) {
    add(routine, best);
    for (int64_t columns = sideLimit; columns >= leastColumns; columns /= 2)
      for (int64_t rows = sideLimit; rows >= 16; rows /= 2)
        if (!isSymmetric || rows == columns)
          add(routine, {rows, columns});
  }

  void addProducts(const ProductLabels &labels, bool isSymmetric, bool hasEpilogue = false) {
    int64_t rows = labels.count(labels.rows);
    int64_t columns = labels.count(labels.columns);
    Shape tile = {fit(rows, 16), fit(columns, 32)};
    for (int64_t &side : tile)
      if (side == 128 && labels.count(labels.batch) * labels.count(labels.parts) *
                                 divideUp(rows, tile[0]) * divideUp(columns, tile[1]) <
                             kEnoughBlocks)
        side = 64;
    // The largest tile leaves no registers for the ops after the product.
    if (hasEpilogue && product(tile) > int64_t(64) * 128)
      tile[0] = 64;
    if (isSymmetric)
      tile[0] = tile[1] = std::max<int64_t>(32, std::min(tile[0], tile[1]));
    addTiles(Routine::Product, tile, 32, isSymmetric);
  }

  void addMixes(const ProductLabels &labels) {
    int64_t rows = labels.count(labels.rows);
    if (rows <= kMaxNarrowRows)
      add(Routine::Stencil);
    // Each tile of the rows would compute the stencil again.
    addTiles(Routine::StencilProduct, {std::min(coverWithTile(rows), sideLimit), sideLimit},
             sideLimit, false);
  }

  /// The columns of a tile hold all the features of at least one channel.
  void addFeatureSums(OuterSumOp op, BandedOp stencil) {
    ProductLabels labels(op);
    int64_t columns = fit(labels.count(labels.columns), 32);
    addTiles(Routine::StencilProduct,
             {op.getRhs() ? fit(labels.count(labels.rows), 16) : columns, columns},
             std::max<int64_t>(32, stencil.getFilter().getBasis().getFunctionCount()),
             !op.getRhs());
  }

  void addTransforms(WignerOp op) {
    if (op.getRecurs()) {
      auto wanted = uint64_t(divideUp(op.getTable(1, 1).getRingCount(), kThreadRings));
      add(Routine::Wigner, {}, 0,
          std::clamp<int64_t>(llvm::bit_ceil(wanted), 32, op.getAdjoint() ? 64 : kThreads));
      return;
    }
    int64_t most = getElementType(op).isF32() ? 16 : 8;
    auto fields = uint64_t(product(getShape(op).take_front(op.getBatchRank())));
    add(Routine::Wigner, std::clamp<int64_t>(llvm::bit_ceil(fields), 8, most));
    for (; most >= 8; most /= 2)
      add(Routine::Wigner, most);
  }

  MLIRContext *context;
  int64_t sideLimit = 0;
};

} // namespace

SmallVector<KernelScheduleAttr> listSchedules(KernelOp kernel) {
  return ScheduleList(kernel).schedules.takeVector();
}

LogicalResult schedule(ArrayRef<KernelOp> kernels) {
  for (KernelOp kernel : kernels) {
    SetVector<KernelScheduleAttr> schedules = ScheduleList(kernel).schedules;
    if (schedules.empty())
      return kernel.emitOpError("has no form that CUDA runs; compile the graph from its model ops");
    if (!kernel.getSchedule())
      kernel.setScheduleAttr(schedules.front());
    if (!schedules.contains(kernel.getScheduleAttr()))
      return kernel.emitOpError() << "cannot have that schedule on the target cuda; it can have "
                                  << schedules.getArrayRef();
  }
  return success();
}

} // namespace sphere::cuda
