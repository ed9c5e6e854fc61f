#include "tools/sphere-run/Results.h"

#include "runtime/Error.h"
#include "tools/sphere-run/Npy.h"
#include "tools/sphere-run/Plot.h"
#include "tools/sphere-run/ShardRows.h"

#include <list>
#include <set>

namespace fs = std::filesystem;

namespace sphere::run {

size_t findTensor(const std::vector<runtime::TensorInfo> &tensors, const std::string &name,
                  const std::string &role) {
  std::string names;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].name == name)
      return i;
    names += (i ? ", " : "") + tensors[i].name;
  }
  throw Error("the graph has no " + role + " '" + name + "'; it has: " + names);
}

ResultFiles::ResultFiles(const CommandLine &line, const Program &program)
    : line(line), outputs(program.getSignature().outputs) {
  for (runtime::TensorInfo &output : outputs)
    output = getGlobal(output);
  for (const auto &[name, path] : line.outputs) {
    arrays.emplace_back(findTensor(outputs, name, "output"), path);
    if (fs::path(path).has_extension() && fs::path(path).extension() != ".npy")
      throw Error("cannot write '" + path + "': results are written as .npy");
  }
  if (!line.plot.empty())
    choosePlot(program);
  if (!line.outputFolder.empty()) {
    std::error_code error;
    if (fs::create_directories(line.outputFolder, error); error)
      throw Error("cannot create '" + line.outputFolder + "': " + error.message());
    for (size_t i = 0; i < outputs.size(); ++i)
      arrays.emplace_back(i, fs::path(line.outputFolder) / (outputs[i].name + ".npy"));
  }
  std::set<fs::path> seen;
  for (const std::string &path : listPaths()) {
    if (fs::is_other(path))
      continue;
    StagedFile trial(path);
    if (!seen.insert(fs::weakly_canonical(fs::absolute(path))).second)
      throw Error("'" + path + "' would be written twice");
  }
}

void ResultFiles::choosePlot(const Program &program) {
  auto isField = [](const runtime::TensorInfo &tensor) {
    return !tensor.isComplex && tensor.shape.size() >= 2 && tensor.shape.end()[-2] > 1 &&
           tensor.getElementCount() > 0;
  };
  plotted = std::ranges::find_if(outputs, isField) - outputs.begin();
  if (plotted == outputs.size())
    throw Error("--plot needs a result with rings and longitudes, but the graph has none");
  const runtime::TensorInfo &field = outputs[plotted];
  // The last grid of that size is the likeliest to be the result's.
  plottedGrid = {tables::GridKind::CellCentred, field.shape.end()[-2], field.shape.back()};
  for (const tables::Grid &grid : program.getGrids())
    if (grid.nlat == plottedGrid.nlat && grid.nlon == plottedGrid.nlon)
      plottedGrid = grid;
  if (plottedGrid.nlat > tables::kMaxRings)
    throw Error("--plot draws at most " + std::to_string(tables::kMaxRings) + " rings");
  uint64_t fields = field.getElementCount() / (plottedGrid.nlat * plottedGrid.nlon);
  if (line.plotField >= fields)
    throw Error("--plot-field must be below " + std::to_string(fields) +
                ", the number of fields in '" + field.name + "'");
}

std::vector<std::string> ResultFiles::listPaths() const {
  std::vector<std::string> paths = {line.plot, line.report, line.trace};
  for (const auto &array : arrays)
    paths.push_back(array.second);
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> ResultFiles::publish(GlobalResults &results, const std::string &report,
                                              const std::string &trace) {
  std::list<StagedFile> files;
  for (const auto &[index, path] : arrays) {
    files.emplace_back(path).write(makeNpyHeader(outputs[index]));
    results.read(index, {0, outputs[index].getElementCount()},
                 [&](std::string_view bytes) { files.back().write(bytes); });
  }
  if (!line.plot.empty()) {
    int64_t points = plottedGrid.nlat * plottedGrid.nlon;
    auto first = int64_t(line.plotField) * points;
    std::vector<double> field = results.readValues(plotted, {first, first + points});
    files.emplace_back(line.plot).write(plotMap(field, plottedGrid));
  }
  if (!line.report.empty())
    files.emplace_back(line.report).write(report);
  if (!line.trace.empty())
    files.emplace_back(line.trace).write(trace);
  for (StagedFile &file : files)
    file.publish();
  return listPaths();
}

} // namespace sphere::run
