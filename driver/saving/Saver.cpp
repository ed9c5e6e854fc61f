#include "driver/saving/Saver.h"

#include "driver/CompiledProgram.h"
#include "driver/CudaKernels.h"
#include "driver/saving/ElfWriter.h"
#include "driver/saving/RecordedOptions.h"
#include "runtime/Spelling.h"
#include "runtime/cuda/Card.h"
#include "runtime/saved/Format.h"
#include "runtime/saved/SavedRank.h"

#include "llvm/ADT/StringExtras.h"

namespace sphere::saved {
namespace {

/// The machine code of all ranks, with each kernel once.
struct KernelPool {
  /// Returns where the program's kernels are.
  std::vector<int64_t> add(CompiledProgram &program) {
    std::vector<int64_t> found;
    std::vector<size_t> missing;
    for (std::string &key : program.listKernelKeys()) {
      auto [place, isNew] = places.try_emplace(std::move(key), places.size());
      if (isNew)
        missing.push_back(found.size());
      found.push_back(place->second);
    }
    llvm::append_range(code, program.compileKernels(missing));
    return found;
  }

  std::map<std::string, int64_t> places;
  std::vector<std::string> code;
};

template <typename Values> void addList(About &about, const std::string &prefix, Values &&values) {
  for (auto [i, value] : llvm::enumerate(values))
    about[prefix + "." + std::to_string(i)] = llvm::Twine(value).str();
}

std::string joinEntries(const About &about) {
  std::string bytes;
  for (const auto &[key, value] : about) {
    if ((key + value).find('\0') != std::string::npos)
      throw Error("a name with a zero byte in it cannot be saved");
    bytes += llvm::join_items('\0', key, value, "");
  }
  return bytes;
}

/// A later release could not read kernels.
bool checkIsOriginal(mlir::ModuleOp graph) {
  auto refuse = [](KernelOp kernel) -> mlir::WalkResult {
    return kernel.emitError("the graph is already compiled, so it cannot be saved; use the "
                            "original graph of model ops");
  };
  return !graph.walk(refuse).wasInterrupted();
}

CompileOptions prepareOptions(CompileOptions options) {
  if (options.target == "interpreter")
    throw Error("the interpreter has no machine code to save; choose the target cpu or cuda");
  bool isForCuda = options.target == "cuda";
  if (options.given.contains(isForCuda ? "cpu" : "arch"))
    throw Error(isForCuda ? "the option cpu is for the target cpu; arch chooses a GPU"
                          : "the option arch is for the target cuda; cpu chooses a processor");
  options.onlyPlans = true;
  options.plannedRank = 0;
  options.cpu = options.cpu.makePortable();
  if (isForCuda && !options.architecture)
    if (std::optional<runtime::cuda::Card> card = runtime::cuda::Card::find(options.device))
      options.architecture = card->architecture;
  return options;
}

} // namespace

Saver::Saver(std::string_view source, std::string ownName, CompileOptions given,
             const std::string &path)
    : source(source), sourceName(std::move(ownName)), options(prepareOptions(std::move(given))),
      file(path) {
  options.rewrite = checkIsOriginal;
  first = planProgram(source, sourceName, options);
}

runtime::TensorInfo Saver::findArgument(const std::string &name) const {
  std::vector<std::string> names;
  for (const runtime::TensorInfo &input : first->getSignature().inputs)
    if (names.emplace_back(input.name) == name)
      return input.getWhole();
  throw Error("the graph has no argument for the weight '" + name + "'" + suggest(name, names));
}

void Saver::addWeight(const std::string &name, std::string_view bytes) {
  if (std::ssize(bytes) != findArgument(name).getBytes())
    throw Error("the weight '" + name + "' does not have the size of that argument");
  if (options.feeds.contains(name))
    throw Error("'" + name + "' is fed by a result, so it cannot be saved as a weight");
  if (!weights.try_emplace(name, bytes).second)
    throw Error("the weight '" + name + "' is given twice");
}

About Saver::describe() const {
  const CompileOptions &settled = static_cast<CompiledProgram &>(*first).getOptions();
  About about = {{"format", std::to_string(kFormatVersion)},
                 {"runtime", identifyRuntime()},
                 {"target", options.target},
                 {"ranks", std::to_string(first->getRankCount())},
                 {"mesh", first->getPlan()->mesh},
                 {"warnings", first->getWarnings()}};
  recordOptions(options, about);
  addList(about, "weight", llvm::make_first_range(weights));
  std::string identity = first->fingerprint;
  for (const auto &[name, bytes] : weights)
    identity += name + std::to_string(hashBytes(bytes));
  about["identity"] = llvm::utohexstr(hashBytes(identity));
  if (options.target == "cuda") {
    about["processor"] =
        "sm_" + std::to_string(settled.architecture.value_or(kDefaultArchitecture));
    return about;
  }
  if (settled.cpu.modelsMatrixUnit())
    throw Error("the graph asks for a matrix unit that the processor " + settled.cpu.name +
                " lacks; name a cpu that has it");
  runtime::ProcessorNeeds needs = options.cpu.getNeeds();
  about["processor"] = needs.name;
  about["architecture"] = needs.architecture;
  addList(about, "feature", needs.features);
  return about;
}

About Saver::publish() {
  About about = describe();
  KernelPool pool;
  std::vector<std::string> ranks;
  for (int64_t rank = 0; rank < first->getRankCount(); ++rank) {
    options.plannedRank = rank;
    std::unique_ptr<Program> other = rank > 0 ? planProgram(source, sourceName, options) : nullptr;
    auto &program = static_cast<CompiledProgram &>(other ? *other : *first);
    ranks.push_back(SavedRank{*program.getPlan(), program.getAxes(), pool.add(program)}.toBytes());
  }

  std::vector<Section> sections = {{kAboutSection}, {kGraphSection, source}};
  cpu::LinkedKernels linked;
  if (options.target == "cuda") {
    for (auto [i, cubin] : llvm::enumerate(pool.code))
      sections.push_back({nameCubinSection(i), cubin});
  } else {
    linked = cpu::linkKernels(pool.code);
    addList(about, "entry", linked.entries);
    addList(about, "import", linked.imports);
  }
  for (auto [rank, bytes] : llvm::enumerate(ranks))
    sections.push_back({nameRankSection(rank), bytes});
  for (auto [i, bytes] : llvm::enumerate(llvm::make_second_range(weights)))
    sections.push_back({nameWeightSection(i), bytes});
  std::string entries = joinEntries(about);
  sections.front().content = entries;
  writeElf(file, sections, linked, options.cpu.getNeeds().architecture == "aarch64");
  file.publish();
  return about;
}

} // namespace sphere::saved
