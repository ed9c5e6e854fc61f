#include "driver/Options.h"

#include "driver/OptionValues.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "runtime/cpu/ThreadPool.h"

#include "llvm/ADT/StringExtras.h"

namespace sphere {

struct OptionInfo::Given {
  const OptionInfo &option;
  const std::string &text;

  /// Its place among the option's choices.
  [[nodiscard]] size_t asChoice() const {
    return parseChoice(option.key, text, llvm::to_vector(llvm::split(option.values, "|")));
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
       "By default cpu. The interpreter is the slow f64 reference",
       [](auto &to, auto &given) {
         std::ignore = given.asChoice();
         to.target = given.text;
       }},
      {"threads", All, "N", "For each rank; by default, its share of the cores",
       [](auto &to, auto &given) { to.threads = given.asInteger(1, runtime::kMaxThreads); }},
      {"function", All, "NAME", "Which function to run, if the file has several",
       [](auto &to, auto &given) { to.function = given.text; }},
      {"mesh", All, "AXIS=N,...", "Override the sizes of the graph's mesh",
       [](auto &to, auto &given) { to.mesh = given.text; }},
      {"derive", Hosts | Command, "KIND",
       "Run a derivative: value_and_gradient, vjp, jvp, forward or backward",
       [](auto &to, auto &given) { to.derivations = given.asList(); }},
      {"wrt", Hosts | Command, "NAME,...", "The arguments to differentiate by; by default all",
       [](auto &to, auto &given) { to.variables = given.asList(); }},
      {"gradients", Hosts, "summed|partial", "Whether the ranks add up a replicated gradient",
       [](auto &to, auto &given) { to.keepsPartialGradients = given.asChoice() == 1; }},
      {"memory_budget", All, "SIZE",
       "Recompute until a rank's intermediate results fit, as in 2.5GB",
       [](auto &to, auto &given) { to.memoryBudget = parseBytes(given.option.key, given.text); }},
      {"workspace", Hosts, "own|lent", "Whether the host lends each run its workspace",
       [](auto &to, auto &given) { to.reservesWorkspace = given.asChoice() == 0; }},
      {"precision", All, "full|tf32|bf16", "For cuda: by default full; the others use tensor cores",
       [](auto &to, auto &given) { to.precision = runtime::ProductPrecision(given.asChoice()); }},
      {"device", All, "N", "For cuda: which GPU; by default, one chosen by the rank",
       [](auto &to, auto &given) { to.device = given.asInteger(0, 1023); }},
      {"transport", All, "best|nccl|host", "For cuda: by default best; host is pinned host memory",
       [](auto &to, auto &given) {
         to.transport = runtime::cuda::TransportKind(given.asChoice());
       }},
      {"rank", Command, "N", "Whose plan --explain and --emit-dir show; by default 0",
       [](auto &to, auto &given) { to.plannedRank = given.asInteger(0, INT32_MAX); }},
      {"arch", Command, "sm_NN", "The GPU that --emit-dir compiles for; by default sm_90",
       [](auto &to, auto &given) {
         llvm::StringRef number = given.text;
         if (!number.consume_front("sm_") || number.getAsInteger(10, to.architecture.emplace()))
           throw Error("arch must be like sm_90, but is '" + given.text + "'");
       }},
      {"vector_bytes", Command, "N", "",
       [](auto &to,
          auto
              &given) { to.cpu.vectorBytes = llvm::bit_floor(unsigned(given.asInteger(16, 64))); }},
      {"vector_registers", Command, "N", "",
       [](auto &to, auto &given) { to.cpu.vectorRegisters = given.asInteger(16, 32); }},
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
      return option.set(*this, {option, value});
  std::vector<std::string> keys = listOptionKeys(OptionInfo::Hosts);
  throw Error("unknown option '" + key + "'; expected " + llvm::join(llvm::drop_end(keys), ", ") +
              " or " + keys.back() + suggest(key, keys));
}

int CompileOptions::getThreads() const {
  if (threads != 0)
    return threads;
  int usable = runtime::countUsableCores();
  return communicator ? std::clamp(communicator->getShareOfCores(), 1, usable) : usable;
}

} // namespace sphere
