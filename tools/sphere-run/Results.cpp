#include "tools/sphere-run/Results.h"

#include "io/Npy.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Plot.h"

#include "llvm/ADT/StringExtras.h"

#include <deque>
#include <set>

#include <sys/resource.h>

namespace fs = std::filesystem;

namespace sphere::run {
namespace {

/// Well below the usual limit of a process.
constexpr size_t kMostOpenFiles = 128;

/// A result that feeds an input is the same quantity, so it gets the labels of that input.
files::OutputVariable label(const runtime::TensorInfo &result, const CommandLine &line,
                            const InputLabels &inputs) {
  files::Labels labels = inputs.labelResult(result.name, result.getHostShape());
  for (const auto &[argument, fed] : line.compile.feeds)
    if (const files::Labels *own = inputs.find(argument);
        own && fed == result.name && own->findGrid())
      labels = *own;
  if (line.steps > 0) {
    // These held at the start, and the steps of the rollout now count on from there.
    auto isOutdated = [](const files::Coordinate &coordinate) {
      return coordinate.name == "valid_time" ||
             coordinate.get("standard_name") == "forecast_period";
    };
    std::erase_if(labels.scalars, isOutdated);
    for (files::Axis &axis : labels.axes)
      std::erase_if(axis.companions, isOutdated);
  }
  return {result, labels};
}

/// Says where the field with that number lies on the axes before the grid's.
std::string describePlace(const files::OutputVariable &variable, size_t leadingAxes,
                          uint64_t field) {
  std::vector<std::string> parts;
  for (size_t axis = leadingAxes; axis-- > 0; field /= variable.tensor.shape[axis]) {
    const files::Axis &labels = variable.labels.axes[axis];
    uint64_t index = field % variable.tensor.shape[axis];
    if (labels.size() > 0)
      parts.push_back(labels.name + " " + labels.spellEntry(index));
    else if (variable.tensor.shape[axis] > 1)
      parts.push_back("entry " + std::to_string(index) + " of " +
                      (labels.name.empty() ? "axis " + std::to_string(axis) : labels.name));
  }
  std::ranges::reverse(parts);
  for (const files::Coordinate &scalar : variable.labels.scalars)
    parts.push_back(scalar.name + " " + scalar.spellEntry(0));
  return llvm::join(parts, ", ");
}

/// The files of a rollout stay open, and may be many.
void allowMostOpenFiles() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

} // namespace

ResultFiles::ResultFiles(const CommandLine &line, const Program &program, const InputLabels &inputs)
    : line(line) {
  const std::vector<runtime::TensorInfo> &parts = program.getSignature().outputs;
  for (const runtime::TensorInfo &part : parts)
    outputs.push_back(label(part.getWhole(), line, inputs));
  for (const auto &[name, path] : line.outputs) {
    size_t index = findTensor(parts, name, "output");
    if (files::namesNetCdf(path))
      collections[path].push_back(index);
    else if (!fs::path(path).has_extension() || fs::path(path).extension() == ".npy")
      arrays.emplace_back(index, path);
    else
      throw Error("cannot write '" + path + "': results are written as .npy, .nc, .cdf or .nc4");
  }
  if (!line.plot.empty())
    choosePlot();
  for (const auto &[name, units] : line.units) {
    size_t index = findTensor(parts, name, "output");
    outputs[index].labels.units = units;
    if ((!line.outputs.contains(name) || !files::namesNetCdf(line.outputs.at(name))) &&
        (line.plot.empty() || index != plotted))
      throw Error("--units is given for '" + name +
                  "', which is not written to a NetCDF file or plotted");
  }
  for (const auto &[path, indices] : collections)
    files::checkNetCdf(path, select(indices));
  if (!line.outputFolder.empty()) {
    std::error_code error;
    if (fs::create_directories(line.outputFolder, error); error)
      throw Error("cannot create '" + line.outputFolder + "': " + error.message());
    for (size_t i = 0; i < parts.size(); ++i)
      arrays.emplace_back(i, fs::path(line.outputFolder) / (parts[i].name + ".npy"));
  }
  checkPaths();
  if (line.steps > 0)
    openStepFiles();
}

void ResultFiles::openStepFiles() {
  allowMostOpenFiles();
  for (const auto &[path, indices] : collections) {
    std::vector<StepFiles::Variable> variables;
    for (size_t index : indices)
      variables.push_back(
          {index, outputs[index].tensor.name, widen(outputs[index].tensor.element)});
    steps.add(files::growNetCdf(path, select(indices), line.stepLength), variables);
  }
  for (const auto &[index, path] : arrays) {
    runtime::TensorInfo stored = describeArray(index);
    steps.add(files::growNpy(path, stored, line.steps), {{index, stored.name, stored.element}});
  }
}

/// NumPy has no bf16, and f32 holds each such number exactly.
runtime::TensorInfo ResultFiles::describeArray(size_t index) const {
  runtime::TensorInfo stored = outputs[index].tensor;
  if (stored.element == ElementType::BF16)
    stored.element = ElementType::F32;
  return stored;
}

void ResultFiles::checkPaths() const {
  std::set<fs::path> seen;
  for (const std::string &path : listPaths()) {
    if (std::error_code ignored; fs::is_other(path, ignored) && !collections.contains(path))
      continue;
    if (std::error_code ignored; fs::is_other(path, ignored))
      throw Error("cannot write '" + path + "': NetCDF needs a file, not a pipe or a device");
    StagedFile trial(path);
    if (!seen.insert(fs::weakly_canonical(fs::absolute(path))).second)
      throw Error("'" + path + "' would be written twice; give each file a name of its own");
  }
}

void ResultFiles::choosePlot() {
  auto findFirst = [&](auto isWanted) {
    return size_t(std::ranges::find_if(outputs,
                                       [&](const files::OutputVariable &output) {
                                         return !output.tensor.isComplex &&
                                                output.tensor.getElementCount() > 0 &&
                                                isWanted(output);
                                       }) -
                  outputs.begin());
  };
  plotted = findFirst([](const auto &output) { return output.labels.findGrid().has_value(); });
  // Without a grid, any table is taken for a map.
  if (plotted == outputs.size())
    plotted = findFirst([](const auto &output) {
      return output.tensor.shape.size() >= 2 && output.tensor.shape.end()[-2] > 1;
    });
  if (plotted == outputs.size())
    throw Error("--plot needs a result with rings and longitudes, but the graph has none");
  const runtime::TensorInfo &field = outputs[plotted].tensor;
  std::optional<tables::Grid> grid = outputs[plotted].labels.findGrid();
  plottedGrid =
      grid ? *grid
           : tables::Grid{tables::GridKind::CellCentred, field.shape.end()[-2], field.shape.back()};
  if (plottedGrid.nlat > tables::kMaxRings)
    throw Error("--plot draws at most " + std::to_string(tables::kMaxRings) + " rings");
  uint64_t fields = field.getElementCount() / plottedGrid.countPoints();
  if (line.plotField >= fields)
    throw Error("--plot-field must be below " + std::to_string(fields) +
                ", the number of fields in '" + field.name + "'");
}

std::string ResultFiles::drawPlot(GlobalResults &results) const {
  const files::OutputVariable &output = outputs[plotted];
  int64_t points = plottedGrid.countPoints();
  auto first = int64_t(line.plotField) * points;
  const std::string &units = output.labels.units;
  return plotMap(
      results.readValues(plotted, {first, first + points}), plottedGrid,
      {line.title.empty() ? output.tensor.name : line.title,
       describePlace(output, output.tensor.shape.size() - plottedGrid.getRank(), line.plotField),
       output.tensor.name + (units.empty() ? "" : " [" + units + "]")});
}

std::vector<files::OutputVariable> ResultFiles::select(const std::vector<size_t> &indices) const {
  std::vector<files::OutputVariable> selected;
  selected.reserve(indices.size());
  // NetCDF has no floating-point type of 16 bits.
  for (size_t index : indices)
    selected.emplace_back(outputs[index]).tensor.element = widen(outputs[index].tensor.element);
  return selected;
}

std::vector<std::string> ResultFiles::listPaths() const {
  std::vector<std::string> paths = {line.plot, line.report, line.trace};
  for (const auto &[path, indices] : collections)
    paths.push_back(path);
  for (const auto &[index, path] : arrays)
    paths.push_back(path);
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> ResultFiles::publish(GlobalResults &results, const std::string &report,
                                              const std::string &trace) {
  std::deque<StagedFile> staged;
  auto stage = [&](const std::string &path) -> StagedFile & {
    if (staged.size() >= kMostOpenFiles)
      staged.back().finish();
    return staged.emplace_back(path);
  };
  if (line.steps == 0) {
    for (const auto &[path, indices] : collections)
      files::writeNetCdf(
          stage(path), path, select(indices), [&](size_t variable, Interval positions) {
            size_t index = indices[variable];
            return results.readBytes(index, positions, widen(outputs[index].tensor.element));
          });
    for (const auto &[index, path] : arrays) {
      runtime::TensorInfo stored = describeArray(index);
      stage(path).write(files::makeNpyHeader(stored));
      results.read(index, {0, stored.getElementCount()}, stored.element,
                   [&](std::string_view bytes) { staged.back().write(bytes); });
    }
  }
  if (!line.plot.empty())
    stage(line.plot).write(drawPlot(results));
  if (!line.report.empty())
    stage(line.report).write(report);
  if (!line.trace.empty())
    stage(line.trace).write(trace);
  for (StagedFile &file : staged)
    file.finish();
  for (StagedFile &file : staged)
    file.publish();
  return listPaths();
}

} // namespace sphere::run
