#include "runtime/cuda/Copies.h"

namespace sphere::runtime::cuda {
namespace {

constexpr int64_t kThreads = 256;
/// Past this many blocks for one copy, each thread takes several units.
constexpr int64_t kMaxBlocks = 1024;

/// The parameter of the kernel.
struct Launch {
  struct Copy {
    const void *from;
    void *to;
    const int64_t *layout;
  };
  std::array<Copy, 64> copies{};
  int64_t blocksEach = 0;
};

} // namespace

Copies::Copies(const Plan &plan, Context &context, Resource copyKernel)
    : kernel(std::move(copyKernel)) {
  // A buffer starts on 16 bytes, unless it is a part of a message.
  auto getStart = [](const BufferRef &buffer) {
    return buffer.space == BufferRef::Space::Staging ? buffer.position : 0;
  };
  std::vector<int64_t> all;
  for (const Exchange &exchange : plan.exchanges) {
    for (const auto *moves : {&exchange.packs, &exchange.ownMoves, &exchange.unpacks}) {
      for (const Move &move : *moves) {
        std::vector<int64_t> layout =
            move.copy.encode(getStart(move.from) % 16 == 0 && getStart(move.to) % 16 == 0);
        layouts[&move] = {std::ssize(all), layout.front()};
        all.insert(all.end(), layout.begin(), layout.end());
      }
    }
  }
  encoded = context.upload(all.data(), std::ssize(all) * int64_t(sizeof(int64_t)),
                           "the layouts of messages");
}

/// Copies that replace write different elements, and share a launch. One that combines follows
/// those before it.
void Copies::run(const std::vector<Move> &moves, const Resolver &resolve, Handle stream) const {
  Launch next;
  size_t count = 0;
  auto flush = [&] {
    if (count > 0)
      launch(kernel, int64_t(count) * next.blocksEach, kThreads,
             std::as_writable_bytes(std::span(&next, 1)), stream);
    count = 0;
    next.blocksEach = 0;
  };
  for (const Move &move : moves) {
    const Layout &layout = layouts.at(&move);
    if (layout.units == 0)
      continue;
    if (move.copy.combines() || count == next.copies.size())
      flush();
    next.copies[count++] = {resolve(move.from), resolve(move.to),
                            static_cast<int64_t *>(encoded.get()) + layout.position};
    next.blocksEach =
        std::clamp((layout.units + kThreads - 1) / kThreads, next.blocksEach, kMaxBlocks);
  }
  flush();
}

} // namespace sphere::runtime::cuda
