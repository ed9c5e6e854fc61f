// Compiles a graph and runs it on files.

#include "api/DiskCache.h"
#include "runtime/Error.h"
#include "runtime/HostBuffer.h"
#include "tools/sphere-run/InputFile.h"
#include "tools/sphere-run/Results.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <chrono>
#include <csignal>
#include <iostream>
#include <numbers>

namespace sphere::run {
namespace {

template <typename Work> double measureSeconds(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// Each element depends only on the seed, the argument and its own position, so any part of a
/// tensor can be made on its own.
void fillNormal(const runtime::TensorInfo &tensor, void *data, uint64_t seed, uint64_t argument) {
  constexpr uint64_t kStep = 0x9E3779B97F4A7C15;
  uint64_t stream = scramble(scramble(seed + kStep) + argument);
  tensor.visit(data, [&](auto elements) {
    for (uint64_t i = 0; i < elements.size(); ++i) {
      uint64_t bits = scramble(stream + i * kStep);
      double radius = std::sqrt(-2 * std::log((double(bits >> 32) + 0.5) * 0x1p-32));
      elements[i] = radius * std::cos(2 * std::numbers::pi * double(uint32_t(bits)) * 0x1p-32);
    }
  });
}

struct Buffers {
  explicit Buffers(const std::vector<runtime::TensorInfo> &tensors) {
    for (const runtime::TensorInfo &tensor : tensors)
      data.push_back(owners.emplace_back(tensor.getBytes()).data());
  }
  std::vector<runtime::HostBuffer> owners;
  std::vector<void *> data;
};

Buffers readInputs(const CommandLine &line, const std::vector<runtime::TensorInfo> &tensors) {
  for (const auto &input : line.inputs)
    findTensor(tensors, input.first, "input");
  for (const runtime::TensorInfo &tensor : tensors)
    if (!line.seed && !line.inputs.contains(tensor.name))
      throw Error("input '" + tensor.name + "' is missing; give --input " + tensor.name +
                  "=FILE or --random-inputs SEED");
  Buffers buffers(tensors);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (auto path = line.inputs.find(tensors[i].name); path != line.inputs.end())
      readInput(path->second, tensors[i], buffers.data[i]);
    else
      fillNormal(tensors[i], buffers.data[i], line.seed.value_or(0), i);
  }
  return buffers;
}

void printInfo(const CompileOptions &options) {
  std::string cache = DiskCache::getDefaultFolder();
  std::cout << "sphere " SPHERE_VERSION ", LLVM " LLVM_VERSION_STRING "\n"
            << "cpu: works; " << options.target.name << ", " << 8 * options.target.vectorBytes
            << "-bit vectors, threads " << options.threads << "\n"
            << "interpreter: works\n"
            << "cache: " << (cache.empty() ? "off" : cache) << "\n";
}

void writeKernels(const Program &program, const std::filesystem::path &folder) {
  std::filesystem::create_directories(folder);
  int index = 0;
  for (const std::string &text : program.printKernels()) {
    StagedFile file(folder / ("kernel" + std::to_string(index++) + ".ll"));
    file.write(text);
    file.publish();
  }
}

void execute(const CommandLine &line, Program &program, double planSeconds) {
  const runtime::Signature &signature = program.getSignature();
  runtime::checkMemoryFits(program.getPeakBytes(), "the graph");
  Buffers inputs = readInputs(line, signature.inputs);
  ResultFiles files(line, program);
  LoadReport loaded;
  double compileSeconds = planSeconds + measureSeconds([&] { loaded = program.load(); });
  compileSeconds -= loaded.tableSeconds;
  if (!loaded.cacheProblem.empty())
    std::cerr << "sphere-run: warning: kernels are not cached: " << loaded.cacheProblem << "\n";
  Buffers outputs(signature.outputs);
  double runSeconds = measureSeconds([&] { program.run(inputs.data, outputs.data); });

  llvm::json::Value report =
      llvm::json::Object{{"target", line.compile.interprets ? "interpreter" : "cpu"},
                         {"threads", line.compile.interprets ? 1 : line.compile.threads},
                         {"compile_seconds", compileSeconds},
                         {"table_seconds", loaded.tableSeconds},
                         {"run_seconds", runSeconds},
                         {"kernels_compiled", loaded.kernelsCompiled},
                         {"kernels_from_cache", loaded.kernelsFromCache},
                         {"bytes_sent", llvm::json::Array{0}},
                         {"peak_bytes", llvm::json::Array{program.getPeakBytes()}}};
  std::vector<std::string> paths = files.publish(outputs.data, llvm::formatv("{0:2}\n", report));

  std::cout << llvm::formatv("compile {0:F1} ms, tables {1:F1} ms, run {2:F1} ms\n",
                             1e3 * compileSeconds, 1e3 * loaded.tableSeconds, 1e3 * runSeconds)
                   .str();
  for (size_t i = 0; i < signature.outputs.size(); ++i)
    std::cout << summarise(signature.outputs[i], outputs.data[i]) << "\n";
  for (const std::string &path : paths)
    std::cout << "wrote " << path << "\n";
}

int runCommand(const CommandLine &line) {
  if (line.showsHelp || line.showsInfo) {
    if (line.showsHelp)
      std::cout << CommandLine::getHelp();
    else
      printInfo(line.compile);
    return 0;
  }
  std::unique_ptr<llvm::MemoryBuffer> source = readFile(line.graph);
  std::unique_ptr<Program> program;
  double planSeconds = 0;
  try {
    planSeconds = measureSeconds(
        [&] { program = Program::plan(source->getBuffer(), line.graph, line.compile); });
  } catch (const Error &located) {
    std::cerr << located.what() << "\n";
    return 1;
  }
  if (line.explains)
    std::cout << program->explain();
  if (!line.emitFolder.empty())
    writeKernels(*program, line.emitFolder);
  if (!line.explains && line.emitFolder.empty())
    execute(line, *program, planSeconds);
  return 0;
}

} // namespace
} // namespace sphere::run

int main(int argc, char **argv) {
  // A file size limit then fails the write, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return sphere::run::runCommand(sphere::run::CommandLine::parse({argv + 1, argv + argc}));
  } catch (const std::bad_alloc &) {
    std::cerr << "sphere-run: error: out of memory\n";
  } catch (const std::exception &error) {
    std::cerr << "sphere-run: error: " << error.what() << "\n";
  }
  return 1;
}
