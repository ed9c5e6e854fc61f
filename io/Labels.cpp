#include "io/Labels.h"

#include "io/Globe.h"
#include "io/Times.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <cmath>

namespace sphere::files {
namespace {

Coordinate describeLatitudes(const tables::Grid &grid) {
  return {"lat",
          files::listLatitudes(grid),
          {{"units", "degrees_north"}, {"standard_name", "latitude"}}};
}

Coordinate describeLongitudes(const tables::Grid &grid) {
  return {"lon",
          files::listLongitudes(grid),
          {{"units", "degrees_east"}, {"standard_name", "longitude"}}};
}

Coordinate pickEntries(const Coordinate &whole, std::span<const int64_t> indices) {
  Coordinate part{whole.name, {}, whole.attributes};
  for (int64_t index : indices) {
    if (!whole.values.empty())
      part.values.push_back(whole.values[index]);
    if (!whole.texts.empty())
      part.texts.push_back(whole.texts[index]);
  }
  return part;
}

} // namespace

std::string Coordinate::get(const std::string &attribute) const {
  auto found = attributes.find(attribute);
  return found == attributes.end() ? "" : found->second;
}

std::string Coordinate::spellEntry(size_t index) const {
  if (!texts.empty())
    return texts[index];
  if (std::optional<Clock> clock = Clock::find(get("units"), get("calendar")))
    return clock->spell(values[index]);
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.7g", values[index]);
  return get("units").empty() || get("units") == "1" ? text : text + " " + get("units");
}

std::string Coordinate::spellEntries() const {
  constexpr size_t kShown = 6;
  std::string text;
  for (size_t index = 0; index < std::min(size(), kShown); ++index)
    text += (index > 0 ? ", " : "") + spellEntry(index);
  return size() > kShown ? text + ", ..." : text;
}

bool Coordinate::isSameEntry(size_t index, const Coordinate &other, size_t otherIndex) const {
  if (!texts.empty() || !other.texts.empty())
    return !texts.empty() && !other.texts.empty() && texts[index] == other.texts[otherIndex];
  double ours = values[index];
  double theirs = other.values[otherIndex];
  std::optional<Clock> clock = Clock::find(get("units"), get("calendar"));
  std::optional<Clock> otherClock = Clock::find(other.get("units"), other.get("calendar"));
  if (clock && otherClock)
    return clock->spell(ours) == otherClock->spell(theirs);
  // One file may hold as f32 what the other holds as f64.
  return ours == theirs || (ours != std::round(ours) && float(ours) == float(theirs));
}

bool Coordinate::hasSameEntries(const Coordinate &other) const {
  return size() == other.size() &&
         llvm::all_of(llvm::seq(size()), [&](size_t i) { return isSameEntry(i, other, i); });
}

std::vector<Axis> Axis::ofGrid(const tables::Grid &grid) {
  if (!grid.isRectangular())
    return {{{"cell"}, {}, grid, AxisRole::Points}};
  std::vector<Axis> axes = {{describeLatitudes(grid), {}, grid, AxisRole::Rings},
                            {describeLongitudes(grid), {}, grid, AxisRole::Columns}};
  axes[0].attributes["axis"] = "Y";
  axes[1].attributes["axis"] = "X";
  return axes;
}

std::vector<Coordinate> Axis::listCompanions() const {
  if (grid && role == AxisRole::Points)
    return {describeLatitudes(*grid), describeLongitudes(*grid)};
  return companions;
}

Axis Axis::pick(std::span<const int64_t> indices) const {
  Axis part{pickEntries(*this, indices)};
  for (const Coordinate &companion : listCompanions())
    part.companions.push_back(pickEntries(companion, indices));
  return part;
}

std::vector<Coordinate> Axis::toScalars() const {
  std::vector<Coordinate> scalars = listCompanions();
  if (size() > 0)
    scalars.insert(scalars.begin(), static_cast<const Coordinate &>(*this));
  return scalars;
}

std::optional<tables::Grid> Labels::findGrid() const {
  if (!axes.empty() && axes.back().role == AxisRole::Points)
    return axes.back().grid;
  if (axes.size() < 2 || axes.end()[-2].role != AxisRole::Rings ||
      axes.back().role != AxisRole::Columns)
    return std::nullopt;
  const tables::Grid &rings = *axes.end()[-2].grid;
  return tables::Grid{rings.kind, rings.nlat, axes.back().grid->nlon,
                      axes.back().grid->getFirstLongitude()};
}

void Labels::setGrid(const tables::Grid &grid) {
  llvm::copy(Axis::ofGrid(grid), axes.end() - grid.getRank());
}

} // namespace sphere::files
