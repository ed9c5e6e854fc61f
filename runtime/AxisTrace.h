// A tensor's type does not say what its axes stand for. The compiler follows them through the
// graph instead, and this is what it finds. A host can then check the labels of its inputs against
// each other, and work out those of the results.

#pragma once

#include "runtime/tables/Grid.h"

#include <map>

namespace sphere {

enum class AxisRole : uint8_t { Unknown, Rings, Columns, Points, Degrees, Orders };

struct AxisTrace {
  /// An axis of an argument, or without `input` one that an op makes.
  struct Source {
    std::string input;
    int64_t axis = 0;
    int64_t extent = 0;
    /// What the ops take it for. There are several grids only if the graph mixes them up.
    AxisRole role = AxisRole::Unknown;
    std::vector<tables::Grid> grids{};
  };
  /// Evenly spaced entries of the source with that index.
  struct Run {
    auto operator<=>(const Run &) const = default;
    int64_t source, start, step, count;
  };
  /// Where each entry of an axis comes from.
  struct Origin {
    auto operator<=>(const Origin &) const = default;
    std::vector<Run> runs;
    /// The axis is one of several into which a source was split, and so has no labels of its own.
    bool isPart = false;
  };
  struct Result {
    /// Each axis has as many origins as were combined into it.
    std::vector<std::vector<Origin>> axes;
    /// Those of the axes of one entry that were dropped on the way.
    std::vector<Origin> dropped;
    /// The arguments on which it depends.
    std::vector<std::string> inputs;
  };

  /// Whether the numbers would change if the globe were turned about its poles, given that
  /// `isData` says which arguments are no weights.
  template <typename IsData> [[nodiscard]] bool needsLongitudes(IsData isData) const {
    for (const Source &source : sources)
      if (source.role == AxisRole::Orders && isData(source.input))
        return true;
    return showsLongitudes;
  }

  std::vector<Source> sources;
  /// The origins of each list are paired with each other, entry by entry.
  std::vector<std::vector<Origin>> families;
  std::map<std::string, Result> results;
  /// Some grid states its first longitude, an op lists longitudes, or a result has phases.
  bool showsLongitudes = false;
};

} // namespace sphere
