#include "tools/sphere-run/InputLabels.h"

#include "io/Globe.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using llvm::formatv;

namespace sphere::run {
namespace {

bool startAlike(double a, double b, int64_t columns) {
  return std::abs(std::remainder(a - b, 360)) <= files::kToleranceInSteps * 360 / double(columns);
}

/// The labels of two axes of grids may differ by their rounding.
bool haveSameLabels(const files::Axis &a, const files::Axis &b) {
  if (!a.grid || !b.grid || a.role != b.role)
    return a.hasSameEntries(b);
  if (a.role == AxisRole::Columns)
    return startAlike(a.grid->getFirstLongitude(), b.grid->getFirstLongitude(), a.grid->nlon);
  return files::haveSameRings(*a.grid, *b.grid);
}

bool isLabelled(const files::Axis &axis) { return axis.size() > 0 || axis.grid; }

/// The labels of an axis whose own coordinate is missing may be those of a companion.
const files::Coordinate &getKey(const files::Axis &axis) {
  if (axis.size() == 0 && !axis.companions.empty())
    return axis.companions.front();
  return axis;
}

bool isPermuted(const files::Coordinate &a, const files::Coordinate &b) {
  auto sort = [](const files::Coordinate &labels) {
    files::Coordinate sorted = labels;
    llvm::sort(sorted.values);
    llvm::sort(sorted.texts);
    return sorted;
  };
  return sort(a).hasSameEntries(sort(b));
}

void appendLabels(files::Coordinate &into, const files::Coordinate &more) {
  llvm::append_range(into.values, more.values);
  llvm::append_range(into.texts, more.texts);
}

/// The degrees or the orders of coefficients.
files::Axis labelModes(AxisRole role, int64_t extent) {
  std::string name = role == AxisRole::Degrees ? "degree" : "order";
  auto numbers = llvm::seq(extent);
  return {{name, {numbers.begin(), numbers.end()}, {{"long_name", "spherical harmonic " + name}}}};
}

bool holdsModes(AxisRole role) { return role == AxisRole::Degrees || role == AxisRole::Orders; }

/// A file of coefficients may have been transposed or reordered since it was written.
void checkModes(const files::Axis &axis, const AxisTrace::Source &source) {
  files::Axis wanted = labelModes(source.role, source.extent);
  if (axis.get("long_name").starts_with("spherical harmonic ") &&
      (axis.get("long_name") != wanted.get("long_name") || !axis.hasSameEntries(wanted)))
    throw Error(
        formatv("its axis '{0}' holds ({1}), but the graph takes it to be the {2}s from 0 up",
                axis.name, axis.spellEntries(), wanted.name));
}

} // namespace

void InputLabels::add(const std::string &input, files::StoredArray &array) {
  for (const AxisTrace::Source &source : trace.sources)
    if (source.input == input && holdsModes(source.role))
      checkModes(array.labels.axes[source.axis], source);
  std::optional<tables::Grid> own = array.labels.findGrid();
  for (const AxisTrace::Source &source : trace.sources) {
    if (!own || source.input != input || source.grids.empty() ||
        source.axis + own->getRank() < std::ssize(array.shape))
      continue;
    const tables::Grid &expected = source.grids.front();
    const files::Axis &axis = array.labels.axes[source.axis];
    auto fits = [&](const tables::Grid &grid) { return files::haveSameRings(grid, *own); };
    if (source.role != axis.role ||
        (source.role != AxisRole::Columns && llvm::none_of(source.grids, fits)))
      throw Error("its grid is " + files::nameGrid(*own) + ", but the graph takes it to be " +
                  files::nameGrid(expected));
    if (source.role != AxisRole::Columns)
      continue;
    if (expected.firstLongitude) {
      inputs[input] = array.labels;
      if (array.startAt(*expected.firstLongitude))
        continue;
      // Unless the graph states it, another input has set it.
      for (const auto &[name, labels] : inputs)
        if (std::optional<tables::Grid> grid = labels.findGrid();
            grid && grid->firstLongitude == expected.firstLongitude)
          frame = {name, *expected.firstLongitude};
      if (!frame)
        throw Error(formatv(
            "its columns start at longitude {0:F3}, but the graph takes them to start at {1:F3}",
            own->getFirstLongitude(), *expected.firstLongitude));
    } else if (!frame) {
      frame = {input, own->getFirstLongitude()};
    }
    if (!startAlike(own->getFirstLongitude(), frame->second, own->nlon))
      throw Error(
          formatv("its columns start at longitude {0:F3}, but those of input '{1}' at {2:F3}; {3}",
                  own->getFirstLongitude(), frame->first, frame->second,
                  expected.firstLongitude ? "sphere.resample leads from one to the other"
                                          : "state first_longitude on the grids of the graph"));
  }
  inputs[input] = array.labels;
}

const files::Labels *InputLabels::find(const std::string &input) const {
  auto found = inputs.find(input);
  return found == inputs.end() ? nullptr : &found->second;
}

files::Axis InputLabels::resolve(const AxisTrace::Source &source) const {
  const files::Labels *labels = find(source.input);
  if (labels && !labels->axes[source.axis].name.empty() &&
      (isLabelled(labels->axes[source.axis]) || source.role == AxisRole::Unknown))
    return labels->axes[source.axis];
  if (source.grids.size() == 1) {
    tables::Grid grid = source.grids.front();
    if (grid.isRectangular() && !grid.firstLongitude && frame)
      grid.firstLongitude = frame->second;
    return files::Axis::ofGrid(grid)[source.role == AxisRole::Columns ? 1 : 0];
  }
  return holdsModes(source.role) ? labelModes(source.role, source.extent) : files::Axis();
}

files::Axis InputLabels::resolve(const AxisTrace::Origin &origin) const {
  std::map<int64_t, files::Axis> wholes;
  std::optional<files::Axis> joined;
  for (const AxisTrace::Run &run : origin.runs) {
    const AxisTrace::Source &source = trace.sources[run.source];
    auto [whole, isNew] = wholes.try_emplace(run.source);
    if (isNew)
      whole->second = resolve(source);
    if (whole->second.name.empty() ||
        (origin.runs.size() == 1 && run.step == 1 && run.count == source.extent))
      return whole->second;
    std::vector<int64_t> indices(run.count);
    for (int64_t i = 0; i < run.count; ++i)
      indices[i] = run.start + i * run.step;
    files::Axis part = whole->second.pick(indices);
    if (!joined) {
      joined = std::move(part);
      continue;
    }
    auto continues = [](const files::Coordinate &a, const files::Coordinate &b) {
      return a.name == b.name && a.attributes == b.attributes &&
             a.values.empty() == b.values.empty() && a.texts.empty() == b.texts.empty();
    };
    if (!continues(*joined, part) ||
        !llvm::all_of_zip(joined->companions, part.companions, continues))
      return {};
    appendLabels(*joined, part);
    for (auto [ours, theirs] : llvm::zip(joined->companions, part.companions))
      appendLabels(ours, theirs);
  }
  return joined.value_or(files::Axis());
}

std::string InputLabels::compare(const Member &first, const Member &second) const {
  const files::Coordinate &ours = getKey(first.axis);
  const files::Coordinate &theirs = getKey(second.axis);
  std::string pairing =
      formatv("the graph pairs the axis '{0}' of input '{1}' with the axis '{2}' of input '{3}'",
              first.axis.name, first.input, second.axis.name, second.input);
  auto hasAxis = [&](const Member &member, const std::string &name) {
    return name != member.axis.name && llvm::any_of(inputs.at(member.input).axes,
                                                    [&](auto &axis) { return axis.name == name; });
  };
  if (hasAxis(first, second.axis.name) && hasAxis(second, first.axis.name))
    throw Error(pairing +
                ", since the two files have those axes in different orders; transpose one of them");
  if (first.axis.grid && second.axis.grid && first.axis.role == second.axis.role) {
    if (haveSameLabels(first.axis, second.axis))
      return "";
    if (first.axis.role != AxisRole::Columns)
      return formatv("{0}, but one lies on {1} and the other on {2}", pairing,
                     files::nameGrid(*first.axis.grid), files::nameGrid(*second.axis.grid));
    throw Error(formatv("input '{0}' does not fit: its columns start at longitude {1:F3}, but "
                        "those of input '{2}' at {3:F3}; "
                        "sphere.resample leads from one to the other",
                        second.input, theirs.values.front(), first.input, ours.values.front()));
  }
  if (ours.size() == 0 || theirs.size() == 0 || ours.hasSameEntries(theirs))
    return "";
  pairing += formatv(", but they hold ({0}) and ({1})", ours.spellEntries(), theirs.spellEntries());
  if (isPermuted(ours, theirs) && !first.axis.grid && !second.axis.grid)
    throw Error(formatv("{0}; --select {1}:{2}=VALUE,... reads the entries in another order",
                        pairing, second.input, theirs.name));
  return pairing;
}

std::vector<std::string> InputLabels::compare() const {
  std::vector<std::string> doubts;
  for (const std::vector<AxisTrace::Origin> &family : trace.families) {
    std::vector<Member> members;
    for (const AxisTrace::Origin &origin : family) {
      const AxisTrace::Source &source =
          trace.sources[origin.runs.empty() ? 0 : origin.runs.front().source];
      const files::Labels *labels = origin.runs.empty() ? nullptr : find(source.input);
      if (!labels || labels->axes[source.axis].name.empty())
        continue;
      Member member{source.input, resolve(origin)};
      // What a graph does with the axes of one input is its author's choice.
      for (const Member &earlier : members)
        if (std::string doubt = earlier.input == member.input ? "" : compare(earlier, member);
            !doubt.empty() && !llvm::is_contained(doubts, doubt))
          doubts.push_back(doubt);
      if (!member.axis.name.empty())
        members.push_back(std::move(member));
    }
  }
  if (frame && frame->second != 0 &&
      trace.needsLongitudes([&](auto &name) { return inputs.contains(name); }))
    doubts.push_back(formatv(
        "input '{0}' starts at longitude {1:F3}, but the program was compiled without knowing "
        "that, so its "
        "longitudes and phases count from there; state first_longitude on the grids of the graph",
        frame->first, frame->second));
  return doubts;
}

files::Axis InputLabels::agree(std::span<const AxisTrace::Origin> origins) const {
  files::Axis agreed;
  bool isDisputed = false;
  for (const AxisTrace::Origin &origin : origins) {
    files::Axis axis = origin.isPart ? files::Axis() : resolve(origin);
    if (axis.name.empty())
      continue;
    if (agreed.name.empty() || (!isDisputed && !isLabelled(agreed) && agreed.companions.empty())) {
      agreed = std::move(axis);
      continue;
    }
    std::erase_if(agreed.companions, [&](const files::Coordinate &ours) {
      auto theirs = std::ranges::find(axis.companions, ours.name, &files::Coordinate::name);
      return theirs != axis.companions.end() && !ours.hasSameEntries(*theirs);
    });
    if (!isLabelled(axis) || (!isDisputed && haveSameLabels(agreed, axis)))
      continue;
    if (agreed.name != axis.name)
      return {};
    agreed = {{agreed.name}};
    isDisputed = true;
  }
  return agreed;
}

std::vector<files::Coordinate> InputLabels::findScalars(const AxisTrace::Result &result) const {
  std::vector<files::Coordinate> all;
  for (const std::string &input : result.inputs)
    if (const files::Labels *labels = find(input))
      llvm::append_range(all, labels->scalars);
  for (const AxisTrace::Origin &origin : result.dropped)
    llvm::append_range(all, agree({&origin, 1}).toScalars());
  std::vector<files::Coordinate> agreed;
  for (const files::Coordinate &scalar : all)
    if (std::ranges::find(agreed, scalar.name, &files::Coordinate::name) == agreed.end() &&
        llvm::all_of(all, [&](const files::Coordinate &other) {
          return other.name != scalar.name || other.hasSameEntries(scalar);
        }))
      agreed.push_back(scalar);
  return agreed;
}

files::Labels InputLabels::labelResult(const std::string &name,
                                       const std::vector<int64_t> &shape) const {
  const AxisTrace::Result &result = trace.results.at(name);
  files::Labels labels{.scalars = findScalars(result)};
  for (const std::vector<AxisTrace::Origin> &origins : result.axes)
    labels.axes.push_back(agree(origins));
  labels.axes.resize(shape.size());
  // After a pad and a convolution, or an FFT and its inverse, only the extents tell the grid.
  for (const std::string &input : result.inputs) {
    std::optional<tables::Grid> grid = find(input) ? find(input)->findGrid() : std::nullopt;
    if (!grid || !llvm::ArrayRef(shape).take_back(grid->getRank()).equals(grid->getShape()))
      continue;
    for (auto [axis, origins, ofGrid] :
         llvm::zip(llvm::reverse(labels.axes), llvm::reverse(result.axes),
                   llvm::reverse(find(input)->axes)))
      if (ofGrid.grid && origins.empty() && axis.name.empty())
        axis = ofGrid;
  }
  // A coordinate that varies along an axis is not also fixed, and one that the result has summed
  // over holds for one of its inputs alone.
  std::erase_if(labels.scalars, [&](const files::Coordinate &scalar) {
    return llvm::any_of(result.inputs,
                        [&](const std::string &input) {
                          const files::Labels *own = find(input);
                          return own && result.dropped.empty() &&
                                 llvm::any_of(own->axes,
                                              [&](auto &axis) { return axis.name == scalar.name; });
                        }) ||
           llvm::any_of(labels.axes, [&](auto &axis) { return axis.name == scalar.name; });
  });
  return labels;
}

} // namespace sphere::run
