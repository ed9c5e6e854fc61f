#include "runtime/Program.h"

#include "runtime/AvailableMemory.h"
#include "runtime/cpu/Cores.h"

namespace sphere {

std::unique_ptr<Program>
Program::planTogether(runtime::Communicator &communicator,
                      const std::function<std::unique_ptr<Program>()> &planOwn) {
  runtime::shareCores(communicator);
  std::unique_ptr<Program> program;
  communicator.agree([&] { program = planOwn(); });
  std::string first = communicator.broadcast(program->fingerprint);
  communicator.agree([&] {
    if (program->fingerprint != first)
      throw Error("its graph, mesh, target or version of sphere is not that of rank 0");
  });
  return program;
}

void Program::checkRanksFit(runtime::Communicator &communicator, bool tensorsAreToCome) const {
  const runtime::Plan *own = getPlan();
  if (!own)
    return;
  int64_t tensors = own->getPeakBytes(0) - own->getWorkingBytes(0);
  // On a GPU, the host holds nothing else.
  int64_t working = getHostBytes() - tensors;
  int64_t tables = std::min(working, own->getTableBytes());
  runtime::checkMemoryFitsTogether(communicator,
                                   working - tables + (tensorsAreToCome ? tensors : 0), tables);
}

std::unique_ptr<Program> Program::compile(runtime::Communicator *communicator,
                                          const std::function<std::unique_ptr<Program>()> &planOwn,
                                          std::string &explanation) {
  std::unique_ptr<Program> program;
  runtime::LoadReport loaded;
  if (communicator) {
    std::unique_lock turn = communicator->takeTurn();
    program = planTogether(*communicator, planOwn);
    program->checkRanksFit(*communicator, /*tensorsAreToCome=*/false);
    communicator->agree([&] { loaded = program->load(); });
    program->connect();
  } else {
    program = planOwn();
    loaded = program->load();
  }
  explanation = program->explain();
  if (!loaded.cacheProblem.empty())
    explanation += "kernels are not cached: " + loaded.cacheProblem + "\n";
  return program;
}

} // namespace sphere
