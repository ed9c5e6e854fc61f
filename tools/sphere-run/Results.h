#pragma once

#include "api/StagedFile.h"
#include "tools/sphere-run/CommandLine.h"
#include "tools/sphere-run/GlobalResults.h"

namespace sphere::run {

/// The files that a command line asks for. None appears, and no old one is lost, until all are
/// whole.
class ResultFiles {
public:
  /// Checks the request against the graph and the file system, so that a run is not wasted.
  ResultFiles(const CommandLine &line, const Program &program);

  /// Returns the paths written.
  std::vector<std::string> publish(GlobalResults &results, const std::string &report,
                                   const std::string &trace);

private:
  void choosePlot(const Program &program);
  [[nodiscard]] std::vector<std::string> listPaths() const;

  const CommandLine &line;
  /// With their global shapes.
  std::vector<runtime::TensorInfo> outputs;
  /// The index of a result, and its path.
  std::vector<std::pair<size_t, std::string>> arrays;
  size_t plotted = 0;
  tables::Grid plottedGrid{};
};

/// The index of the tensor called `name`. `role` is "input" or "output", for the Error.
size_t findTensor(const std::vector<runtime::TensorInfo> &tensors, const std::string &name,
                  const std::string &role);

} // namespace sphere::run
