// Compiles a graph and runs it on files.

#include "driver/DiskCache.h"
#include "io/StagedFile.h"
#include "runtime/Error.h"
#include "runtime/comm/Launcher.h"
#include "runtime/comm/Mpi.h"
#include "runtime/comm/MpiLibrary.h"
#include "runtime/comm/Threads.h"
#include "runtime/cpu/Lapack.h"
#include "runtime/cuda/Support.h"
#include "sphere/sphere.h"
#include "tools/sphere-run/Execute.h"
#include "tools/sphere-run/Interruption.h"
#include "tools/sphere-run/Launch.h"
#include "tools/sphere-run/OutOfMemory.h"
#include "tools/sphere-run/Save.h"

#include "llvm/Config/llvm-config.h"

#include <csignal>
#include <iostream>

namespace sphere::run {
namespace {

std::string describeMpi() {
  try {
    return "works; " + runtime::MpiLibrary::get().family;
  } catch (const Error &error) {
    return error.what();
  }
}

std::string describeLapack() {
  try {
    return "works; " + runtime::Lapack::get().file;
  } catch (const Error &error) {
    return error.what();
  }
}

void printInfo(const CompileOptions &options) {
  std::string cache = DiskCache::getDefaultFolder();
  std::cout << "sphere " SPHERE_VERSION ", LLVM " LLVM_VERSION_STRING "\n"
            << "cpu: works; " << options.cpu.name << ", " << 8 * options.cpu.vectorBytes
            << "-bit vectors, threads " << options.getThreads() << "\n"
            << runtime::cuda::describeSupport() << "interpreter: works\n"
            << "mpi: " << describeMpi() << "\n"
            << "lapack: " << describeLapack() << "\n"
            << "cache: " << (cache.empty() ? "off" : cache) << "\n";
}

void writeKernels(const Program &program, const std::filesystem::path &folder) {
  Program::Files files = program.printKernels();
  std::filesystem::create_directories(folder);
  for (const auto &[name, text] : files) {
    StagedFile file(folder / name);
    file.write(text);
    file.publish();
  }
}

void describe(const CommandLine &line, const Program &program) {
  if (line.explains)
    std::cout << program.explain() << std::flush;
  if (!line.emitFolder.empty())
    writeKernels(program, line.emitFolder);
}

void runRank(CommandLine line, const std::shared_ptr<runtime::Communicator> &communicator,
             const Source &source, bool warns) {
  line.compile.communicator = communicator;
  std::unique_ptr<Program> program;
  double planSeconds = runtime::measureSeconds([&] {
    program = Program::planTogether(*communicator, [&] { return source.plan(line.compile); });
  });
  if (warns)
    std::cerr << source.guesses << program->getWarnings();
  execute(line, *communicator, *program, planSeconds);
}

void runAlone(const CommandLine &line, const Source &source) {
  std::cerr << source.guesses;
  if (!line.savePath.empty())
    return save(line, source);
  std::unique_ptr<Program> program;
  double planSeconds = runtime::measureSeconds([&] { program = source.plan(line.compile); });
  std::cerr << program->getWarnings();
  describe(line, *program);
  if (line.compile.onlyPlans)
    return;
  auto ends = runtime::connectThreads(program->getRankCount(), line.timeoutSeconds);
  if (ends.size() == 1) {
    execute(line, *ends.front(), *program, planSeconds);
    return;
  }
  std::cout << "mesh " << program->getPlan()->mesh << ": " << ends.size() << " ranks as threads\n";
  program.reset();
  runAsThreads(ends, [&](const auto &end) { runRank(line, end, source, /*warns=*/false); });
}

int runLaunched(const CommandLine &line, const Source &source) {
  auto world = runtime::connectMpi(nullptr, line.timeoutSeconds);
  int status =
      runAsProcess(*world, [&] { runRank(line, world, source, /*warns=*/world->getRank() == 0); });
  return status != 0 && getInterruption() != 0 ? 128 + getInterruption() : status;
}

// Any process that a rank starts inherits the launcher's variables, so only a graph that needs
// several ranks starts MPI.
int runCommand(CommandLine line, const std::optional<runtime::Launcher> &launcher) {
  if (line.showsHelp) {
    std::cout << CommandLine::getHelp();
  } else if (line.showsInfo) {
    printInfo(line.compile);
  } else {
    Source source(line);
    bool hasPeers = launcher && launcher->size != 1 && !line.compile.onlyPlans;
    if (hasPeers && source.countRanks(line.compile) > 1)
      return runLaunched(line, source);
    if (hasPeers && launcher->rank == 0 && launcher->size)
      std::cerr << "sphere-run: warning: the program has one rank, so each of the launcher's "
                << *launcher->size << " processes runs all of it; --mesh shards a graph\n";
    runAlone(line, source);
  }
  if (!std::cout.flush())
    throw Error("cannot write to the standard output");
  return 0;
}

} // namespace
} // namespace sphere::run

extern "C" SPHERE_API int sphere_internal_run_main(int argc, char **argv) {
  using namespace sphere;
  // A file size limit then fails the write, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  run::exitWhenOutOfMemory();
  std::optional<runtime::Launcher> launcher = runtime::Launcher::find();
  try {
    return run::runCommand(run::CommandLine::parse({argv + 1, argv + argc}), launcher);
  } catch (const std::exception &error) {
    run::printErrorOfRank(error, launcher ? launcher->rank : 0);
  }
  // A shell stops its script only if the command has died of the signal.
  if (run::getInterruption() != 0)
    std::raise(run::getInterruption());
  return 1;
}
