#include "driver/saving/RecordedOptions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace sphere::saved {
namespace {

using Keys = std::initializer_list<llvm::StringRef>;

constexpr Keys kMeaningKeys = {"target", "function",  "mesh",      "derive",
                               "wrt",    "gradients", "precision", "memory_budget"};
constexpr Keys kProcessorKeys = {"cpu", "arch", "tune"};
constexpr Keys kLoadingKeys = {"threads", "workspace", "device", "transport", "rank", "recompile"};

/// The shapes may have come from files, and not from the option.
std::string spellShapes(const GivenShapes &shapes) {
  std::vector<std::string> entries;
  for (const auto &[name, shape] : shapes)
    entries.push_back(
        llvm::formatv("{0}={1:$[x]}", name, llvm::make_range(shape.begin(), shape.end())));
  return llvm::join(entries, ",");
}

} // namespace

void recordOptions(const CompileOptions &options, About &about) {
  for (const auto &[key, value] : options.given)
    if (llvm::is_contained(kMeaningKeys, key) || llvm::is_contained(kProcessorKeys, key))
      about["option." + key] = value;
  about["option.shapes"] = spellShapes(options.shapes);
  for (const auto &[argument, result] : options.feeds)
    about["feed." + argument] = result;
}

CompileOptions restoreOptions(const SavedFile &file, CompileOptions options, bool keepsProcessor) {
  // A new target has no use for the processor of the old one.
  keepsProcessor &= !options.given.contains("target") || options.target == file.get("target");
  for (const auto &[entry, value] : file.about) {
    llvm::StringRef key = entry;
    if (key.consume_front("feed."))
      options.feeds.try_emplace(key.str(), value);
    else if (entry == "option.shapes")
      options.shapes.merge(parseShapes(value));
    else if (key.consume_front("option.") && !options.given.contains(key.str()) &&
             (keepsProcessor || !llvm::is_contained(kProcessorKeys, key)))
      options.set(key.str(), value);
  }
  return options;
}

void checkOnlyLoads(const SavedFile &file, const CompileOptions &options) {
  for (const auto &[key, value] : options.given) {
    auto recorded = file.about.find(key == "target" ? key : "option." + key);
    if (!llvm::is_contained(kLoadingKeys, key) &&
        (recorded == file.about.end() || recorded->second != value))
      file.fail(llvm::formatv("it was not saved with {0}={1}; the option recompile compiles its "
                              "graph again, with other options",
                              key, value));
  }
}

} // namespace sphere::saved
