#pragma once

#include "tools/sphere-run/InputLabels.h"
#include "tools/sphere-run/Weights.h"

namespace sphere::run {

struct Buffers {
  explicit Buffers(const std::vector<runtime::TensorInfo> &tensors);
  std::vector<runtime::HostBuffer> owners;
  std::vector<void *> data;
};

/// One rank's part of the arguments, from files or random. Of the terms of a partial sum, the first
/// gets the values. Failures throw Error.
class Inputs {
public:
  Inputs(const CommandLine &line, const Program &program);

  /// A line for each field, each fill and each file of weights.
  [[nodiscard]] std::string summarise() const { return notes + weights.summarise(); }
  [[nodiscard]] std::string listWarnings() const { return warnings + weights.listWarnings(); }

  Weights weights;
  Buffers buffers;
  InputLabels labels;

private:
  void read(const CommandLine &line, const runtime::TensorInfo &tensor, void *data);

  std::string notes, warnings;
};

/// Whether the source of an input can be read only once.
bool isStream(const std::string &source);

/// Opens the file of the argument `name`, as the command line says. Throws Error with the cause.
files::StoredArray openInput(const CommandLine &line, const std::string &name);

/// Looks into the files, for `CompileOptions::fileInputs`.
std::map<std::string, std::optional<double>> findFirstLongitudes(const CommandLine &line);

/// The index of the tensor called `name`. `role` is "input" or "output", for the Error.
size_t findTensor(const std::vector<runtime::TensorInfo> &tensors, const std::string &name,
                  const std::string &role);

/// Without its leading extents of 1, by which a file may differ from a tensor.
std::vector<int64_t> dropLeadingOnes(std::span<const int64_t> shape);

} // namespace sphere::run
