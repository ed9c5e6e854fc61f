// Greedy: where the most memory is in use, the value that frees the most for the least work is
// dropped, and made again just before its next use. Work grows as the values that it would start
// from are dropped too, so the ones that stay end up evenly spaced.

#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Tiling.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/memory/Arena.h"

#include <map>

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_RECOMPUTE
#include "passes/Passes.h.inc"

namespace {

/// The search gives up when the plan has this many times its kernels.
constexpr int64_t kMostGrowth = 8;
constexpr double kOperationsPerByte = 8;
/// An operand this much smaller, such as the statistics of a norm, is kept instead.
constexpr int64_t kSmallRatio = 8;

/// A message is never sent again, so each rank decides for itself.
KernelOp findRepeatable(Value value) {
  auto kernel = value.getDefiningOp<KernelOp>();
  return kernel && kernel.getNumResults() == 1 && getWritten(kernel) == kernel ? kernel
                                                                               : KernelOp();
}

class Recomputation {
public:
  explicit Recomputation(Block &body) : body(body) { survey(); }

  [[nodiscard]] int64_t getArenaBytes() const { return Arena(lifetimes).bytes; }
  /// No arena is smaller, and this is much quicker to find.
  [[nodiscard]] int64_t getPeakBytes() const { return peakBytes; }
  /// Returns what is held while `loop` runs, apart from the arena of its body.
  [[nodiscard]] int64_t countBytesAround(LoopOp loop) const {
    int64_t position = llvm::find(ops, loop) - ops.begin();
    int64_t bytes = 0;
    for (const Lifetime &lifetime : lifetimes)
      if (lifetime.start <= position && position <= lifetime.getEnd() &&
          (lifetime.owner != loop || lifetime.slot != LoopSlots(loop).body))
        bytes += lifetime.bytes;
    return bytes;
  }
  [[nodiscard]] int64_t countValues() const { return std::ssize(lifetimes); }

  /// False if there is nothing to drop.
  bool dropOne() {
    std::optional<Candidate> best;
    for (const Lifetime &lifetime : lifetimes) {
      const int64_t *next = llvm::lower_bound(lifetime.reads, peak);
      if (lifetime.start >= peak || next == lifetime.reads.end() || *next == peak ||
          isa<WaitOp>(ops[*next]) || !findRepeatable(lifetime.getValue()))
        continue;
      Candidate candidate{lifetime.getValue(), *next, countBytes(lifetime.getValue())};
      addKernels(candidate, findRepeatable(candidate.value));
      if (candidate.freed > 0 && (!best || candidate.getMerit() > best->getMerit()))
        best = std::move(candidate);
    }
    if (best)
      apply(*best);
    return best.has_value();
  }

private:
  struct Candidate {
    Value value;
    int64_t nextRead;
    int64_t freed;
    double price = 1;
    /// Operands first.
    SetVector<Operation *> kernels;
    DenseSet<Value> visited;

    [[nodiscard]] double getMerit() const { return double(freed) / price; }
  };

  void survey() {
    ops = llvm::to_vector(llvm::make_pointer_range(body));
    lifetimes = listLifetimes(body);
    ends.clear();
    for (const Lifetime &lifetime : lifetimes)
      if (Value value = lifetime.getValue())
        ends[value] = lifetime.getEnd();
    Shape changes(ops.size() + 1);
    for (const Lifetime &lifetime : lifetimes) {
      changes[lifetime.start] += lifetime.bytes;
      changes[lifetime.getEnd() + 1] -= lifetime.bytes;
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    peak = llvm::max_element(changes) - changes.begin();
    peakBytes = changes[peak];
  }

  double getPrice(KernelOp kernel) {
    auto [entry, isNew] =
        prices.try_emplace(kernel, kOperationsPerByte * double(countBytes(kernel.getRootResult())));
    for (Operation *op : isNew ? listPrimitives(kernel) : SmallVector<Operation *>())
      entry->second += cast<Primitive>(op).countOperations();
    return entry->second;
  }

  void addKernels(Candidate &candidate, KernelOp last) {
    SmallVector<KernelOp> pending = {last};
    while (!pending.empty()) {
      KernelOp kernel = pending.pop_back_val();
      candidate.kernels.insert(kernel);
      candidate.price += getPrice(kernel);
      for (Value operand : llvm::map_range(kernel.getInputs(), getStorage)) {
        if (ends.lookup_or(operand, peak) >= peak || !candidate.visited.insert(operand).second)
          continue;
        KernelOp producer = findRepeatable(operand);

        bool isKept = kSmallRatio * countBytes(operand) <= countBytes(candidate.value) &&
                      getTraits(kernel.getRoot()).access != Access::Destructive;
        if (producer && !isKept)
          pending.push_back(producer);
        else
          candidate.freed -= countBytes(operand);
      }
    }
  }

  static void redirect(Operation *reader, const DenseMap<Value, Value> &copies) {
    for (OpOperand &use : reader->getOpOperands())
      if (Value copy = copies.lookup(getStorage(use.get())))
        use.set(PrimitiveBuilder(reader).reshape(copy, getShape(use.get())));
  }

  void apply(Candidate &candidate) {
    SmallVector<Operation *> kernels = candidate.kernels.takeVector();
    llvm::sort(kernels, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    OpBuilder builder(ops[candidate.nextRead]);
    DenseMap<Value, Value> copies;
    for (Operation *kernel : kernels) {
      auto copy = cast<KernelOp>(builder.clone(*kernel));
      copy.getRoot()->setAttr(
          kNoteAttr, builder.getStringAttr("computed again, to keep to the memory budget"));
      redirect(copy, copies);
      copies[kernel->getResult(0)] = copy.getRootResult();
    }
    DenseMap<Value, Value> dropped = {{candidate.value, copies[candidate.value]}};
    for (Operation *reader : ArrayRef(ops).drop_front(candidate.nextRead))
      if (!isAlias(reader))
        redirect(reader, dropped);
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
      if ((isa<KernelOp>(op) || isAlias(&op)) && op.use_empty()) {
        prices.erase(&op);
        op.erase();
      }
    }
    survey();
  }

  Block &body;
  SmallVector<Operation *> ops;
  std::vector<Lifetime> lifetimes;
  DenseMap<Value, int64_t> ends;
  int64_t peak = 0;
  int64_t peakBytes = 0;
  DenseMap<Operation *, double> prices;
};

/// Drops values until the arena of `body` fits `budget`, and returns the least size that it
/// reached.
int64_t fitArena(Block &body, int64_t budget) {
  // If a loop cannot fit, dropping values in its body would only cost time.
  for (LoopOp loop : body.getOps<LoopOp>())
    if (int64_t left = budget - Recomputation(body).countBytesAround(loop); left > 0)
      fitArena(loop.getGraph().front(), left);
  Recomputation plan(body);
  int64_t mostValues = kMostGrowth * plan.countValues();
  int64_t least = plan.getArenaBytes();
  for (int64_t step = 0;
       least > budget && step < mostValues && plan.countValues() < mostValues && plan.dropOne();
       ++step)
    if (plan.getPeakBytes() <= std::max<int64_t>(budget, least - least / 16))
      least = std::min(least, plan.getArenaBytes());
  return least;
}

struct RecomputePass final : impl::RecomputeBase<RecomputePass> {
  using RecomputeBase::RecomputeBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyGraph(function))) {
      signalPassFailure();
      return;
    }
    int64_t least = fitArena(function.front(), budget);
    if (least <= budget)
      return;
    mlir::emitError(function.getLoc())
        << "the memory budget is " << int64_t(budget)
        << " bytes, but with recomputation the intermediate results still need " << least;
    signalPassFailure();
  }
};

} // namespace
} // namespace sphere
