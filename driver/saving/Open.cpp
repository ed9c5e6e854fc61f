#include "driver/saving/Open.h"

#include "driver/CompiledProgram.h"
#include "driver/Feeds.h"
#include "driver/saving/RecordedOptions.h"
#include "runtime/saved/Format.h"
#include "runtime/saved/SavedProgram.h"
#include "runtime/saved/SavedWeights.h"

namespace sphere::saved {

std::unique_ptr<Program> planSaved(const std::shared_ptr<const SavedFile> &file,
                                   const CompileOptions &options) {
  if (!options.recompiles)
    checkOnlyLoads(*file, options);
  if (!options.recompiles && isCurrent(*file)) {
    std::unique_ptr<Program> program =
        openProgram(file, getLoadOptions(options), options.plannedRank);
    checkFeeds(program->getSignature(), options.feeds);
    return program;
  }
  CompileOptions restored = restoreOptions(*file, options, /*keepsProcessor=*/false);
  if (restored.target == "interpreter" && !file->list("weight").empty())
    file->fail("it holds weights, which the interpreter cannot take from it");
  restored.amendPlan = [file](runtime::Plan &plan) { bindWeights(plan, file); };
  std::unique_ptr<Program> program =
      planProgram(file->read(kGraphSection), nameGraph(*file), restored);
  checkFeeds(program->getSignature(), options.feeds);
  program->fingerprint += file->get("identity");
  if (!options.recompiles)
    program->addWarnings("warning: '" + file->path + "' was saved by sphere " +
                         file->get("runtime") + ", so its graph is compiled again for " +
                         identifyRuntime() +
                         "; 'sphere-run OLD.so --save NEW.so' does that once\n");
  return program;
}

int64_t countRanks(const SavedFile &file, const CompileOptions &options) {
  if (!options.recompiles)
    return file.getRankCount();
  return sphere::countRanks(file.read(kGraphSection), nameGraph(file),
                            restoreOptions(file, options, /*keepsProcessor=*/false));
}

} // namespace sphere::saved
