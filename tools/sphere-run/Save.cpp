#include "tools/sphere-run/Save.h"

#include "driver/saving/RecordedOptions.h"
#include "driver/saving/Saver.h"
#include "runtime/AvailableMemory.h"
#include "runtime/saved/Format.h"
#include "tools/sphere-run/Weights.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <iostream>

namespace sphere::run {

void save(const CommandLine &line, const Source &source) {
  CompileOptions options =
      source.saved ? saved::restoreOptions(*source.saved, line.compile, /*keepsProcessor=*/true)
                   : line.compile;
  saved::Saver saver(source.getGraph(), source.name, options, line.savePath);
  const Program &first = saver.getFirstRank();
  Weights files(line, first);
  std::vector<std::string> held =
      source.saved ? source.saved->list("weight") : std::vector<std::string>();
  std::vector<runtime::HostBuffer> read;
  std::vector<std::string> arguments;
  for (const runtime::TensorInfo &input : first.getSignature().inputs) {
    runtime::TensorInfo whole = saver.findArgument(input.name);
    if (files.holds(input.name)) {
      runtime::checkMemoryFits(whole.getBytes(), "the weight '" + input.name + "'");
      files.read(whole, read.emplace_back(whole.getBytes()).data());
      saver.addWeight(input.name, {read.back().as<char>(), size_t(whole.getBytes())});
    } else if (auto old = llvm::find(held, input.name); old != held.end()) {
      saver.addWeight(input.name, source.saved->read(saved::nameWeightSection(old - held.begin())));
    } else {
      arguments.push_back(input.name);
    }
  }
  std::cerr << first.getWarnings() << files.listWarnings();
  saved::About about = saver.publish();
  size_t weights = first.getSignature().inputs.size() - arguments.size();
  std::cout << files.summarise()
            << llvm::formatv("wrote {0} for {1}{2}, with {3} weight{4}; it takes ({5})\n",
                             line.savePath, about["processor"],
                             first.getRankCount() > 1 ? " on the mesh " + about["mesh"] : "",
                             weights, weights == 1 ? "" : "s", llvm::join(arguments, ", "))
                   .str();
}

} // namespace sphere::run
