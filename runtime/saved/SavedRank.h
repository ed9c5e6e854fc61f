#pragma once

#include "runtime/Program.h"

namespace sphere::saved {

/// What a saved file holds for one rank of its mesh.
struct SavedRank {
  static SavedRank fromBytes(std::string_view bytes);
  [[nodiscard]] std::string toBytes() const;

  /// The weights are still arguments in it.
  runtime::Plan plan;
  AxisTrace axes;
  /// For each kernel of the plan, its place among those of all ranks.
  std::vector<int64_t> kernels;
};

} // namespace sphere::saved
