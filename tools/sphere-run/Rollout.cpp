#include "tools/sphere-run/Rollout.h"

#include "runtime/Error.h"
#include "tools/sphere-run/Interruption.h"
#include "tools/sphere-run/Progress.h"
#include "tools/sphere-run/Stepper.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <iostream>

namespace sphere::run {
namespace {

class Rollout {
public:
  Rollout(const CommandLine &line, runtime::Communicator &communicator, Program &program,
          const Buffers &inputs, const Buffers &outputs, StepFiles *files)
      : total(line.steps), communicator(communicator), parts(program.getSignature().outputs),
        files(files), traces(!communicator.broadcast(line.trace).empty()) {
    std::string marks;
    for (size_t i = 0; files && i < parts.size(); ++i)
      marks += char(files->holds(i));
    marks = communicator.broadcast(marks);
    isWritten.assign(marks.begin(), marks.end());
    writes = llvm::is_contained(isWritten, true);
    communicator.agree(
        [&] { stepper.emplace(program, line.compile.feeds, inputs.data, outputs.data); });
  }

  Outcome run() {
    try {
      takeSteps();
    } catch (...) {
      reportStop();
      throw;
    }
    if (outcome.steps < total)
      reportStop();
    communicator.agree([&] {
      if (files)
        files->close();
    });
    abortOnFailure([&] { outcome.results = stepper->fetch(std::vector(parts.size(), true)); });
    return outcome;
  }

private:
  /// So that the other ranks do not wait for this one.
  template <typename Work> void abortOnFailure(Work work) {
    try {
      work();
    } catch (const std::exception &error) {
      communicator.abort(error.what());
      throw;
    }
  }

  void takeSteps() {
    std::optional<Progress> progress;
    if (files)
      progress.emplace(total);
    do {
      outcome.runSeconds += runtime::measureSeconds(
          [&] { abortOnFailure([&] { outcome.timeline = stepper->step(traces); }); });
      if (writes)
        outcome.writeSeconds += runtime::measureSeconds([&] { write(progress); });
      ++outcome.steps;
      if (progress)
        progress->update(outcome.steps);
    } while (outcome.steps < total && !agreeOnInterruption(communicator));
  }

  void write(std::optional<Progress> &progress) {
    std::span<void *const> data;
    abortOnFailure([&] { data = stepper->fetch(isWritten); });
    GlobalResults::visit(communicator, parts, data,
                         [&](GlobalResults &results) { progress->print(files->append(results)); });
  }

  void reportStop() const {
    if (!files)
      return;
    int64_t steps = writes ? files->countSteps() : outcome.steps;
    const char *kept = steps > 0 ? "; the output files hold those steps" : "; no file was written";
    std::cerr << llvm::formatv("sphere-run: stopped after {0} of {1} steps{2}\n", steps, total,
                               writes ? kept : "")
                     .str();
  }

  int64_t total;
  runtime::Communicator &communicator;
  const std::vector<runtime::TensorInfo> &parts;
  StepFiles *files;
  bool traces;
  /// For each result, whether a file gets it.
  std::vector<bool> isWritten;
  bool writes = false;
  std::optional<Stepper> stepper;
  Outcome outcome;
};

} // namespace

Outcome rollOut(const CommandLine &line, runtime::Communicator &communicator, Program &program,
                const Buffers &inputs, const Buffers &outputs, StepFiles *files) {
  return Rollout(line, communicator, program, inputs, outputs, files).run();
}

void checkRanksTakeSameSteps(const CommandLine &line, runtime::Communicator &communicator) {
  std::string own = std::to_string(line.steps);
  for (const auto &[argument, result] : line.compile.feeds)
    own += llvm::formatv(" {0}={1}", result, argument);
  std::string first = communicator.broadcast(own);
  communicator.agree([&] {
    if (own != first)
      throw Error("its --steps or --feed is not that of rank 0");
  });
}

} // namespace sphere::run
