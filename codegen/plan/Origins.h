// Each op keeps the location of the model op that it came from, wrapped in the name of that op's
// value. So `--explain` can say which lines of a graph a step computes.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// The notes that passes left on the ops of `kernel`, then their source lines and names.
std::vector<std::string> describeOrigins(KernelOp kernel);

} // namespace sphere
