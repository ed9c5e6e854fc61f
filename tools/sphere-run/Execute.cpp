#include "tools/sphere-run/Execute.h"

#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Report.h"
#include "tools/sphere-run/Results.h"

#include <iostream>
#include <sys/resource.h>

namespace sphere::run {
namespace {

int64_t getResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t(usage.ru_maxrss) * 1024;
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
  program.checkRanksFit(communicator, /*tensorsAreToCome=*/true);
  communicator.agree([&] {
    inputs.emplace(line, program);
    outputs.emplace(signature.outputs);
    if (isFirst)
      files.emplace(line, program, inputs->fields);
  });
  size_t shownWarnings = program.getWarnings().size();
  runtime::LoadReport loaded;
  double loadSeconds = 0;
  communicator.agree(
      [&] { loadSeconds = runtime::measureSeconds([&] { loaded = program.load(); }); });
  loadSeconds += runtime::measureSeconds([&] { program.connect(); });
  if (isFirst)
    std::cerr << program.getWarnings().substr(shownWarnings);
  if (isFirst && !loaded.cacheProblem.empty())
    std::cerr << "sphere-run: warning: kernels are not cached: " << loaded.cacheProblem << "\n";

  runtime::Timeline timeline;
  double runSeconds = runtime::measureSeconds([&] {
    try {
      timeline = program.getExecutable().run(inputs->buffers.data, outputs->data, std::nullopt);
    } catch (const std::exception &error) {
      communicator.abort(error.what());
      throw;
    }
  });
  Report report(communicator,
                {planSeconds + loadSeconds - loaded.tableSeconds, loaded.tableSeconds, runSeconds,
                 loaded.kernelsCompiled, loaded.kernelsFromCache, communicator.getBytesSent(),
                 program.predictBytesSent(), program.getPeakBytes(), getResidentBytes()});
  bool traces = !communicator.broadcast(line.trace).empty();
  std::string trace = traces ? gatherTrace(communicator, program, timeline) : "";
  GlobalResults::visit(communicator, signature.outputs, outputs->data, [&](GlobalResults &results) {
    std::vector<std::string> paths = files->publish(results, report.toJson(line.compile), trace);
    std::cout << inputs->summarise() << report.summarise();
    for (size_t i = 0; i < signature.outputs.size(); ++i)
      std::cout << results.summarise(i) << "\n";
    for (const std::string &path : paths)
      std::cout << "wrote " << path << "\n";
    std::cout.flush();
  });
}

} // namespace sphere::run
