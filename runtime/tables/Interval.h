#pragma once

#include <algorithm>
#include <cstdint>

namespace sphere {

/// The indices from `begin` up to, but not including, `end`.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  auto operator<=>(const Interval &) const = default;

  [[nodiscard]] int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool contains(int64_t index) const { return index >= begin && index < end; }
  /// Of size 0 if they do not meet.
  [[nodiscard]] Interval intersect(Interval other) const {
    int64_t first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
};

} // namespace sphere
