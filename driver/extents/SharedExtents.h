// Most graphs have one open extent, the batch, which all their tensors share. So where nothing else
// fixes the open extents of a shape, it takes those of the arguments.

#pragma once

#include "dialect/ir/IndexRule.h"

#include <map>
#include <optional>

namespace sphere {

inline Shape listOpenAxes(llvm::ArrayRef<int64_t> shape) {
  Shape axes;
  for (auto [axis, extent] : llvm::enumerate(shape))
    axes.append(mlir::ShapedType::isDynamic(extent) ? 1 : 0, int64_t(axis));
  return axes;
}

inline Shape takeOpenAsOne(llvm::ArrayRef<int64_t> open) {
  Shape shape(open);
  std::ranges::replace(shape, mlir::ShapedType::kDynamic, 1);
  return shape;
}

class SharedExtents {
public:
  /// Notes that an argument which was written with the shape `open` has the shape `fixed`.
  void add(llvm::ArrayRef<int64_t> open, llvm::ArrayRef<int64_t> fixed) {
    Shape extents;
    for (int64_t axis : listOpenAxes(open))
      extents.push_back(fixed[axis]);
    if (auto entry = byCount.try_emplace(extents.size(), extents).first; entry->second != extents)
      entry->second.reset();
  }

  /// Fills in the extents of the arguments that have as many open ones, if those all agree.
  [[nodiscard]] std::optional<Shape> complete(llvm::ArrayRef<int64_t> open) const {
    Shape axes = listOpenAxes(open);
    auto entry = byCount.find(axes.size());
    if (entry == byCount.end() || !entry->second)
      return std::nullopt;
    Shape shape(open);
    for (auto [axis, extent] : llvm::zip(axes, *entry->second))
      shape[axis] = extent;
    return shape;
  }

  [[nodiscard]] SharedExtents withDefaults(const SharedExtents &defaults) const {
    SharedExtents both = *this;
    both.byCount.insert(defaults.byCount.begin(), defaults.byCount.end());
    return both;
  }

private:
  /// The open extents of the arguments, by their number. It has no value where two disagree.
  std::map<size_t, std::optional<Shape>> byCount;
};

} // namespace sphere
