#pragma once

#include "dialect/ir/Dialect.h"

#include <map>

namespace sphere {

/// Gives each grid that states no first longitude that of the files whose fields lie on it. `files`
/// are as in `CompileOptions::fileInputs`. The graph stays as it is if it gives the same fields
/// anyway: all files then share their first longitude, and so do the results.
mlir::LogicalResult adoptFirstLongitudes(mlir::func::FuncOp function,
                                         const std::map<std::string, std::optional<double>> &files);

} // namespace sphere
