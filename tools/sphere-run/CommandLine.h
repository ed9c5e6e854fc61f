// What sphere-run was asked to do. One list of flags serves both the parser and `--help`.

#pragma once

#include "driver/Program.h"
#include "io/NetCdfWriter.h"
#include "io/StoredArray.h"

#include <map>
#include <optional>

namespace sphere::run {

struct CommandLine {
  /// Throws Error.
  static CommandLine parse(std::span<char *const> arguments);
  static std::string getHelp();

  std::string graph;
  CompileOptions compile;
  /// Paths by name.
  std::map<std::string, std::string> inputs, outputs;
  std::vector<std::string> weights;
  std::map<std::string, double> fills;
  std::map<std::string, tables::Grid> grids;
  std::map<std::string, std::vector<files::Selection>> selections;
  std::map<std::string, std::string> units;
  std::optional<uint64_t> seed;
  /// Of a rollout, whose feeds are in `compile`; 0 for a single run.
  int64_t steps = 0;
  files::StepLength stepLength;
  std::string outputFolder, report, trace, emitFolder, plot, title, savePath;
  uint64_t plotField = 0;
  double timeoutSeconds = runtime::kDefaultTimeoutSeconds;
  bool explains = false;
  bool showsInfo = false;
  bool showsHelp = false;
};

} // namespace sphere::run
