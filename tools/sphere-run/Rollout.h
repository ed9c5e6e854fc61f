#pragma once

#include "tools/sphere-run/Inputs.h"
#include "tools/sphere-run/StepFiles.h"

namespace sphere::run {

/// What running a graph left on one rank.
struct Outcome {
  /// Of the last step, in host memory.
  std::vector<void *> results;
  runtime::Timeline timeline;
  /// Those that a rollout has finished; 0 for a single run.
  int64_t steps = 0;
  double runSeconds = 0;
  double writeSeconds = 0;
};

/// Runs the steps of a command line as one of the ranks, until all are done or one is interrupted.
/// Only rank 0 has `files`. If it stops early, also by an Error, it says what the files hold.
Outcome rollOut(const CommandLine &line, runtime::Communicator &communicator, Program &program,
                const Buffers &inputs, const Buffers &outputs, StepFiles *files);

/// All ranks call this, and all throw unless their command lines ask for the same rollout.
void checkRanksTakeSameSteps(const CommandLine &line, runtime::Communicator &communicator);

} // namespace sphere::run
