#pragma once

#include "tools/sphere-run/CommandLine.h"

namespace sphere::run {

/// Reads the inputs, runs a planned graph and writes the results, as one of the ranks. An Error
/// that has not failed the communicator is the same on all of them.
void execute(const CommandLine &line, runtime::Communicator &communicator, Program &program,
             double planSeconds);

} // namespace sphere::run
