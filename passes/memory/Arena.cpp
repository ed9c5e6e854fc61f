#include "passes/memory/Arena.h"

#include "passes/Passes.h"
#include "passes/schedule/cpu/StripLayout.h"

#include <map>

using namespace mlir;

namespace sphere {

static void addMemoryOf(LoopOp loop, int64_t position, std::vector<Lifetime> &lifetimes) {
  LoopSlots slots(loop);
  auto add = [&](unsigned slot, int64_t bytes) {
    lifetimes.push_back({loop, slot, bytes, position, {}});
  };
  // On a GPU, a tensor must start on 16 bytes, which not every entry of a stack does.
  auto isMisaligned = [&](Value entry) {
    return getTarget(loop).isCuda() && countBytes(entry) % 16 != 0;
  };
  for (auto [i, yielded] : llvm::enumerate(loop.getYielded()))
    if (i < loop.countCarried() || isMisaligned(yielded))
      add(slots.resultSpares + i, countBytes(yielded));
  for (unsigned i = 0; i < loop.getScanned().size(); ++i)
    if (Value entry = loop.getGraph().getArgument(loop.countCarried() + i); isMisaligned(entry))
      add(slots.scannedSpares + i, countBytes(entry));
  add(slots.body, Arena(listLifetimes(loop.getGraph().front())).bytes);
}

std::vector<Lifetime> listLifetimes(Block &body) {
  llvm::MapVector<Value, Lifetime> found;
  std::vector<Lifetime> ofLoops;
  for (auto [position, op] : llvm::enumerate(body.without_terminator())) {
    for (Value operand : listRead(&op))
      if (auto *read = found.find(getStorage(operand)); read != found.end())
        read->second.reads.push_back(int64_t(position));
    if (Operation *owner = getWritten(&op))
      for (OpResult result : owner->getResults())
        found.try_emplace(result, Lifetime{owner,
                                           result.getResultNumber(),
                                           cpu::countStoredBytes(result),
                                           int64_t(position),
                                           {}});
    if (auto loop = dyn_cast<LoopOp>(op))
      addMemoryOf(loop, int64_t(position), ofLoops);
    // One that nothing reads is still written until here.
    for (OpResult result : op.getResults())
      if (auto *own = found.find(result); own != found.end() && result.use_empty())
        own->second.reads.push_back(int64_t(position));
  }
  DenseSet<Value> returned;
  returned.insert_range(llvm::map_range(body.getTerminator()->getOperands(), getStorage));
  std::vector<Lifetime> lifetimes;
  for (auto &[value, lifetime] : found)
    if (!returned.contains(value))
      lifetimes.push_back(std::move(lifetime));
  std::vector<Lifetime> all;
  std::ranges::merge(lifetimes, ofLoops, std::back_inserter(all), {}, &Lifetime::start,
                     &Lifetime::start);
  return all;
}

Arena::Arena(ArrayRef<Lifetime> lifetimes) {
  // A cache line and the widest vector of a CPU, or what NVIDIA's libraries like best.
  int64_t alignment = !lifetimes.empty() && getTarget(lifetimes.front().owner).isCuda() ? 256 : 64;
  struct Tenant {
    int64_t endOffset, lastRead;
  };
  std::map<int64_t, Tenant> occupied;
  for (const Lifetime &lifetime : lifetimes) {
    // A kernel's result never overlaps its own operands.
    std::erase_if(occupied,
                  [&](const auto &entry) { return entry.second.lastRead < lifetime.start; });
    auto size = int64_t(llvm::alignTo(std::max<int64_t>(lifetime.bytes, 1), alignment));
    int64_t offset = 0;
    for (auto [start, tenant] : occupied) {
      if (offset + size <= start)
        break;
      offset = tenant.endOffset;
    }
    occupied[offset] = {offset + size, lifetime.getEnd()};
    offsets.push_back(offset);
    bytes = std::max(bytes, offset + size);
  }
}

} // namespace sphere
