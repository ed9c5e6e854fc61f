#include "tools/sphere-run/Execute.h"

#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Interruption.h"
#include "tools/sphere-run/Report.h"
#include "tools/sphere-run/Results.h"
#include "tools/sphere-run/Rollout.h"

#include <iostream>
#include <sys/resource.h>

namespace sphere::run {
namespace {

int64_t getResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t(usage.ru_maxrss) * 1024;
}

Outcome runOnce(runtime::Communicator &communicator, Program &program, const Buffers &inputs,
                const Buffers &outputs) {
  Outcome outcome{outputs.data};
  outcome.runSeconds = runtime::measureSeconds([&] {
    try {
      outcome.timeline = program.getExecutable().run(inputs.data, outputs.data, std::nullopt);
    } catch (const std::exception &error) {
      communicator.abort(error.what());
      throw;
    }
  });
  return outcome;
}

} // namespace

void execute(const CommandLine &line, runtime::Communicator &communicator, Program &program,
             double planSeconds) {
  const runtime::Signature &signature = program.getSignature();
  bool isFirst = communicator.getRank() == 0;
  std::optional<Inputs> inputs;
  std::optional<Buffers> outputs;
  std::optional<ResultFiles> files;
  communicator.agree([&] {
    if (!line.trace.empty() && !program.getPlan())
      throw Error("--trace needs a compiled graph; the interpreter has no steps");
    runtime::checkMemoryFits(program.getHostBytes(), "the graph");
  });
  checkRanksTakeSameSteps(line, communicator);
  program.checkRanksFit(communicator, /*tensorsAreToCome=*/true);
  communicator.agree([&] {
    inputs.emplace(line, program);
    outputs.emplace(signature.outputs);
    if (isFirst)
      files.emplace(line, program, inputs->labels);
  });
  size_t shownWarnings = program.getWarnings().size();
  runtime::LoadReport loaded;
  double loadSeconds = 0;
  communicator.agree(
      [&] { loadSeconds = runtime::measureSeconds([&] { loaded = program.load(); }); });
  loadSeconds += runtime::measureSeconds([&] { program.connect(); });
  if (isFirst)
    std::cerr << inputs->listWarnings() << program.getWarnings().substr(shownWarnings);
  if (isFirst && !loaded.cacheProblem.empty())
    std::cerr << "sphere-run: warning: kernels are not cached: " << loaded.cacheProblem << "\n";

  std::optional<InterruptionGuard> guard;
  if (line.steps > 0)
    guard.emplace();
  Outcome outcome = line.steps > 0 ? rollOut(line, communicator, program, inputs->buffers, *outputs,
                                             isFirst ? &files->steps : nullptr)
                                   : runOnce(communicator, program, inputs->buffers, *outputs);
  Report report(communicator,
                {planSeconds + loadSeconds - loaded.tableSeconds, loaded.tableSeconds,
                 outcome.runSeconds, loaded.kernelsCompiled, loaded.kernelsFromCache,
                 communicator.getBytesSent(),
                 program.predictBytesSent() * std::max<int64_t>(outcome.steps, 1),
                 program.getPeakBytes(), getResidentBytes(), outcome.steps, outcome.writeSeconds});
  bool traces = !communicator.broadcast(line.trace).empty();
  std::string trace = traces ? gatherTrace(communicator, program, outcome.timeline) : "";
  auto publish = [&](GlobalResults &results) {
    std::vector<std::string> paths = files->publish(results, report.toJson(line.compile), trace);
    std::cout << inputs->summarise() << report.summarise();
    for (size_t i = 0; i < signature.outputs.size(); ++i)
      std::cout << results.summarise(i) << "\n";
    for (const std::string &path : paths)
      std::cout << "wrote " << path << "\n";
    std::cout.flush();
  };
  GlobalResults::visit(communicator, signature.outputs, outcome.results, publish);
  if (outcome.steps < line.steps)
    throw Error("interrupted by " + nameInterruption());
}

} // namespace sphere::run
