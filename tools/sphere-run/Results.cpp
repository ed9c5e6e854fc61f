#include "tools/sphere-run/Results.h"

#include "io/Npy.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Plot.h"

#include <deque>
#include <set>

#include <sys/resource.h>

namespace fs = std::filesystem;

namespace sphere::run {
namespace {

/// Well below the usual limit of a process.
constexpr size_t kMostOpenFiles = 128;

std::vector<int64_t> getLeadingShape(std::span<const int64_t> shape) {
  return dropLeadingOnes(shape.first(shape.size() - 2));
}

/// Its grid is the one that the graph gives it, or else that of an input of its size. Its leading
/// axes are those of the first input with the same extents.
std::optional<files::Coordinates> locate(const runtime::TensorInfo &result, const FieldGrids &grids,
                                         const std::vector<Inputs::Field> &fields) {
  std::vector<int64_t> shape = result.getHostShape();
  if (result.isComplex || shape.size() < 2)
    return std::nullopt;
  auto traced = grids.outputs.find(result.name);
  auto sameSize = std::ranges::find_if(fields, [&](const Inputs::Field &field) {
    return std::equal(shape.end() - 2, shape.end(), field.shape.end() - 2);
  });
  if (traced == grids.outputs.end() && sameSize == fields.end())
    return std::nullopt;
  files::Coordinates where{traced == grids.outputs.end() ? sameSize->coordinates.grid
                                                         : traced->second,
                           fields.empty() ? 0 : fields.front().coordinates.firstLongitude};
  auto sameLead = std::ranges::find_if(fields, [&](const Inputs::Field &field) {
    return getLeadingShape(field.shape) == getLeadingShape(shape);
  });
  if (sameLead != fields.end()) {
    const std::vector<files::Axis> &axes = sameLead->coordinates.axes;
    where.axes.resize(shape.size() - 2);
    std::copy_n(axes.rbegin(), std::min(axes.size(), where.axes.size()), where.axes.rbegin());
  }
  return where;
}

/// A result that feeds an input is the same quantity, so it gets the labels of that input.
files::OutputVariable label(const runtime::TensorInfo &result, const CommandLine &line,
                            const FieldGrids &grids, const std::vector<Inputs::Field> &fields) {
  auto isFed = [&](const Inputs::Field &field) {
    auto feed = line.compile.feeds.find(field.name);
    return feed != line.compile.feeds.end() && feed->second == result.name;
  };
  auto fed = std::ranges::find_if(fields, isFed);
  if (fed == fields.end())
    return {result, locate(result, grids, fields)};
  return {result, locate(result, grids, {*fed}), fed->units};
}

/// The files of a rollout stay open, and may be many.
void allowMostOpenFiles() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

} // namespace

ResultFiles::ResultFiles(const CommandLine &line, const Program &program,
                         const std::vector<Inputs::Field> &fields)
    : line(line) {
  const std::vector<runtime::TensorInfo> &parts = program.getSignature().outputs;
  for (const runtime::TensorInfo &part : parts)
    outputs.push_back(label(part.getWhole(), line, program.getGrids(), fields));
  for (const auto &[name, path] : line.outputs) {
    size_t index = findTensor(parts, name, "output");
    if (files::namesNetCdf(path))
      collections[path].push_back(index);
    else if (!fs::path(path).has_extension() || fs::path(path).extension() == ".npy")
      arrays.emplace_back(index, path);
    else
      throw Error("cannot write '" + path + "': results are written as .npy, .nc, .cdf or .nc4");
  }
  for (const auto &[name, units] : line.units) {
    outputs[findTensor(parts, name, "output")].units = units;
    if (!line.outputs.contains(name) || !files::namesNetCdf(line.outputs.at(name)))
      throw Error("--units is given for '" + name + "', which is not written to a NetCDF file");
  }
  for (const auto &[path, indices] : collections)
    files::checkNetCdf(path, select(indices));
  if (!line.plot.empty())
    choosePlot();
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
  auto isField = [](const runtime::TensorInfo &tensor) {
    return !tensor.isComplex && tensor.shape.size() >= 2 && tensor.shape.end()[-2] > 1 &&
           tensor.getElementCount() > 0;
  };
  plotted =
      std::ranges::find_if(outputs, isField, &files::OutputVariable::tensor) - outputs.begin();
  if (plotted == outputs.size())
    throw Error("--plot needs a result with rings and longitudes, but the graph has none");
  const runtime::TensorInfo &field = outputs[plotted].tensor;
  plottedGrid = {tables::GridKind::CellCentred, field.shape.end()[-2], field.shape.back()};
  if (outputs[plotted].coordinates)
    plottedGrid = outputs[plotted].coordinates->grid;
  if (plottedGrid.nlat > tables::kMaxRings)
    throw Error("--plot draws at most " + std::to_string(tables::kMaxRings) + " rings");
  uint64_t fields = field.getElementCount() / (plottedGrid.nlat * plottedGrid.nlon);
  if (line.plotField >= fields)
    throw Error("--plot-field must be below " + std::to_string(fields) +
                ", the number of fields in '" + field.name + "'");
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
  if (!line.plot.empty()) {
    int64_t points = plottedGrid.nlat * plottedGrid.nlon;
    auto first = int64_t(line.plotField) * points;
    std::vector<double> field = results.readValues(plotted, {first, first + points});
    stage(line.plot).write(plotMap(field, plottedGrid));
  }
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
