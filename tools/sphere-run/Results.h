#pragma once

#include "io/NetCdfWriter.h"
#include "tools/sphere-run/GlobalResults.h"
#include "tools/sphere-run/Inputs.h"

namespace sphere::run {

/// The files that a command line asks for. None appears, and no old one is lost, until all are
/// whole.
class ResultFiles {
public:
  /// Checks the request against the graph and the file system, so that a run is not wasted.
  ResultFiles(const CommandLine &line, const Program &program,
              const std::vector<Inputs::Field> &fields);

  /// Returns the paths written.
  std::vector<std::string> publish(GlobalResults &results, const std::string &report,
                                   const std::string &trace);

private:
  void choosePlot();
  void checkPaths() const;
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
