#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// The functions of `module` in Graphviz's DOT language, with the sharding of each value.
std::string drawGraphs(mlir::ModuleOp module);

} // namespace sphere
