// The attributes by which CF, ICON and CDO describe HEALPix and reduced Gaussian grids.

#include "io/Globe.h"
#include "io/Placement.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <cmath>
#include <numeric>

using llvm::StringRef;
using sphere::tables::GridKind;

namespace sphere::files {
namespace {

class GridMapping {
public:
  GridMapping(const Variable &field, const Variable &mapping,
              std::span<const Variable *const> others)
      : field(field), mapping(mapping), others(others) {}

  [[nodiscard]] Placement placeHealpix() const {
    std::string order = StringRef(getText({"indexing_scheme", "healpix_order"})).lower();
    if (!llvm::is_contained({"ring", "nest", "nested"}, order))
      throw Error("its HEALPix grid has the order '" + order +
                  "', but only ring and nested are known");
    double nside =
        getNumber("healpix_nside").value_or(std::exp2(getNumber("refinement_level").value_or(NAN)));
    // Without a size, the last axis has all the points.
    if (std::isnan(nside) && !field.dimensions.empty())
      nside = std::round(std::sqrt(double(field.dimensions.back().length) / 12));
    tables::Grid grid =
        tables::Grid::ofResolution(order == "ring" ? GridKind::Healpix : GridKind::HealpixNested,
                                   nside >= 1 && nside < 1e9 ? int64_t(nside) : 0);
    if (std::string fault = tables::findFault(grid); !fault.empty())
      throw Error("its HEALPix grid is past the limits: sphere " + fault);
    size_t axis = findPointAxis(grid);
    return {grid, {axis}, false, orderByIndex(axis)};
  }

  [[nodiscard]] Placement placeReducedGauss() const {
    tables::Grid grid = readLengths();
    if (std::string fault = tables::findFault(grid); !fault.empty())
      throw Error("its reduced Gaussian grid is not valid: sphere " + fault);
    size_t axis = findPointAxis(grid);
    const Variable *listed = findVariable(getText({"latitude_dimension", "CDI_grid_latitudes"}));
    std::vector<double> rings = listed && listed->countValues() == double(grid.nlat)
                                    ? listed->readAll()
                                    : files::listLatitudes(grid.keepLatitudes());
    std::vector<int64_t> stored = orderByIndex(axis);
    double first = getNumber("longitude_of_first_meridian").value_or(0);
    std::vector<double> latitudes(stored.size());
    std::vector<double> longitudes(stored.size());
    auto place = stored.begin();
    for (int64_t ring = 0; ring < grid.nlat; ++ring) {
      for (int64_t column = 0; column < grid.getLength(ring); ++column, ++place) {
        latitudes[*place] = rings[ring];
        longitudes[*place] = first + 360 * double(column) / double(grid.getLength(ring));
      }
    }
    PointOrder order(latitudes, longitudes);
    return {order.grid, {axis}, false, std::move(order.stored)};
  }

private:
  [[nodiscard]] std::string getText(std::initializer_list<const char *> names) const {
    for (const char *name : names)
      if (std::string text = mapping.getText(name); !text.empty())
        return text;
    return "";
  }

  [[nodiscard]] std::optional<double> getNumber(const char *name) const {
    double number = 0;
    return StringRef(mapping.getText(name)).getAsDouble(number) ? std::nullopt
                                                                : std::optional(number);
  }

  [[nodiscard]] const Variable *findVariable(const std::string &name) const {
    auto found = std::ranges::find(others, name, &Variable::name);
    return found != others.end() && (*found)->holdsNumbers() ? *found : nullptr;
  }

  [[nodiscard]] tables::Grid readLengths() const {
    const Variable *plain =
        findVariable(getText({"points_per_latitude", "CDI_grid_reduced_points"}));
    const Variable *table =
        plain ? plain : findVariable(getText({"accumulated_points_per_latitude"}));
    if (!table && StringRef(getText({"grid_subtype"})).equals_insensitive("octahedral") &&
        !field.dimensions.empty())
      return tables::Grid::ofResolution(
          GridKind::Octahedral,
          std::llround((std::sqrt(81 + double(field.dimensions.back().length)) - 9) / 2));
    if (!table || table->countValues() > tables::kMaxRings)
      throw Error(
          "it lies on a reduced Gaussian grid, but has no usable list of the points on each ring");
    std::vector<double> counts = table->readAll();
    if (!plain)
      std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
    std::vector<int64_t> lengths(counts.size());
    llvm::transform(counts, lengths.begin(),
                    [](double n) { return n >= 1 && n < 1e9 ? int64_t(n) : 0; });
    return tables::Grid::ofLengths(std::move(lengths));
  }

  [[nodiscard]] size_t findPointAxis(const tables::Grid &grid) const {
    for (size_t axis = field.dimensions.size(); axis-- > 0;)
      if (int64_t(field.dimensions[axis].length) == grid.countPoints())
        return axis;
    throw Error("it has no axis of the " + std::to_string(grid.countPoints()) + " points of " +
                nameGrid(grid) + ", so it is not the whole globe");
  }

  /// A coordinate along the axis may give the number of each point, from 0 or from 1.
  [[nodiscard]] std::vector<int64_t> orderByIndex(size_t axis) const {
    const Dimension &dimension = field.dimensions[axis];
    std::vector<int64_t> stored(dimension.length);
    std::iota(stored.begin(), stored.end(), 0);
    auto index = std::ranges::find_if(others, [&](const Variable *other) {
      return other->holdsNumbers() && other->dimensions.size() == 1 &&
             other->dimensions[0].id == dimension.id &&
             (other->name == dimension.name || other->getText("standard_name").ends_with("_index"));
    });
    if (index == others.end())
      return stored;
    std::vector<double> numbers = (*index)->readAll();
    bool isOrdered = llvm::all_of(numbers, [](double number) { return std::isfinite(number); });
    if (isOrdered)
      std::ranges::sort(stored, {}, [&](int64_t place) { return numbers[place]; });
    double first = numbers[stored.front()] == 1 ? 1 : 0;
    for (auto [point, place] : llvm::enumerate(stored))
      if (numbers[place] != first + double(point))
        throw Error("'" + (*index)->path + "' does not number each point of its grid once");
    return stored;
  }

  const Variable &field;
  const Variable &mapping;
  std::span<const Variable *const> others;
};

} // namespace

std::optional<Placement> followGridMapping(const Variable &field,
                                           std::span<const Variable *const> others) {
  if (field.getText("CDI_grid_type") == "gaussian_reduced")
    return GridMapping(field, field, others).placeReducedGauss();
  // Most tools drop the attribute of a field that they change, and keep the variable that it names.
  std::string named = field.getText("grid_mapping");
  for (const Variable *other : others) {
    if (!named.empty() && other->name != named)
      continue;
    std::string kind = other->getText("grid_mapping_name");
    if (kind == "healpix")
      return GridMapping(field, *other, others).placeHealpix();
    if (kind == "reduced_gaussian")
      return GridMapping(field, *other, others).placeReducedGauss();
  }
  return std::nullopt;
}

} // namespace sphere::files
