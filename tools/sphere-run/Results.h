#pragma once

#include "io/NetCdfWriter.h"
#include "tools/sphere-run/Inputs.h"
#include "tools/sphere-run/StepFiles.h"

namespace sphere::run {

/// The files that a command line asks for. None appears, and no old one is lost, until all are
/// whole. In a rollout, those of the results grow step by step instead.
class ResultFiles {
public:
  /// Checks the request against the graph and the file system, so that a run is not wasted.
  ResultFiles(const CommandLine &line, const Program &program, const InputLabels &inputs);

  /// Empty unless the command line asks for a rollout.
  StepFiles steps;

  /// Writes all files but those. Returns the paths of both kinds.
  std::vector<std::string> publish(GlobalResults &results, const std::string &report,
                                   const std::string &trace);

private:
  void choosePlot();
  [[nodiscard]] std::string drawPlot(GlobalResults &results) const;
  void checkPaths() const;
  void openStepFiles();
  [[nodiscard]] runtime::TensorInfo describeArray(size_t index) const;
  [[nodiscard]] std::vector<files::OutputVariable> select(const std::vector<size_t> &indices) const;
  [[nodiscard]] std::vector<std::string> listPaths() const;

  const CommandLine &line;
  /// With their global shapes.
  std::vector<files::OutputVariable> outputs;
  /// The index of a result, and its path.
  std::vector<std::pair<size_t, std::string>> arrays;
  /// The results of each NetCDF file.
  std::map<std::string, std::vector<size_t>> collections;
  size_t plotted = 0;
  tables::Grid plottedGrid{};
};

} // namespace sphere::run
