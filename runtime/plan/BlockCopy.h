// Copies a block between two dense tensors. Packing a message, unpacking it and adding up partial
// sums are all this.

#pragma once

#include "runtime/ElementType.h"
#include "runtime/tables/Interval.h"

#include <optional>
#include <vector>

namespace sphere::runtime {

/// Some positions along each axis of a row-major tensor.
struct Selection {
  /// All of a tensor.
  static Selection whole(const std::vector<int64_t> &shape);

  /// The shape of the block itself.
  [[nodiscard]] std::vector<int64_t> getSizes() const;

  std::vector<int64_t> shape;
  std::vector<std::vector<Interval>> positions;
};

/// What an element of the source does to that of the target. All but the first need floats.
enum class Combiner : uint8_t { Replace, Sum, Product, Max, Min };

class BlockCopy {
public:
  /// Only to be read from an archive.
  BlockCopy() = default;
  /// Both select equally many positions of each axis.
  BlockCopy(const Selection &from, const Selection &to, ElementType element,
            Combiner combiner = Combiner::Replace);

  [[nodiscard]] int64_t getBytes() const;
  /// The byte offsets in the source and the target, if the copy is a single `memcpy`.
  [[nodiscard]] std::optional<std::pair<int64_t, int64_t>> findContiguous() const;

  [[nodiscard]] bool combines() const { return combiner != Combiner::Replace; }

  void run(const void *from, void *to, int threads) const;

  /// For a GPU, whose threads each take one unit: an element, or 16 bytes if the copy allows it and
  /// both tensors `areAligned` to that. It lists the number of units, their bytes, the element
  /// type, the combiner, the two offsets and the number of axes; then for each axis its count, two
  /// strides and number of segments, and each segment as from, to and count. All of those are in
  /// units.
  [[nodiscard]] std::vector<int64_t> encode(bool areAligned) const;

  template <typename Archive> void serialize(Archive &archive) {
    auto &[allAxes, from, to, type, typeBytes, how] = *this;
    archive(allAxes, from, to, type, typeBytes, how);
  }

private:
  struct Segment {
    template <typename Archive> void serialize(Archive &archive) { archive(from, to, count); }
    int64_t from, to, count;
  };
  /// Strides are in bytes.
  struct Axis {
    template <typename Archive> void serialize(Archive &archive) {
      archive(fromStride, toStride, count, segments);
    }
    int64_t fromStride, toStride, count;
    std::vector<Segment> segments;
  };

  void addOuterAxis(Axis axis);
  void copy(size_t axis, Interval wanted, const char *from, char *to) const;
  void combine(const char *from, char *to, int64_t count) const;

  /// From the innermost, which is contiguous on both sides.
  std::vector<Axis> axes;
  int64_t fromOffset = 0;
  int64_t toOffset = 0;
  ElementType element{};
  int64_t elementBytes = 0;
  Combiner combiner{};
};

} // namespace sphere::runtime
