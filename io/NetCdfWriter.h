#pragma once

#include "io/StagedFile.h"
#include "io/StoredArray.h"
#include "runtime/plan/Plan.h"
#include "runtime/tables/Interval.h"

namespace sphere::files {

struct OutputVariable {
  runtime::TensorInfo tensor;
  /// Without them its axes have only names.
  std::optional<Coordinates> coordinates;
  std::string units;
};

/// The bytes of some row-major positions of the variable with that index.
using FetchValues = std::function<std::string(size_t variable, Interval positions)>;

/// Whether the name ends in `.nc`, `.cdf` or `.nc4`.
bool namesNetCdf(const std::filesystem::path &path);

// Both throw Error, naming the file.

/// Fills `file`, without publishing it. A name that ends in `.nc4` gives NetCDF-4, which is put
/// together in memory. Others give a classic file, which is written a few megabytes at a time.
void writeNetCdf(StagedFile &file, const std::filesystem::path &path,
                 const std::vector<OutputVariable> &variables, const FetchValues &fetch);

/// Finds what would make that fail, other than the disk.
void checkNetCdf(const std::filesystem::path &path, const std::vector<OutputVariable> &variables);

} // namespace sphere::files
