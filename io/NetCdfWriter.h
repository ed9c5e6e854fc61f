#pragma once

#include "io/GrowingFile.h"
#include "io/Labels.h"
#include "runtime/plan/Plan.h"

namespace sphere::files {

struct OutputVariable {
  runtime::TensorInfo tensor;
  /// An axis without a name gets one from the variable.
  Labels labels{};
};

/// The time that one step of a rollout stands for.
struct StepLength {
  double amount = 1;
  /// Such as "hours". Without them, the steps are just counted.
  std::string units;
};

/// Whether the name ends in `.nc`, `.cdf` or `.nc4`.
bool namesNetCdf(const std::filesystem::path &path);

// These throw Error, naming the file.

/// Fills `file`, without publishing it. A name that ends in `.nc4` gives NetCDF-4, which is put
/// together in memory. Others give a classic file, which is written a few megabytes at a time.
void writeNetCdf(StagedFile &file, const std::filesystem::path &path,
                 const std::vector<OutputVariable> &variables, const FetchValues &fetch);

/// Finds what would make that fail, other than the disk.
void checkNetCdf(const std::filesystem::path &path, const std::vector<OutputVariable> &variables);

/// A classic file whose variables gain a first, unlimited axis `step`. Its coordinate is the time
/// from the start to the end of each step.
std::unique_ptr<GrowingFile> growNetCdf(const std::filesystem::path &path,
                                        std::vector<OutputVariable> variables,
                                        const StepLength &length);

} // namespace sphere::files
