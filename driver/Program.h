// From the text of a graph to its program. Failures throw Error.

#pragma once

#include "driver/Options.h"
#include "runtime/Program.h"

namespace sphere {

/// Runs the passes. That compiles no machine code and allocates no table.
std::unique_ptr<Program> planProgram(std::string_view source, const std::string &sourceName,
                                     const CompileOptions &options);

/// The ranks of the graph's mesh, which this finds without the passes.
int64_t countRanks(std::string_view source, const std::string &sourceName,
                   const CompileOptions &options);

} // namespace sphere
