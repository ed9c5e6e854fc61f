// A recipe names a table in a few numbers. Plans hold recipes, and the runtime builds the tables.

#pragma once

#include "runtime/tables/ChirpTable.h"
#include "runtime/tables/DiscoGeometry.h"
#include "runtime/tables/ExactWeights.h"
#include "runtime/tables/InterpolationTable.h"
#include "runtime/tables/Wigner.h"
#include "runtime/tables/WignerTable.h"

#include "runtime/ElementType.h"
#include <functional>
#include <string>
#include <variant>

namespace sphere::tables {

/// One value for each ring, longitude or point of a grid.
enum class Profile : uint8_t {
  RingWeight,
  RingLow,
  RingHigh,
  RingFraction,
  RingLowIsPole,
  RingHighIsPole,
  RingPole,
  ColumnLow,
  ColumnHigh,
  ColumnFraction,
  PointWeight,
};

/// The spelling of each profile in the IR, in the order of the enumerators.
inline constexpr std::array<std::string_view, 11> kProfileNames = {
    "ring_weight",      "ring_low",          "ring_high",   "ring_fraction",
    "ring_low_is_pole", "ring_high_is_pole", "ring_pole",   "column_low",
    "column_high",      "column_fraction",   "point_weight"};

/// A profile over `to`. All but the quadrature weights describe resampling from `from`.
struct ProfileRecipe {
  Profile profile;
  Grid from;
  Grid to;
  auto operator<=>(const ProfileRecipe &) const = default;
};

std::vector<double> computeProfile(const ProfileRecipe &recipe);

enum class StencilPart : uint8_t { Taps, TapValues, Spectra };

struct StencilRecipe {
  StencilPart part;
  DiscoFilter filter;
  bool adjoint;
  /// For spectra only.
  int64_t stripWidth = 0;
  /// How many terms or functions lie together, for one wide load. The last group ends in zeros.
  int64_t termGroup = 1;
  auto operator<=>(const StencilRecipe &) const = default;
};

/// Data that has no shorter description, such as a constant of the graph.
struct BlobRecipe {
  std::string bytes;
  auto operator<=>(const BlobRecipe &) const = default;
};

/// A rank's part of an argument whose values were saved with the program.
struct WeightRecipe {
  std::string name;
  int64_t bytes;
  std::shared_ptr<const std::function<void(void *table)>> read;
  auto operator<=>(const WeightRecipe &) const = default;
};

struct Recipe {
  using Content =
      std::variant<ProfileRecipe, ExactWeights, WignerPoints, StencilRecipe, WignerTable,
                   ChirpTable, InterpolationTable, BlobRecipe, WeightRecipe>;
  /// Whether other programs are likely to need the same table.
  [[nodiscard]] bool isCommon() const {
    return !std::holds_alternative<BlobRecipe>(content) &&
           !std::holds_alternative<WeightRecipe>(content);
  }

  Content content;
  ElementType element;
  auto operator<=>(const Recipe &) const = default;
};

/// Of the first three kinds, which are tensors.
std::vector<int64_t> getTableShape(const Recipe::Content &content);

int64_t getTableBytes(const Recipe &recipe);

/// The memory that `fillTable` needs while it runs.
int64_t getConstructionBytes(const Recipe &recipe);

/// `table` starts as zeros.
void fillTable(const Recipe &recipe, void *table);

std::string describe(const Recipe &recipe);

} // namespace sphere::tables
