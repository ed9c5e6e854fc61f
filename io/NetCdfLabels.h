// Tells the coordinates of a NetCDF file from its fields, and reads them. Failures throw Error.

#pragma once

#include "io/Labels.h"
#include "io/NetCdfFile.h"

namespace sphere::files {

/// Whether `variable` has one axis, whose entries are said to be places on the globe.
bool hasPoints(std::span<const NetCdfVariable> variables, const NetCdfVariable &variable);

/// `wanted` may be empty if there is only one field. With `takesAnyShape`, every variable that is
/// no coordinate counts as one.
const NetCdfVariable &findField(std::span<const NetCdfVariable> variables, llvm::StringRef wanted,
                                bool takesAnyShape);

/// With one axis for each of `axes`, which are those of `field`.
Labels readLabels(std::span<const NetCdfVariable> variables, const NetCdfVariable &field,
                  std::span<const size_t> axes);

} // namespace sphere::files
