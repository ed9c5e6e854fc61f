#include "driver/Options.h"

#include "driver/OptionValues.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "runtime/cpu/Cores.h"
#include "runtime/cpu/ThreadPool.h"

#include "llvm/ADT/StringExtras.h"

namespace sphere {

struct OptionInfo::Given {
  const OptionInfo &option;
  const std::string &text;

  /// Its place among the option's choices.
  [[nodiscard]] size_t asChoice() const {
    auto choices = llvm::split(option.values, "|");
    return parseChoice(option.key, text, {choices.begin(), choices.end()});
  }
  [[nodiscard]] int asInteger(int least, int most) const {
    return int(parseInteger(option.key, text, least, most));
  }
  [[nodiscard]] std::vector<std::string> asList() const {
    std::vector<std::string> words;
    for (llvm::StringRef word : llvm::split(text, ","))
      words.push_back(word.trim().str());
    return words;
  }
};

std::span<const OptionInfo> listCompileOptions() {
  using enum OptionInfo::Users;
  // Never destroyed, since another thread may be compiling at exit.
  static const auto &table = *new std::vector<OptionInfo>{
      {"target", All, "cpu|cuda|interpreter",
       "Choose the machine to compile for. The default is cpu. The interpreter is a slow reference "
       "that computes in f64.",
       [](auto &to, auto &given) {
         std::ignore = given.asChoice();
         to.target = given.text;
       }},
      {"threads", All, "N",
       "Use N threads on each rank. By default, the ranks on a machine share the job's cores.",
       [](auto &to, auto &given) { to.threads = given.asInteger(1, runtime::kMaxThreads); }},
      {"function", All, "NAME", "Choose the function to run, if the file has several.",
       [](auto &to, auto &given) { to.function = given.text; }},
      {"mesh", All, "AXIS=N,...",
       "Override the sizes of the axes of the graph's mesh, as in polar=2,azimuth=3.",
       [](auto &to, auto &given) { to.mesh = given.text; }},
      {"shapes", All, "NAME=NxN,...",
       "Fix the extents that the graph's arguments leave open as '?'. Give an argument's shape, or "
       "its first extents, as in x=8,y=8x3.",
       [](auto &to, auto &given) { to.shapes = parseShapes(given.text); }},
      {"derive", Hosts | Command, "KIND",
       "Run a derivative of the graph instead of the graph itself. KIND is value_and_gradient, "
       "vjp, jvp, forward or backward.",
       [](auto &to, auto &given) { to.derivations = given.asList(); }},
      {"wrt", Hosts | Command, "NAME,...",
       "Differentiate by these arguments only. The default is all of them.",
       [](auto &to, auto &given) { to.variables = given.asList(); }},
      {"gradients", Hosts, "summed|partial",
       "Choose whether the ranks add up the gradient of an argument that several of them hold, "
       "which is the default, or each keeps its own term.",
       [](auto &to, auto &given) { to.keepsPartialGradients = given.asChoice() == 1; }},
      {"memory_budget", All, "SIZE",
       "Limit each rank's intermediate results to SIZE, such as 2.5GB. Results that do not fit are "
       "dropped, and computed again when they are needed.",
       [](auto &to, auto &given) { to.memoryBudget = parseBytes(given.option.key, given.text); }},
      {"tune", All, "false|true",
       "Time other schedules for the kernels, use the fastest, and keep them in the cache. "
       "The first such compile may take minutes, and results may be rounded differently.",
       [](auto &to, auto &given) { to.tunes = given.asChoice() == 1; }},
      {"workspace", Hosts, "own|lent",
       "Choose whether the program allocates its workspace, which is the default, or the host "
       "lends one to each run.",
       [](auto &to, auto &given) { to.reservesWorkspace = given.asChoice() == 0; }},
      {"precision", All, "full|high|tf32|bf16",
       "Let matrix hardware round the f32 factors of products to 16 bits (high), 11 (tf32) or 8 "
       "(bf16), where that is faster. The default, full, does not round them.",
       [](auto &to, auto &given) { to.precision = runtime::ProductPrecision(given.asChoice()); }},
      {"device", All, "N",
       "Run on GPU number N. By default, the ranks on a machine take its GPUs in turn.",
       [](auto &to, auto &given) { to.device = given.asInteger(0, runtime::cuda::kMaxDevice); }},
      {"transport", All, "best|nccl|host",
       "On GPUs, send messages over NCCL or through pinned host memory. The default, best, takes "
       "NCCL if all ranks can use it.",
       [](auto &to, auto &given) {
         to.transport = runtime::cuda::TransportKind(given.asChoice());
       }},
      {"rank", Command, "N",
       "Make --explain and --emit-dir show the plan of rank N. The default is 0.",
       [](auto &to, auto &given) { to.plannedRank = given.asInteger(0, INT32_MAX); }},
      {"arch", Command, "sm_NN",
       "Choose the GPU architecture that --save and --emit-dir compile for. The default is sm_90, "
       "but --save takes that of this machine's GPU if it has one.",
       [](auto &to, auto &given) {
         llvm::StringRef number = given.text;
         if (!number.consume_front("sm_") || number.getAsInteger(10, to.architecture.emplace()))
           throw Error("arch must name a GPU architecture, such as sm_90, but is '" + given.text +
                       "'");
       }},
      {"cpu", Command, "NAME",
       "Choose the processor to compile for, such as x86-64-v3, znver4, sapphirerapids or "
       "neoverse-v2. The default is that of this machine.",
       [](auto &to, auto &given) { to.cpu = cpu::Target::findNamed(given.text); }},
      {"recompile", Command, "false|true",
       "Compile a saved program again from the graph that it holds, for this machine and with any "
       "other options that you give.",
       [](auto &to, auto &given) { to.recompiles = given.asChoice() == 1; }},
      {"vector_bytes", Command, "N", "",
       [](auto &to, auto &given) {
         to.cpu.vectorBytes = llvm::bit_floor(unsigned(given.asInteger(16, 64)));
       }},
      {"vector_registers", Command, "N", "",
       [](auto &to, auto &given) { to.cpu.vectorRegisters = given.asInteger(16, 32); }},
      {"products", Command, "best|library|fused", "",
       [](auto &to, auto &given) { to.products.form = ProductForm(given.asChoice()); }},
      {"slab_bytes", Tests, "N", "",
       [](auto &to, auto &given) { to.products.slabBytes = given.asInteger(1, INT32_MAX); }},
      {"chunks", Tests, "N", "", [](auto &to, auto &given) { to.chunks = given.asInteger(0, 64); }},
      {"made_up_times", Tests, "SEED", "",
       [](auto &to, auto &given) { to.madeUpTimes = given.asInteger(0, INT32_MAX); }},
      {"matrix_unit", Command, "none|avx512_bf16|amx", "",
       [](auto &to, auto &given) { to.cpu.setMatrixUnit(MatrixUnit(given.asChoice())); }},
      {"wide_indices", Tests, "N", "",
       [](auto &to, auto &given) { to.widensIndices = given.asInteger(0, 1) == 1; }}};
  return table;
}

std::vector<std::string> listOptionKeys(OptionInfo::Users users) {
  std::vector<std::string> keys;
  for (const OptionInfo &option : listCompileOptions())
    if (option.users & users)
      keys.push_back(option.key);
  return keys;
}

void CompileOptions::set(const std::string &key, const std::string &value) {
  for (const OptionInfo &option : listCompileOptions())
    if (option.key == key)
      return option.set(*this, {option, given[key] = value});
  std::vector<std::string> keys = listOptionKeys(OptionInfo::Hosts);
  throw Error("unknown option '" + key + "'; expected " + llvm::join(llvm::drop_end(keys), ", ") +
              " or " + keys.back() + suggest(key, keys));
}

int CompileOptions::getThreads() const {
  return threads != 0 ? threads : runtime::countOwnCores(communicator.get());
}

} // namespace sphere
