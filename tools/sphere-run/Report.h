// What a run measured, on all ranks. Every rank calls these; only rank 0 gets the result.

#pragma once

#include "driver/Program.h"

namespace sphere::run {

/// Of one rank.
struct Measurements {
  double compileSeconds = 0;
  double tableSeconds = 0;
  double runSeconds = 0;
  int kernelsCompiled = 0;
  int kernelsFromCache = 0;
  int64_t bytesSent = 0;
  int64_t bytesPredicted = 0;
  int64_t peakBytes = 0;
  int64_t residentBytes = 0;
  /// Of a rollout, whose other figures are for all its steps together.
  int64_t steps = 0;
  double writeSeconds = 0;
};

struct Report {
  Report(runtime::Communicator &communicator, const Measurements &own);

  [[nodiscard]] std::string toJson(const CompileOptions &options) const;
  /// A line or two for the terminal.
  [[nodiscard]] std::string summarise() const;

  std::vector<Measurements> ranks;
};

/// The steps of every rank in the Trace Event format, which Perfetto opens.
std::string gatherTrace(runtime::Communicator &communicator, const Program &program,
                        const runtime::Timeline &timeline);

} // namespace sphere::run
