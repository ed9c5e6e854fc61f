#include "io/Selection.h"

#include "io/Times.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace sphere::files {
namespace {

int64_t findEntry(const Coordinate &coordinate, int64_t extent, StringRef entry) {
  if (StringRef number = entry; number.consume_front("@")) {
    int64_t index = 0;
    if (number.getAsInteger(10, index) || index < -extent || index >= extent)
      throw Error("'" + coordinate.name + "' has " + std::to_string(extent) +
                  " entries, so none is at " + entry.str());
    return index < 0 ? index + extent : index;
  }
  Coordinate wanted{"", {}, coordinate.attributes};
  std::optional<Clock> clock = Clock::find(coordinate.get("units"), coordinate.get("calendar"));
  if (std::optional<double> counted = clock ? clock->count(entry) : std::nullopt)
    wanted.values = {*counted};
  else if (double number = 0; coordinate.texts.empty() && !entry.getAsDouble(number))
    wanted.values = {number};
  else
    wanted.texts = {entry.str()};
  auto found = llvm::filter_to_vector(
      llvm::seq(coordinate.size()), [&](size_t i) { return wanted.isSameEntry(0, coordinate, i); });
  if (found.size() == 1)
    return int64_t(found.front());
  throw Error("'" + coordinate.name + "' has " +
              (found.empty() ? "no entry " : "several entries ") + entry.str() +
              (coordinate.size() > 0 ? "; it has " + coordinate.spellEntries() : "") +
              "; @N picks the entry at position N");
}

} // namespace

void select(StoredArray &array, const Selection &selection) {
  if (selection.entries.empty())
    throw Error("the selection from '" + selection.axis + "' names no entry");
  std::optional<tables::Grid> grid = array.labels.findGrid();
  std::vector<std::string> names;
  for (size_t axis = 0; axis + (grid ? grid->getRank() : 0) < array.shape.size(); ++axis) {
    std::vector<Coordinate> coordinates = array.labels.axes[axis].companions;
    coordinates.insert(coordinates.begin(),
                       static_cast<const Coordinate &>(array.labels.axes[axis]));
    for (const Coordinate &coordinate : coordinates) {
      if (!coordinate.name.empty())
        names.push_back(coordinate.name);
      if (coordinate.name != selection.axis)
        continue;
      std::vector<int64_t> indices;
      indices.reserve(selection.entries.size());
      for (StringRef entry : selection.entries)
        indices.push_back(findEntry(coordinate, array.shape[axis], entry));
      return array.pick(axis, indices);
    }
  }
  throw Error("it has no axis '" + selection.axis + "' to select from; it has " +
              (names.empty() ? "none" : llvm::join(names, ", ")) + suggest(selection.axis, names));
}

} // namespace sphere::files
