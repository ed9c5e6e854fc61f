#pragma once

#include "io/Safetensors.h"
#include "tools/sphere-run/CommandLine.h"

#include <set>

namespace sphere::run {

/// The safetensors files of a command line, whose tensors fill the arguments of the same names.
/// Failures throw Error.
class Weights {
public:
  /// Reads the headers, and refuses an argument that is given twice.
  Weights(const CommandLine &line, const Program &program);

  [[nodiscard]] bool holds(const std::string &argument) const { return sources.contains(argument); }
  /// Reads this rank's part of an argument, a few megabytes at a time.
  void read(const runtime::TensorInfo &argument, void *data);

  /// Says that no file has `argument`, and names an unused tensor that is spelt alike.
  [[nodiscard]] std::string explainAbsence(const std::string &argument) const;
  /// A line for each file.
  [[nodiscard]] std::string summarise() const;
  /// A line for each file with tensors that fill nothing.
  [[nodiscard]] std::string listWarnings() const;

private:
  struct File {
    std::string path;
    training::SafetensorsReader reader;
    int64_t usedCount = 0;
    std::vector<std::string> unused;
  };

  void assign(size_t file, const CommandLine &line);

  std::vector<File> files;
  std::set<std::string> arguments;
  /// The arguments that no file gives.
  std::set<std::string> unfilled;
  /// The file of each argument that has one.
  std::map<std::string, size_t> sources;
};

} // namespace sphere::run
