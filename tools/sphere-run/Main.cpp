// Compiles a graph and runs it on files.

#include "driver/DiskCache.h"
#include "io/StagedFile.h"
#include "runtime/Error.h"
#include "runtime/comm/Mpi.h"
#include "runtime/comm/OpenMpi.h"
#include "runtime/comm/Threads.h"
#include "runtime/cpu/Lapack.h"
#include "runtime/cuda/Support.h"
#include "sphere/sphere.h"
#include "tools/sphere-run/Execute.h"
#include "tools/sphere-run/InputShapes.h"
#include "tools/sphere-run/Interruption.h"
#include "tools/sphere-run/Launch.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <iostream>

namespace sphere::run {
namespace {

std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    throw Error("cannot read '" + path + "': " + file.getError().message());
  return std::move(*file);
}

std::string describeMpi() {
  try {
    runtime::OpenMpi::get();
    return "works; Open MPI";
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
             llvm::StringRef source, bool warns) {
  line.compile.communicator = communicator;
  std::unique_ptr<Program> program;
  double planSeconds = runtime::measureSeconds([&] {
    program = Program::planTogether(
        *communicator, [&] { return Program::plan(source, line.graph, line.compile); });
  });
  if (warns)
    std::cerr << program->getWarnings();
  execute(line, *communicator, *program, planSeconds);
}

/// Returns whether there is no more to do.
bool showHelpOrInfo(const CommandLine &line) {
  if (line.showsHelp)
    std::cout << CommandLine::getHelp();
  else if (line.showsInfo)
    printInfo(line.compile);
  return line.showsHelp || line.showsInfo;
}

void runAlone(CommandLine line) {
  if (showHelpOrInfo(line))
    return;
  std::unique_ptr<llvm::MemoryBuffer> source = readFile(line.graph);
  std::cerr << completeShapes(line, source->getBuffer());
  std::unique_ptr<Program> program;
  double planSeconds = runtime::measureSeconds(
      [&] { program = Program::plan(source->getBuffer(), line.graph, line.compile); });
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
  runAsThreads(ends,
               [&](const auto &end) { runRank(line, end, source->getBuffer(), /*warns=*/false); });
}

/// Even a bad command line is reported once, not by every rank.
int runLaunched(std::span<char *const> arguments) {
  std::optional<CommandLine> line;
  std::exception_ptr badLine;
  try {
    line = CommandLine::parse(arguments);
  } catch (const Error &) {
    badLine = std::current_exception();
  }
  auto world =
      runtime::connectMpi(nullptr, line ? line->timeoutSeconds : runtime::kDefaultTimeoutSeconds);
  int status = runAsProcess(*world, [&] {
    world->agree([&] {
      if (badLine)
        std::rethrow_exception(badLine);
    });
    bool runs = !line->showsHelp && !line->showsInfo && !line->compile.onlyPlans;
    std::unique_ptr<llvm::MemoryBuffer> source;
    world->agree([&] {
      if (runs) {
        source = readFile(line->graph);
        if (std::string guesses = completeShapes(*line, source->getBuffer()); world->getRank() == 0)
          std::cerr << guesses;
      } else if (world->getRank() == 0) {
        runAlone(*line);
      }
    });
    if (runs)
      runRank(*line, world, source->getBuffer(), /*warns=*/world->getRank() == 0);
  });
  return status != 0 && getInterruption() != 0 ? 128 + getInterruption() : status;
}

} // namespace
} // namespace sphere::run

extern "C" SPHERE_API int sphere_internal_run_main(int argc, char **argv) {
  using namespace sphere;
  // A file size limit then fails the write, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (runtime::isLaunchedByMpi())
      return run::runLaunched({argv + 1, argv + argc});
    run::runAlone(run::CommandLine::parse({argv + 1, argv + argc}));
    if (!std::cout.flush())
      throw Error("cannot write to the standard output");
    return 0;
  } catch (const std::exception &error) {
    run::printError(error);
  }
  // A shell stops its script only if the command has died of the signal.
  if (run::getInterruption() != 0)
    std::raise(run::getInterruption());
  return 1;
}
