#include "io/Placement.h"

#include "io/Globe.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringRef.h"

#include <cmath>
#include <numbers>

using llvm::StringRef;

namespace sphere::files {
namespace {

/// How files mark one of the two coordinates, in lower case.
struct Marks {
  StringRef word, shortWord, direction, opposite, letter;
};
constexpr Marks kLatitude = {"latitude", "lat", "north", "south", "y"};
constexpr Marks kLongitude = {"longitude", "lon", "east", "west", "x"};
/// Those of a HEALPix grid with an nside of 4096 just fit.
constexpr double kMostCoordinates = 1 << 28;

/// As "degrees_north", "degree_N" and "Degrees North" do.
bool pointsTo(const Variable &variable, StringRef direction) {
  std::string units = StringRef(variable.getText("units")).lower();
  StringRef rest = units;
  if (!rest.consume_front("degree"))
    return false;
  rest.consume_front("s");
  rest = rest.ltrim("_ ");
  return rest == direction || rest == direction.take_front();
}

bool isMarked(const Variable &variable, const Marks &marks) {
  auto get = [&](const char *attribute) { return StringRef(variable.getText(attribute)).lower(); };
  if (pointsTo(variable, marks.direction) || pointsTo(variable, marks.opposite) ||
      get("standard_name") == marks.word || get("long_name") == marks.word)
    return true;
  std::string name = StringRef(variable.name).lower();
  // As in "lats", "lat_0" and "long".
  if (StringRef stem = StringRef(name).rtrim("0123456789_s");
      stem.starts_with(marks.shortWord) && marks.word.starts_with(stem))
    return true;
  std::string units = get("units");
  return get("axis") == marks.letter && (units.empty() || units.starts_with("deg"));
}

std::vector<double> readDegrees(const Variable &variable, const Marks &marks) {
  if (variable.countValues() > kMostCoordinates)
    throw Error("its coordinate '" + variable.path + "' is past the limit of 2^28 values");
  bool isInRadians = StringRef(variable.getText("units")).starts_with_insensitive("rad");
  double factor =
      (isInRadians ? 180 / std::numbers::pi : 1) * (pointsTo(variable, marks.opposite) ? -1 : 1);
  std::vector<double> values = variable.readAll();
  for (double &value : values)
    value *= factor;
  return values;
}

/// The degrees along one axis of the field.
struct Angles {
  size_t axis;
  std::vector<double> degrees;
};

class GridSearch {
public:
  GridSearch(const Variable &field, std::span<const Variable *const> others) : field(field) {
    for (const Variable *other : others)
      if (other != &field && other->holdsNumbers() && !other->dimensions.empty() &&
          llvm::all_of(other->dimensions,
                       [&](const Dimension &d) { return findAxis(d) || d.length == 1; }))
        along.push_back(other);
    // A list comes before a map, and a list of several entries before the place of a station.
    std::ranges::sort(along, {}, [&](const Variable *other) {
      return std::tuple(other->countValues() == 1, other->dimensions.size(),
                        llvm::find(others, other));
    });
    for (auto [axis, dimension] : llvm::enumerate(field.dimensions))
      if (dimension.length != 1)
        longAxes.push_back(axis);
  }

  [[nodiscard]] std::optional<Angles> findMarked(const Marks &marks) const {
    for (const Variable *other : along)
      if (other->getText("standard_name") == "grid_" + marks.word.str())
        throw Error("'" + field.path + "' lies on a grid with a rotated pole");
    auto found =
        llvm::find_if(along, [&](const Variable *other) { return isMarked(*other, marks); });
    if (found == along.end())
      return std::nullopt;
    const Variable &variable = **found;
    std::vector<double> all = readDegrees(variable, marks);
    size_t stride = all.size();
    for (const Dimension &dimension : variable.dimensions) {
      stride /= std::max<size_t>(dimension.length, 1);
      std::optional<size_t> axis = findAxis(dimension);
      if (!axis || (dimension.length == 1 && all.size() > 1))
        continue;
      std::vector<double> line(all.empty() ? 0 : dimension.length);
      for (size_t i = 0; i < line.size(); ++i)
        line[i] = all[i * stride];
      // A regridding tool repeats the list along the other axis.
      double tolerance = kToleranceInSteps * 180 / double(line.size());
      if (line.size() == all.size() || llvm::all_of(llvm::seq(all.size()), [&](size_t i) {
            return std::abs(std::remainder(all[i] - line[i / stride % line.size()], 360)) <=
                   tolerance;
          }))
        return Angles{*axis, std::move(line)};
    }
    throw Error("'" + field.path + "' lies on a curvilinear grid: '" + variable.path +
                "' varies along several axes");
  }

  /// An unmarked axis is `place` from the end, not counting those of one entry.
  [[nodiscard]] size_t getUsualAxis(size_t place) const {
    if (field.dimensions.size() < place)
      throw Error("'" + field.path +
                  "' has too few axes for a field, and nothing says that it lies on a ring grid");
    return longAxes.size() >= place ? longAxes.end()[-int(place)] : field.dimensions.size() - place;
  }

  /// From the marked coordinate; without one, from the first along `axis` that fits.
  template <typename Order>
  [[nodiscard]] Order recognise(const std::optional<Angles> &marked, size_t axis,
                                const Marks &marks) const {
    if (marked)
      return Order(marked->degrees);
    std::string tried;
    for (const Variable *other : along) {
      try {
        if (other->dimensions.size() == 1 && findAxis(other->dimensions.front()) == axis)
          return Order(readDegrees(*other, marks));
      } catch (const Error &error) {
        tried = "; if '" + other->path + "' holds them, " + error.what();
      }
    }
    throw Error("no variable is named or marked as the " + marks.word.str() + "s of '" +
                field.path + "'" + tried);
  }

private:
  [[nodiscard]] std::optional<size_t> findAxis(const Dimension &dimension) const {
    auto found = std::ranges::find(field.dimensions, dimension.id, &Dimension::id);
    return found == field.dimensions.end() ? std::nullopt
                                           : std::optional(found - field.dimensions.begin());
  }

  const Variable &field;
  /// The variables whose axes are all the field's.
  std::vector<const Variable *> along;
  std::vector<size_t> longAxes;
};

void orderColumns(Placement &placement, const ColumnOrder &order) {
  placement.grid.firstLongitude = order.firstLongitude;
  for (int64_t column = 0; column < order.count; ++column)
    placement.columns.push_back(order.getStored(column));
}

Placement recogniseGrid(const Variable &field, std::span<const Variable *const> others) {
  GridSearch search(field, others);
  std::optional<Angles> north = search.findMarked(kLatitude);
  std::optional<Angles> east = search.findMarked(kLongitude);
  if (north && east && north->axis == east->axis) {
    PointOrder order(north->degrees, east->degrees);
    return {order.grid, {north->axis}, false, std::move(order.stored)};
  }
  if (auto mapped = north && east ? std::nullopt : followGridMapping(field, others))
    return *mapped;
  size_t ringAxis = north ? north->axis : search.getUsualAxis(2);
  size_t columnAxis = east ? east->axis : search.getUsualAxis(1);
  if (ringAxis == columnAxis)
    throw Error("'" + field.path + "' has only one of a latitude and a longitude");
  checkGridSize(field.dimensions[ringAxis].length, field.dimensions[columnAxis].length);
  auto rings = search.recognise<RingOrder>(north, ringAxis, kLatitude);
  auto columns = search.recognise<ColumnOrder>(east, columnAxis, kLongitude);
  Placement placement{
      {rings.kind, rings.count, columns.count}, {ringAxis, columnAxis}, rings.isFromSouth};
  orderColumns(placement, columns);
  return placement;
}

Placement placeStatedGrid(const Variable &field, std::span<const Variable *const> others,
                          const tables::Grid &grid) {
  GridSearch search(field, others);
  Placement placement{grid, {search.getUsualAxis(1)}};
  auto getLength = [&](size_t axis) { return int64_t(field.dimensions[axis].length); };
  if (grid.isRectangular()) {
    std::optional<Angles> north = search.findMarked(kLatitude);
    std::optional<Angles> east = search.findMarked(kLongitude);
    placement.axes = {north ? north->axis : search.getUsualAxis(2),
                      east ? east->axis : search.getUsualAxis(1)};
    placement.isFromSouth =
        north && !north->degrees.empty() && north->degrees.front() < north->degrees.back();
    if (east && !grid.firstLongitude)
      orderColumns(placement, ColumnOrder(east->degrees));
  } else {
    for (size_t axis = 0; axis < field.dimensions.size(); ++axis)
      if (getLength(axis) == grid.countPoints())
        placement.axes = {axis};
  }
  std::vector<int64_t> shape;
  llvm::transform(placement.axes, std::back_inserter(shape), getLength);
  if (!placement.columns.empty())
    shape.back() = std::ssize(placement.columns);
  if (shape != grid.getShape() || (shape.size() == 2 && placement.axes[0] == placement.axes[1]))
    throw Error("'" + field.path + "' does not have the extents of " + nameGrid(grid));
  return placement;
}

} // namespace

bool marksPlaces(const Variable &variable) {
  return isMarked(variable, kLatitude) || isMarked(variable, kLongitude);
}

Placement Placement::find(const Variable &field, std::span<const Variable *const> others,
                          const std::optional<tables::Grid> &stated) {
  Placement placement =
      stated ? placeStatedGrid(field, others, *stated) : recogniseGrid(field, others);
  if (llvm::equal(placement.columns,
                  llvm::seq<int64_t>(int64_t(field.dimensions[placement.axes.back()].length))))
    placement.columns = {};
  return placement;
}

} // namespace sphere::files
