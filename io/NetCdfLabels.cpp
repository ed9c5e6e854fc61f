#include "io/NetCdfLabels.h"

#include "io/Placement.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using llvm::StringRef;

namespace sphere::files {
namespace {

constexpr double kLongestAxisKept = 1 << 22;

void addNames(llvm::StringSet<> &names, const NetCdfVariable &variable, const char *attribute) {
  std::string text = variable.getText(attribute);
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  names.insert_range(words);
}

bool liesAlong(const NetCdfVariable &variable, const Dimension &dimension) {
  return variable.getEntryDimensions().size() == 1 && variable.dimensions[0].id == dimension.id;
}

/// Gives nothing if some of its entries are missing.
std::optional<Coordinate> readCoordinate(const NetCdfVariable &variable) {
  if (variable.countValues() > kLongestAxisKept)
    return std::nullopt;
  Coordinate coordinate{variable.name};
  if (variable.holdsNumbers())
    coordinate.values = variable.readAll();
  coordinate.texts = variable.readTexts();
  for (const char *name : {"units", "calendar", "standard_name", "long_name", "positive"})
    if (std::string text = variable.getText(name); !text.empty())
      coordinate.attributes[name] = text;
  bool isWhole = llvm::all_of(coordinate.values, [](double value) { return std::isfinite(value); });
  return isWhole && coordinate.size() > 0 ? std::optional(coordinate) : std::nullopt;
}

} // namespace

bool hasPoints(std::span<const NetCdfVariable> variables, const NetCdfVariable &variable) {
  auto marksOwnAxis = [&](const NetCdfVariable &other) {
    return liesAlong(other, variable.dimensions[0]) && marksPlaces(other);
  };
  return variable.dimensions.size() == 1 &&
         (llvm::count_if(variables, marksOwnAxis) >= 2 ||
          !variable.getText("grid_mapping").empty() || !variable.getText("CDI_grid_type").empty());
}

const NetCdfVariable &findField(std::span<const NetCdfVariable> variables, StringRef wanted,
                                bool takesAnyShape) {
  llvm::StringSet<> described;
  for (const NetCdfVariable &variable : variables)
    for (const char *attribute :
         {"bounds", "climatology", "coordinates", "grid_mapping", "points_per_latitude",
          "accumulated_points_per_latitude", "CDI_grid_reduced_points"})
      addNames(described, variable, attribute);
  auto isData = [&](const NetCdfVariable &variable) {
    return variable.holdsNumbers() && !described.contains(variable.name) &&
           !StringRef(variable.name).ends_with("_bnds") && !marksPlaces(variable) &&
           (variable.dimensions.size() != 1 || variable.dimensions[0].name != variable.name);
  };
  wanted.consume_front("/");
  std::vector<const NetCdfVariable *> fields;
  for (const NetCdfVariable &variable : variables) {
    if (variable.path == wanted &&
        (isData(variable) || (variable.holdsNumbers() && variable.dimensions.size() >= 2)))
      return variable;
    if (isData(variable) &&
        (takesAnyShape || variable.dimensions.size() >= 2 || hasPoints(variables, variable)))
      fields.push_back(&variable);
  }
  if (fields.empty())
    throw Error("it has no variable with two or more axes, and none on a ring grid");
  if (wanted.empty() && fields.size() == 1)
    return *fields.front();
  auto names = llvm::map_range(fields, [](const NetCdfVariable *field) { return field->path; });
  if (wanted.empty())
    throw Error("name one of its fields, on a command line as FILE:VARIABLE: " +
                llvm::join(names, ", "));
  throw Error("it has no field '" + wanted.str() + "'; it has: " + llvm::join(names, ", ") +
              suggest(wanted, names));
}

Labels readLabels(std::span<const NetCdfVariable> variables, const NetCdfVariable &field,
                  std::span<const size_t> axes) {
  llvm::StringSet<> listed;
  addNames(listed, field, "coordinates");
  Labels labels{.units = field.getText("units")};
  for (size_t index : axes) {
    const Dimension &dimension = field.dimensions[index];
    Axis &axis = labels.axes.emplace_back(Coordinate{dimension.name});
    for (const NetCdfVariable &variable : variables) {
      bool isOwn = variable.name == dimension.name;
      if (!liesAlong(variable, dimension) || !(isOwn || listed.contains(variable.name)))
        continue;
      if (std::optional<Coordinate> coordinate = readCoordinate(variable))
        (isOwn ? axis : axis.companions.emplace_back()) = *coordinate;
    }
  }
  for (const NetCdfVariable &variable : variables)
    if (listed.contains(variable.name) && variable.getEntryDimensions().empty() &&
        variable.getText("grid_mapping_name").empty())
      if (std::optional<Coordinate> coordinate = readCoordinate(variable))
        labels.scalars.push_back(*coordinate);
  return labels;
}

} // namespace sphere::files
