#include "runtime/plan/BlockCopy.h"

#include "runtime/cpu/ThreadPool.h"

#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>

namespace sphere::runtime {
namespace {

/// Waking a worker takes longer than a smaller copy.
constexpr int64_t kSmallestParallelBytes = int64_t(1) << 20;

/// A larger copy would only push itself out of the cache.
constexpr int64_t kSmallestStreamedBytes = int64_t(8) << 20;

/// Writes whole lines past the cache, which then need not be read first.
void stream(const char *from, char *to, int64_t bytes) {
  using Vector = float __attribute__((vector_size(16)));
  constexpr int64_t kLine = 64;
  int64_t done = std::min(bytes, -int64_t(reinterpret_cast<uintptr_t>(to)) & (kLine - 1));
  std::memcpy(to, from, done);
  for (; done + kLine <= bytes; done += kLine) {
    std::array<Vector, kLine / sizeof(Vector)> line;
    std::memcpy(line.data(), from + done, kLine);
    for (size_t i = 0; i < line.size(); ++i)
      __builtin_nontemporal_store(line[i], reinterpret_cast<Vector *>(to + done) + i);
  }
  std::memcpy(to + done, from + done, bytes - done);
}

template <typename T> void combineRow(Combiner combiner, const T *from, T *to, int64_t count) {
  auto apply = [&](auto operation) { std::transform(to, to + count, from, to, operation); };
  if (combiner == Combiner::Sum)
    apply(std::plus());
  else if (combiner == Combiner::Product)
    apply(std::multiplies());
  else if (combiner == Combiner::Max)
    apply([](T a, T b) { return b > a || std::isnan(b) ? b : a; });
  else
    apply([](T a, T b) { return b < a || std::isnan(b) ? b : a; });
}

} // namespace

Selection Selection::whole(const std::vector<int64_t> &shape) {
  Selection selection{shape, {}};
  for (int64_t extent : shape)
    selection.positions.push_back({{0, extent}});
  return selection;
}

std::vector<int64_t> Selection::getSizes() const {
  std::vector<int64_t> sizes(shape.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    for (Interval part : positions[axis])
      sizes[axis] += part.size();
  return sizes;
}

BlockCopy::BlockCopy(const Selection &from, const Selection &to, ElementType element,
                     Combiner combiner)
    : element(element), elementBytes(sphere::getBytes(element)), combiner(combiner) {
  axes.push_back({elementBytes, elementBytes, 1, {{0, 0, 1}}});
  int64_t fromStride = elementBytes;
  int64_t toStride = elementBytes;
  for (size_t i = from.shape.size(); i-- > 0;
       fromStride *= from.shape[i], toStride *= to.shape[i]) {
    Axis axis{fromStride, toStride, 0, {}};
    auto target = to.positions[i].begin();
    int64_t used = 0;
    for (Interval source : from.positions[i]) {
      while (!source.empty()) {
        int64_t count = std::min(source.size(), target->size() - used);
        axis.segments.push_back({source.begin, target->begin + used, count});
        axis.count += count;
        source.begin += count;
        used += count;
        if (used == target->size()) {
          ++target;
          used = 0;
        }
      }
    }
    addOuterAxis(std::move(axis));
  }
}

/// Merges it with the one inside where it can, which makes for longer rows.
void BlockCopy::addOuterAxis(Axis axis) {
  Axis &inner = axes.back();
  if (axis.count == 1) {
    fromOffset += axis.segments[0].from * axis.fromStride;
    toOffset += axis.segments[0].to * axis.toStride;
  } else if (inner.segments.size() == 1 && inner.count * inner.fromStride == axis.fromStride &&
             inner.count * inner.toStride == axis.toStride) {
    for (Segment &segment : axis.segments)
      segment = {segment.from * inner.count, segment.to * inner.count, segment.count * inner.count};
    inner = {inner.fromStride, inner.toStride, inner.count * axis.count, std::move(axis.segments)};
  } else {
    axes.push_back(std::move(axis));
  }
}

int64_t BlockCopy::getBytes() const {
  int64_t bytes = elementBytes;
  for (const Axis &axis : axes)
    bytes *= axis.count;
  return bytes;
}

std::optional<std::pair<int64_t, int64_t>> BlockCopy::findContiguous() const {
  if (axes.size() != 1 || axes[0].segments.size() != 1 || combiner != Combiner::Replace)
    return std::nullopt;
  const Segment &all = axes[0].segments[0];
  return std::pair(fromOffset + all.from * elementBytes, toOffset + all.to * elementBytes);
}

std::vector<int64_t> BlockCopy::encode(bool areAligned) const {
  int64_t common = std::gcd(fromOffset, toOffset);
  for (const Segment &segment : axes[0].segments)
    common = std::gcd(common,
                      std::gcd(std::gcd(segment.from, segment.to), segment.count) * elementBytes);
  for (size_t i = 1; i < axes.size(); ++i)
    common = std::gcd(common, std::gcd(axes[i].fromStride, axes[i].toStride));
  int64_t unit = areAligned && elementBytes > 1 && common % 16 == 0 ? 16 : elementBytes;
  std::vector<int64_t> layout = {getBytes() / unit, unit,
                                 int64_t(element),  int64_t(combiner),
                                 fromOffset / unit, toOffset / unit,
                                 std::ssize(axes)};
  for (const Axis &axis : axes) {
    int64_t perUnit = &axis == axes.data() ? unit / elementBytes : 1;
    layout.insert(layout.end(), {axis.count / perUnit, axis.fromStride * perUnit / unit,
                                 axis.toStride * perUnit / unit, std::ssize(axis.segments)});
    for (const Segment &segment : axis.segments)
      layout.insert(layout.end(),
                    {segment.from / perUnit, segment.to / perUnit, segment.count / perUnit});
  }
  return layout;
}

void BlockCopy::run(const void *from, void *to, int threads) const {
  if (getBytes() == 0)
    return;
  parallelFor(getBytes() < kSmallestParallelBytes ? 1 : threads, axes.back().count,
              [&](int, int64_t begin, int64_t end) {
                copy(axes.size() - 1, {begin, end}, static_cast<const char *>(from) + fromOffset,
                     static_cast<char *>(to) + toOffset);
                // Streamed stores are not ordered by a release alone.
                std::atomic_thread_fence(std::memory_order_seq_cst);
              });
}

/// `wanted` counts the selected positions of the axis.
void BlockCopy::copy(size_t index, Interval wanted, const char *from, char *to) const {
  const Axis &axis = axes[index];
  int64_t first = 0;
  for (const Segment &segment : axis.segments) {
    Interval part = wanted.intersect({first, first + segment.count});
    const char *source = from + (segment.from + part.begin - first) * axis.fromStride;
    char *target = to + (segment.to + part.begin - first) * axis.toStride;
    first += segment.count;
    if (index == 0)
      combine(source, target, part.size());
    for (int64_t i = 0; index > 0 && i < part.size(); ++i)
      copy(index - 1, {0, INT64_MAX}, source + i * axis.fromStride, target + i * axis.toStride);
  }
}

void BlockCopy::combine(const char *from, char *to, int64_t count) const {
  if (combiner == Combiner::Replace && getBytes() >= kSmallestStreamedBytes)
    stream(from, to, count * elementBytes);
  else if (combiner == Combiner::Replace)
    std::memcpy(to, from, count * elementBytes);
  else
    withStoredType(element, [&]<typename T>(T) {
      combineRow(combiner, reinterpret_cast<const T *>(from), reinterpret_cast<T *>(to), count);
    });
}

} // namespace sphere::runtime
