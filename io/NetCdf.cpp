#include "io/NetCdf.h"

#include "io/Globe.h"
#include "io/NetCdfFile.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "runtime/tables/Interval.h"

#include "llvm/ADT/StringExtras.h"

#include <numbers>

using llvm::StringRef;

namespace sphere::files {
namespace {

using Variables = std::vector<NetCdfVariable>;

/// How files mark one of the two coordinates, in lower case.
struct Marks {
  StringRef word, shortWord, direction, letter;
  /// Its place from the end, in a file that does not mark it.
  size_t usualPlace;
};
constexpr Marks kLatitude = {"latitude", "lat", "north", "y", 2};
constexpr Marks kLongitude = {"longitude", "lon", "east", "x", 1};

/// So that a rank reads little more than its own rings.
constexpr int64_t kBandValues = 1 << 16;
constexpr size_t kLongestAxisKept = 1 << 22;
constexpr double kMostValues = 0x1p44;

bool isMarked(const NetCdfVariable &variable, const Marks &marks) {
  auto get = [&](const char *attribute) { return StringRef(variable.getText(attribute)).lower(); };
  std::string units = get("units");
  StringRef direction = units;
  if (direction.consume_front("degree")) {
    direction.consume_front("s");
    direction = direction.ltrim("_ ");
    if (direction == marks.direction || direction == marks.direction.take_front())
      return true;
  }
  if (get("standard_name") == marks.word || get("long_name") == marks.word)
    return true;
  std::string name = StringRef(variable.name).lower();
  // As in "lats", "lat_0" and "long".
  if (StringRef stem = StringRef(name).rtrim("0123456789_s");
      stem.starts_with(marks.shortWord) && marks.word.starts_with(stem))
    return true;
  return get("axis") == marks.letter && (units.empty() || units.starts_with("deg"));
}

bool liesAlong(const NetCdfVariable &variable, const NetCdfDimension &dimension) {
  return variable.holdsNumbers() && variable.dimensions.size() == 1 &&
         variable.dimensions[0].id == dimension.id;
}

const NetCdfVariable &findField(const Variables &variables, StringRef wanted) {
  std::vector<std::string> bounds;
  for (const NetCdfVariable &variable : variables)
    for (const char *attribute : {"bounds", "climatology"})
      if (std::string name = variable.getText(attribute); !name.empty())
        bounds.push_back(name);
  wanted.consume_front("/");
  std::vector<const NetCdfVariable *> fields;
  std::vector<std::string> names;
  for (const NetCdfVariable &variable : variables) {
    if (variable.path == wanted && variable.holdsNumbers() && variable.dimensions.size() >= 2)
      return variable;
    if (variable.holdsNumbers() && variable.dimensions.size() >= 2 &&
        !llvm::is_contained(bounds, variable.name) &&
        !StringRef(variable.name).ends_with("_bnds") && !isMarked(variable, kLatitude) &&
        !isMarked(variable, kLongitude)) {
      fields.push_back(&variable);
      names.push_back(variable.path);
    }
  }
  if (fields.empty())
    throw Error("it has no variable with two or more axes");
  if (wanted.empty() && fields.size() == 1)
    return *fields.front();
  if (wanted.empty())
    throw Error("name one of its fields, on a command line as FILE:VARIABLE: " +
                llvm::join(names, ", "));
  throw Error("it has no field '" + wanted.str() + "'; it has: " + llvm::join(names, ", ") +
              suggest(wanted, names));
}

std::vector<double> readDegrees(const NetCdfVariable &variable) {
  std::vector<double> values = variable.readAll();
  if (StringRef(variable.getText("units")).starts_with_insensitive("rad"))
    for (double &value : values)
      value *= 180 / std::numbers::pi;
  return values;
}

/// Reads bands of rings as they are asked for.
class FieldReader {
public:
  FieldReader(StringRef bytes, const std::string &name)
      : file(bytes), variables(file.listVariables()), field(findField(variables, name)),
        ringAxis(findAxis(kLatitude)), columnAxis(findAxis(kLongitude)) {
    if (ringAxis == columnAxis)
      throw Error("'" + field.path + "' lies on an unstructured grid, not on rings of latitude");
    checkGridSize(field.dimensions[ringAxis].length, field.dimensions[columnAxis].length);
    rings = recognise<RingOrder>(ringAxis, kLatitude);
    columns = recognise<ColumnOrder>(columnAxis, kLongitude);
    double count = 1;
    for (auto [axis, dimension] : llvm::enumerate(field.dimensions)) {
      count *= double(std::max<size_t>(dimension.length, 1));
      if (axis != ringAxis && axis != columnAxis)
        leadingAxes.push_back(axis);
    }
    if (count > kMostValues)
      throw Error("'" + field.path + "' is past the limit of 2^44 elements");
    field.keepChunks();
  }

  /// All but the values.
  [[nodiscard]] StoredArray describe() const {
    StoredArray array{.units = field.getText("units")};
    array.coordinates = {{rings->kind, rings->count, columns->count}, columns->firstLongitude};
    for (size_t axis : leadingAxes) {
      array.shape.push_back(int64_t(field.dimensions[axis].length));
      array.coordinates->axes.push_back(describe(field.dimensions[axis]));
    }
    array.shape.insert(array.shape.end(), {rings->count, columns->count});
    return array;
  }

  double get(int64_t position) {
    int64_t row = position / columns->count;
    if (row < band.begin || row >= band.end)
      load(row);
    int64_t ring = rings->isFromSouth ? band.end - 1 - row : row - band.begin;
    int64_t column = columns->getStored(position % columns->count);
    return values[ringAxis < columnAxis ? ring * columns->count + column
                                        : column * band.size() + ring];
  }

private:
  [[nodiscard]] size_t findAxis(const Marks &marks) const {
    auto isOwn = [&](const NetCdfDimension &dimension) {
      return llvm::any_of(field.dimensions, [&](auto &own) { return own.id == dimension.id; });
    };
    const NetCdfVariable *curved = nullptr;
    for (const NetCdfVariable &variable : variables) {
      if (&variable == &field || variable.dimensions.empty() ||
          !llvm::all_of(variable.dimensions, isOwn))
        continue;
      if (variable.getText("standard_name") == "grid_" + marks.word.str())
        throw Error("'" + field.path + "' lies on a grid with a rotated pole");
      if (!isMarked(variable, marks))
        continue;
      for (auto [axis, dimension] : llvm::enumerate(field.dimensions))
        if (liesAlong(variable, dimension))
          return axis;
      curved = &variable;
    }
    if (curved)
      throw Error("'" + field.path + "' lies on a curvilinear grid: '" + curved->path +
                  "' varies along several axes");
    return field.dimensions.size() - marks.usualPlace;
  }

  /// From the marked variable along `axis`; without one, from the first that fits.
  template <typename Order> [[nodiscard]] Order recognise(size_t axis, const Marks &marks) const {
    auto along = llvm::make_filter_range(variables, [&](const NetCdfVariable &variable) {
      return liesAlong(variable, field.dimensions[axis]);
    });
    for (const NetCdfVariable &variable : along)
      if (isMarked(variable, marks))
        return Order(readDegrees(variable));
    std::string tried;
    for (const NetCdfVariable &variable : along) {
      try {
        return Order(readDegrees(variable));
      } catch (const Error &error) {
        tried = "; if '" + variable.path + "' holds them, " + error.what();
      }
    }
    throw Error("no variable is named or marked as the " + marks.word.str() + "s of '" +
                field.path + "'" + tried);
  }

  [[nodiscard]] Axis describe(const NetCdfDimension &dimension) const {
    Axis axis{dimension.name};
    for (const NetCdfVariable &variable : variables) {
      if (variable.name != dimension.name || !liesAlong(variable, dimension) ||
          dimension.length > kLongestAxisKept)
        continue;
      std::vector<double> found = variable.readAll();
      if (!llvm::all_of(found, [](double value) { return std::isfinite(value); }))
        continue;
      axis.values = std::move(found);
      for (const char *name : {"units", "calendar", "standard_name", "long_name", "positive"})
        if (std::string text = variable.getText(name); !text.empty())
          axis.attributes[name] = text;
    }
    return axis;
  }

  void load(int64_t row) {
    int64_t ring = row % rings->count;
    int64_t height = std::clamp<int64_t>(kBandValues / columns->count, 1, rings->count - ring);
    std::vector<size_t> start(field.dimensions.size());
    std::vector<size_t> counts(start.size(), 1);
    size_t plane = row / rings->count;
    for (size_t axis : llvm::reverse(leadingAxes)) {
      start[axis] = plane % field.dimensions[axis].length;
      plane /= field.dimensions[axis].length;
    }
    start[ringAxis] = std::min(rings->getStored(ring), rings->getStored(ring + height - 1));
    counts[ringAxis] = height;
    counts[columnAxis] = columns->count;
    values = field.read(start, counts);
    band = {row, row + height};
  }

  NetCdfFile file;
  Variables variables;
  const NetCdfVariable &field;
  size_t ringAxis, columnAxis;
  std::vector<size_t> leadingAxes;
  std::optional<RingOrder> rings;
  std::optional<ColumnOrder> columns;
  /// The rows that `values` holds, counted over all leading axes.
  Interval band{};
  std::vector<double> values;
};

} // namespace

bool isNetCdf(StringRef bytes) { return bytes.starts_with("CDF") || bytes.starts_with("\x89HDF"); }

StoredArray parseNetCdf(StringRef bytes, const std::string &variable) {
  auto reader = std::make_shared<FieldReader>(bytes, variable);
  StoredArray array = reader->describe();
  array.at = [reader](int64_t position) { return reader->get(position); };
  return array;
}

} // namespace sphere::files
