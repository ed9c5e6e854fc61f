#include "io/NetCdfCoordinates.h"

#include "io/NetCdfLibrary.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace sphere::files {

void setAttribute(int file, int variable, const std::string &name, const std::string &text) {
  NetCdfLibrary::call(&NetCdfLibrary::writeText, file, variable, name.c_str(), text.size(),
                      text.data());
}

std::string NetCdfCoordinates::claim(const std::string &name) {
  std::string claimed = name;
  for (int number = 2; !names.insert(claimed).second; ++number)
    claimed = name + "_" + std::to_string(number);
  return claimed;
}

int NetCdfCoordinates::addDimension(const std::string &name, size_t length) const {
  int dimension = 0;
  NetCdfLibrary::call(&NetCdfLibrary::defineDimension, file, name.c_str(), length, &dimension);
  return dimension;
}

// Texts are arrays of characters, which classic files can hold too.
void NetCdfCoordinates::addVariable(const std::string &name, Coordinate coordinate,
                                    std::vector<int> dimensions) {
  std::string bytes(reinterpret_cast<const char *>(coordinate.values.data()),
                    coordinate.values.size() * sizeof(double));
  if (!coordinate.texts.empty()) {
    size_t width =
        std::max<size_t>(1, std::ranges::max(coordinate.texts, {}, &std::string::size).size());
    dimensions.push_back(addDimension(claim(name + "_letter"), width));
    coordinate.attributes["_Encoding"] = "utf-8";
    for (const std::string &text : coordinate.texts)
      bytes += text + std::string(width - text.size(), '\0');
  }
  int variable = 0;
  NetCdfLibrary::call(&NetCdfLibrary::defineVariable, file, name.c_str(),
                      int(coordinate.texts.empty() ? NetCdfLibrary::kDouble : NetCdfLibrary::kChar),
                      int(dimensions.size()), dimensions.data(), &variable);
  for (const auto &[key, text] : coordinate.attributes)
    setAttribute(file, variable, key, text);
  contents[variable] = std::move(bytes);
}

std::pair<int, int> NetCdfCoordinates::defineUnlimited(const Coordinate &coordinate) {
  std::string name = claim(coordinate.name);
  int dimension = addDimension(name, NetCdfLibrary::kUnlimited);
  addVariable(name, coordinate, {dimension});
  return {dimension, contents.extract(std::prev(contents.end())).key()};
}

const NetCdfCoordinates::DefinedAxis &NetCdfCoordinates::find(const Axis &axis, int64_t length) {
  for (const DefinedAxis &known : axes)
    if (known.length == length && static_cast<const Coordinate &>(known.axis) == axis &&
        known.axis.companions == axis.companions &&
        (axis.role != AxisRole::Points || known.axis.grid == axis.grid))
      return known;
  std::string name = claim(axis.name);
  DefinedAxis defined{axis, length, addDimension(name, length), ""};
  if (axis.size() > 0)
    addVariable(name, static_cast<const Coordinate &>(axis), {defined.dimension});
  for (const Coordinate &companion : axis.listCompanions()) {
    name = claim(companion.name);
    addVariable(name, companion, {defined.dimension});
    defined.companions += " " + name;
  }
  return axes.emplace_back(std::move(defined));
}

int NetCdfCoordinates::define(const Axis &axis, int64_t length) {
  return find(axis, length).dimension;
}

// It has the attributes of CF, and those that ICON and CDO used before them.
std::string NetCdfCoordinates::defineMapping(const tables::Grid &grid) {
  auto [entry, isNew] = mappings.try_emplace(grid);
  if (!isNew)
    return entry->second;
  std::string order = grid.kind == tables::GridKind::Healpix ? "ring" : "nested";
  entry->second = claim("crs");
  addVariable(entry->second,
              {"",
               {0},
               {{"grid_mapping_name", "healpix"},
                {"indexing_scheme", order},
                {"healpix_order", order.substr(0, 4)}}},
              {});
  auto setNumber = [&](const char *name, double number) {
    NetCdfLibrary::call(&NetCdfLibrary::writeNumbers, file, contents.rbegin()->first, name,
                        int(NetCdfLibrary::kInt), size_t(1), &number);
  };
  auto nside = uint64_t(grid.getResolution());
  setNumber("healpix_nside", double(nside));
  if (std::has_single_bit(nside))
    setNumber("refinement_level", std::countr_zero(nside));
  return entry->second;
}

void NetCdfCoordinates::attach(int variable, const Labels &labels, std::span<const int64_t> shape) {
  std::string listed;
  for (auto [axis, length] : llvm::zip(labels.axes, shape))
    listed += find(axis, length).companions;
  for (const Coordinate &scalar : labels.scalars) {
    auto known = std::ranges::find(scalars, scalar, &std::pair<Coordinate, std::string>::first);
    if (known == scalars.end()) {
      known = scalars.emplace(known, scalar, claim(scalar.name));
      addVariable(known->second, scalar, {});
    }
    listed += " " + known->second;
  }
  if (!listed.empty())
    setAttribute(file, variable, "coordinates", listed.substr(1));
  if (std::optional<tables::Grid> grid = labels.findGrid(); grid && grid->isHealpix())
    setAttribute(file, variable, "grid_mapping", defineMapping(*grid));
}

void NetCdfCoordinates::write() const {
  for (const auto &[variable, bytes] : contents)
    NetCdfLibrary::call(&NetCdfLibrary::writeWhole, file, variable, bytes.data());
}

} // namespace sphere::files
