#include "dialect/Graph.h"
#include "passes/Passes.h"

#include <map>

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_PLANBUFFERS
#include "passes/Passes.h.inc"

namespace {

/// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;

class Arena {
public:
  int64_t allocate(int64_t bytes) {
    bytes = llvm::divideCeilSigned(std::max<int64_t>(bytes, 1), kAlignment) * kAlignment;
    int64_t offset = 0;
    for (auto [start, end] : occupied) {
      if (offset + bytes <= start)
        break;
      offset = end;
    }
    occupied[offset] = offset + bytes;
    size = std::max(size, offset + bytes);
    return offset;
  }

  void release(int64_t offset) { occupied.erase(offset); }
  [[nodiscard]] int64_t getSize() const { return size; }

private:
  std::map<int64_t, int64_t> occupied;
  int64_t size = 0;
};

struct PlanBuffersPass final : impl::PlanBuffersBase<PlanBuffersPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyGraph(function))) {
      signalPassFailure();
      return;
    }
    Block &body = function.getBody().front();
    DenseMap<Value, Operation *> lastReaders;
    for (Operation &op : body)
      for (Value operand : listRead(&op))
        lastReaders[getStorage(operand)] = &op;

    Arena arena;
    DenseMap<Operation *, Shape> released;
    DenseSet<Operation *> placed;
    for (Operation &op : body) {
      if (Operation *owner = getWritten(&op); owner && placed.insert(owner).second) {
        Shape offsets(owner->getNumResults(), -1);
        for (auto [result, offset] : llvm::zip(owner->getResults(), offsets)) {
          if (lastReaders.lookup(result) == body.getTerminator())
            continue;
          offset = arena.allocate(countBytes(result));
          released[lastReaders.lookup_or(result, owner)].push_back(offset);
        }
        owner->setAttr(kArenaOffsetsAttr, DenseI64ArrayAttr::get(&getContext(), offsets));
      }
      // Only now: a kernel's result never overlaps its own operands.
      for (int64_t offset : released.lookup(&op))
        arena.release(offset);
    }
    function->setAttr(kArenaBytesAttr, Builder(function).getI64IntegerAttr(arena.getSize()));
  }
};

} // namespace
} // namespace sphere
