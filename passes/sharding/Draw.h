// A picture of a graph shows at a glance how each value is sharded, and where the ranks
// communicate.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Returns the functions of `module` in Graphviz's DOT language, with the sharding of each value.
std::string drawGraphs(mlir::ModuleOp module);

} // namespace sphere
