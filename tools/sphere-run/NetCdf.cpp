#include "tools/sphere-run/NetCdf.h"

#include "runtime/Error.h"
#include "tools/sphere-run/NetCdfLibrary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <mutex>

namespace sphere::run {
namespace {

/// What libnetcdf writes where a variable without a `_FillValue` was never given a value. By
/// convention, every value of a byte is valid.
std::vector<double> getDefaultFill(int type) {
  switch (type) {
  case NetCdfLibrary::kShort:
    return {-32767};
  case NetCdfLibrary::kUnsignedShort:
    return {65535};
  case NetCdfLibrary::kInt:
    return {-2147483647};
  case NetCdfLibrary::kUnsignedInt:
    return {4294967295};
  case NetCdfLibrary::kLong:
    return {-0x1p63};
  case NetCdfLibrary::kUnsignedLong:
    return {0x1p64};
  case NetCdfLibrary::kFloat:
  case NetCdfLibrary::kDouble:
    return {9.9692099683868690e+36};
  default:
    return {};
  }
}

struct Variable {
  int id;
  std::string name;
  int type;
  std::vector<int> dimensions;
};

class File {
public:
  explicit File(llvm::StringRef bytes) {
    library.check(
        library.openMemory("input", 0, bytes.size(), const_cast<char *>(bytes.data()), &id));
  }
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File() { library.close(id); }

  [[nodiscard]] std::vector<Variable> listVariables() const {
    int count = 0;
    library.check(library.countVariables(id, &count));
    std::vector<Variable> variables;
    for (int variable = 0; variable < count; ++variable) {
      std::array<char, NetCdfLibrary::kLongestName + 1> name{};
      int type = 0;
      int rank = 0;
      library.check(library.getVariableName(id, variable, name.data()));
      library.check(library.getType(id, variable, &type));
      library.check(library.getRank(id, variable, &rank));
      variables.push_back({variable, name.data(), type, std::vector<int>(rank)});
      library.check(library.getDimensions(id, variable, variables.back().dimensions.data()));
    }
    return variables;
  }

  [[nodiscard]] size_t getLength(int dimension) const {
    size_t length = 0;
    library.check(library.getLength(id, dimension, &length));
    return length;
  }

  /// Empty if it is absent or no number.
  [[nodiscard]] std::vector<double> getAttribute(int variable, const char *name) const {
    size_t length = 0;
    library.getAttributeLength(id, variable, name, &length);
    std::vector<double> values(length);
    return length > 0 && library.getAttribute(id, variable, name, values.data()) == 0
               ? values
               : std::vector<double>();
  }

  /// The last axis, at `start` of the others.
  [[nodiscard]] std::vector<double> readRow(const Variable &variable,
                                            std::vector<size_t> start) const {
    std::vector<size_t> counts(start.size(), 1);
    start.push_back(0);
    counts.push_back(getLength(variable.dimensions.back()));
    std::vector<double> values(counts.back());
    library.check(library.read(id, variable.id, start.data(), counts.data(), values.data()));
    return values;
  }

private:
  /// The library is not safe across threads, and ranks may be threads.
  static inline std::mutex mutex;
  std::unique_lock<std::mutex> lock{mutex};
  const NetCdfLibrary &library = NetCdfLibrary::get();
  int id = 0;
};

const Variable &findField(const std::vector<Variable> &variables, const std::string &name) {
  std::vector<const Variable *> fields;
  for (const Variable &variable : variables)
    if (variable.dimensions.size() >= 2)
      fields.push_back(&variable);
  if (fields.empty())
    throw Error("it has no variable with two or more axes");
  for (const Variable *field : fields)
    if (name.empty() ? fields.size() == 1 : field->name == name)
      return *field;
  throw Error(
      (name.empty() ? "give one of its fields as FILE:VARIABLE: "
                    : "it has no field '" + name + "'; it has: ") +
      llvm::join(llvm::map_range(fields, [](const Variable *field) { return field->name; }), ", "));
}

/// Reads rows as they are asked for, so that a rank reads only its own.
class FieldReader {
public:
  FieldReader(llvm::StringRef bytes, const std::string &name)
      : file(bytes), variables(file.listVariables()), field(findField(variables, name)) {
    for (int dimension : field.dimensions)
      shape.push_back(int64_t(file.getLength(dimension)));
    arrangeRows();
    arrangeColumns();
    missing = file.getAttribute(field.id, "_FillValue");
    if (missing.empty())
      missing = getDefaultFill(field.type);
    llvm::append_range(missing, file.getAttribute(field.id, "missing_value"));
    for (double factor : file.getAttribute(field.id, "scale_factor"))
      scale = factor;
    for (double term : file.getAttribute(field.id, "add_offset"))
      offset = term;
  }

  [[nodiscard]] const std::vector<int64_t> &getShape() const { return shape; }

  double get(int64_t position) {
    if (position / shape.back() != currentRow)
      load(position / shape.back());
    double stored = values[(position + firstColumn) % shape.back()];
    if (std::isnan(stored) ||
        llvm::any_of(missing, [&](double mark) { return float(mark) == float(stored); }))
      throw Error("'" + field.name + "' has missing values");
    return stored * scale + offset;
  }

private:
  /// The first variable along only that dimension whose values `fit`; its name need not be the
  /// dimension's.
  template <typename Fits>
  std::vector<double> findCoordinates(int dimension, const char *what, Fits fit) {
    for (const Variable &variable : variables)
      if (variable.dimensions == std::vector{dimension})
        if (std::vector<double> found = file.readRow(variable, {}); found.size() >= 2 && fit(found))
          return found;
    throw Error("'" + field.name + "' has no " + what);
  }

  void arrangeRows() {
    auto spanTheGlobe = [](const std::vector<double> &latitudes) {
      double step = 180 / double(latitudes.size());
      auto isMirrored = [&](double a, double b) { return std::abs(a + b) < 0.05 * step; };
      return (llvm::is_sorted(latitudes) || llvm::is_sorted(latitudes, std::greater())) &&
             std::abs(latitudes[0]) < 90.001 && std::abs(latitudes[0]) > 90 - 1.01 * step &&
             llvm::all_of_zip(latitudes, llvm::reverse(latitudes), isMirrored);
    };
    isFromSouth = findCoordinates(field.dimensions.end()[-2],
                                  "latitudes from pole to pole on its last axis but one",
                                  spanTheGlobe)[0] < 0;
  }

  void arrangeColumns() {
    auto closeTheCircle = [&](const std::vector<double> &longitudes) {
      shape.back() =
          std::ssize(longitudes) -
          int(std::abs(longitudes.back() - longitudes[0] - 360) < 90 / double(longitudes.size()));
      double step = 360 / double(shape.back());
      return llvm::all_of(llvm::enumerate(longitudes), [&](auto entry) {
        return std::abs(entry.value() - longitudes[0] - step * double(entry.index())) < 0.05 * step;
      });
    };
    double west =
        findCoordinates(field.dimensions.back(),
                        "even longitudes all around the globe on its last axis", closeTheCircle)[0];
    double zero = std::fmod(std::fmod(-west, 360) + 360, 360) * double(shape.back()) / 360;
    if (std::abs(zero - std::round(zero)) > 0.05)
      throw Error(llvm::formatv("it has no column at longitude 0: its first is at {0:F3}", west));
    firstColumn = std::lround(zero);
  }

  void load(int64_t row) {
    currentRow = row;
    std::vector<size_t> start(shape.size() - 1);
    for (size_t axis = start.size(); axis-- > 0; row /= shape[axis])
      start[axis] = row % shape[axis];
    if (isFromSouth)
      start.back() = shape.end()[-2] - 1 - start.back();
    values = file.readRow(field, start);
  }

  File file;
  std::vector<Variable> variables;
  const Variable &field;
  std::vector<int64_t> shape;
  bool isFromSouth = false;
  int64_t firstColumn = 0;
  std::vector<double> missing;
  double scale = 1;
  double offset = 0;
  int64_t currentRow = -1;
  std::vector<double> values;
};

} // namespace

bool isNetCdf(llvm::StringRef bytes) {
  return bytes.starts_with("CDF") || bytes.starts_with("\x89HDF");
}

StoredArray parseNetCdf(llvm::StringRef bytes, const std::string &variable) {
  auto reader = std::make_shared<FieldReader>(bytes, variable);
  return {reader->getShape(), [reader](int64_t position) { return reader->get(position); }};
}

} // namespace sphere::run
