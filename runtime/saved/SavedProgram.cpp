#include "runtime/saved/SavedProgram.h"

#include "runtime/cpu/Processor.h"
#include "runtime/saved/Format.h"
#include "runtime/saved/SavedRank.h"
#include "runtime/saved/SavedWeights.h"

namespace sphere::saved {
namespace {

constexpr const char *kRemedy =
    "; save it again, or load it by the full libsphere with the option recompile";

class SavedProgram final : public Program {
public:
  SavedProgram(std::shared_ptr<const SavedFile> saved, runtime::LoadOptions options, int64_t rank)
      : file(std::move(saved)), options(std::move(options)),
        own(SavedRank::fromBytes(file->read(nameRankSection(rank)))) {
    bindWeights(own.plan, file);
    setAxes(own.axes);
    fingerprint = file->get("identity") + std::to_string(int(this->options.transport));
    warnings = file->get("warnings");
  }

  [[nodiscard]] const runtime::Plan *getPlan() const override { return &own.plan; }
  [[nodiscard]] const runtime::Signature &getSignature() const override {
    return own.plan.signature;
  }
  [[nodiscard]] int64_t getPeakBytes() const override { return own.plan.getPeakBytes(threads); }
  [[nodiscard]] int64_t getHostBytes() const override {
    return getPeakBytes() - (isForCuda ? own.plan.getWorkingBytes(0) : 0);
  }

  [[nodiscard]] std::string explain() const override {
    return "target: " + file->get("target") + " " + file->get("processor") + ", saved by sphere " +
           file->get("runtime") + (isForCuda ? "" : ", threads " + std::to_string(threads)) + "\n" +
           describe(own.plan, threads);
  }

  [[nodiscard]] Files printKernels() const override {
    throw Error("a saved program holds only the machine code of its kernels; add --recompile");
  }

  runtime::LoadReport load() override {
    if (!options.communicator && getRankCount() > 1)
      refuseRanks(*file, "it was loaded without a communicator");
    runtime::LoadReport report;
    executable = isForCuda ? runtime::Executable::load(own.plan, getCubins(), options, report)
                           : runtime::Executable::load(own.plan, mapKernels(), options, report);
    return report;
  }

  [[noreturn]] static void refuseRanks(const SavedFile &file, const std::string &found) {
    std::string ranks = "the " + file.get("ranks") + " ranks of the mesh " + file.get("mesh");
    file.fail("it is compiled for " + (file.getRankCount() == 1 ? "1 rank" : ranks) + ", but " +
              found);
  }

private:
  [[nodiscard]] runtime::CpuCode mapKernels() const {
    try {
      runtime::ProcessorNeeds{file->get("processor"), file->get("architecture"),
                              file->list("feature")}
          .check();
    } catch (const Error &error) {
      file->fail(error.what() + std::string(kRemedy));
    }
    std::shared_ptr<char> image = file->mapCode();
    runtime::CpuCode code{.owner = image};
    for (int64_t kernel : own.kernels)
      code.kernels.push_back(reinterpret_cast<runtime::CpuKernel>(
          image.get() + std::stoull(file->get("entry." + std::to_string(kernel)))));
    return code;
  }

  [[nodiscard]] runtime::CudaCode getCubins() const {
    runtime::CudaCode code;
    std::map<std::string, std::string_view> cubins;
    for (int64_t kernel : own.kernels) {
      std::string_view cubin = file->read(nameCubinSection(kernel));
      cubins[code.keys.emplace_back("saved " + std::to_string(hashBytes(cubin)))] = cubin;
    }
    code.fetch = [file = file, cubins](const auto &keys, int architecture, auto &) {
      if (std::string found = "sm_" + std::to_string(architecture); found != file->get("processor"))
        file->fail("the program is compiled for GPUs of the architecture " +
                   file->get("processor") + ", but this one is " + found + kRemedy);
      std::vector<std::string> fetched;
      fetched.reserve(keys.size());
      for (const std::string &key : keys)
        fetched.emplace_back(cubins.at(key));
      return fetched;
    };
    return code;
  }

  std::shared_ptr<const SavedFile> file;
  runtime::LoadOptions options;
  SavedRank own;
  bool isForCuda = file->get("target") == "cuda";
  int threads = isForCuda ? 0 : options.threads;
};

} // namespace

bool isCurrent(const SavedFile &file) { return file.get("runtime") == identifyRuntime(); }

std::unique_ptr<Program> openProgram(const std::shared_ptr<const SavedFile> &file,
                                     const runtime::LoadOptions &options, int64_t plannedRank) {
  if (!isCurrent(*file))
    file->fail("it was saved by sphere " + file->get("runtime") + ", but this is the runtime of " +
               identifyRuntime() + "; 'sphere-run OLD.so --save NEW.so' compiles it for this one");
  const runtime::Communicator *ranks = options.communicator.get();
  if (ranks && ranks->getSize() != file->getRankCount())
    SavedProgram::refuseRanks(*file, std::to_string(ranks->getSize()) +
                                         (ranks->getSize() == 1 ? " is" : " are") + " running" +
                                         kRemedy);
  if (plannedRank >= file->getRankCount())
    SavedProgram::refuseRanks(*file, "the option rank is " + std::to_string(plannedRank));
  return std::make_unique<SavedProgram>(file, options, ranks ? ranks->getRank() : plannedRank);
}

} // namespace sphere::saved
