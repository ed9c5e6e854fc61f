#include "passes/kfac/Options.h"

#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

using Words = ArrayRef<StringRef>;

/// Keeps products of two counts within 64 bits.
constexpr int64_t kMaxCount = INT32_MAX;

bool readNumber(Words words, double &number) {
  return words.size() == 1 && llvm::to_float(words.front(), number);
}

bool readPositive(Words words, double &number) {
  return readNumber(words, number) && number > 0 && std::isfinite(number);
}

bool readCounts(Words words, Shape &counts, int64_t least) {
  counts.resize(words.size());
  return llvm::all_of_zip(words, counts, [&](StringRef word, int64_t &count) {
    return llvm::to_integer(word, count, 10) && count >= least && count <= kMaxCount;
  });
}

template <int64_t Options::*kMember, int64_t kLeast> bool readCount(Options &options, Words words) {
  Shape counts;
  if (!readCounts(words, counts, kLeast) || counts.size() != 1)
    return false;
  options.*kMember = counts.front();
  return true;
}

template <bool Options::*kMember> bool readFlag(Options &options, Words words) {
  std::string word = llvm::join(words, " ");
  options.*kMember = StringRef(word).equals_insensitive("true") || word == "1";
  return options.*kMember || StringRef(word).equals_insensitive("false") || word == "0";
}

template <Damping Options::*kMember> bool readDamping(Options &options, Words words) {
  return words.size() <= 2 && readPositive(words.take_front(), (options.*kMember).first) &&
         readPositive(words.take_back(), (options.*kMember).last);
}

bool readStrategy(Options &options, Words words) {
  constexpr std::array<StringRef, 4> kNames = {"all", "each", "root", "cost"};
  const auto *found = llvm::find(kNames, llvm::join(words, " "));
  options.strategy = Strategy(found - kNames.begin());
  return found != kNames.end();
}

bool readPositionWeights(Options &options, Words words) {
  options.positionWeights.clear();
  return llvm::all_of(words, [&](StringRef word) {
    auto [layer, argument] = word.split(':');
    return !argument.empty() && options.positionWeights.emplace(layer, argument).second;
  });
}

struct Setting {
  StringRef name;
  StringRef expected;
  bool (*read)(Options &, Words);
};

constexpr StringRef kDampings = "one or two positive numbers";
constexpr StringRef kFlag = "true or false";
constexpr StringRef kPositiveCount = "a whole number from 1 to 2^31 - 1";

constexpr auto kSettings = std::to_array<Setting>({
    {"damping_act", kDampings, readDamping<&Options::ofInputs>},
    {"damping_err", kDampings, readDamping<&Options::ofErrors>},
    {"damping_warmup_steps", kPositiveCount, readCount<&Options::warmUpSteps, 1>},
    {"kronecker_decay", "a number from 0 to 1",
     [](Options &options, Words words) {
       double &decay = options.kroneckerDecay;
       return readNumber(words, decay) && decay >= 0 && decay <= 1;
     }},
    {"use_pi", kFlag, readFlag<&Options::usesPi>},
    {"use_eigen_decomposition", kFlag, readFlag<&Options::usesEigenvalues>},
    {"learning_rate_factor", "a positive number",
     [](Options &options, Words words) { return readPositive(words, options.learningRateFactor); }},
    {"clip", "a positive number, or inf",
     [](Options &options, Words words) {
       return readNumber(words, options.clip) && options.clip > 0;
     }},
    {"update_intervals", "one or two whole numbers from 1 to 2^31 - 1",
     [](Options &options, Words words) {
       return !words.empty() && words.size() <= 2 && readCounts(words, options.updateIntervals, 1);
     }},
    {"update_interval_steps", "a whole number from 0 to 2^31 - 1",
     readCount<&Options::updateIntervalSteps, 0>},
    {"compute_interval", kPositiveCount, readCount<&Options::computeInterval, 1>},
    {"degree_bands", kPositiveCount, readCount<&Options::degreeBands, 1>},
    {"inverse_strategy", "all, each, root or cost", readStrategy},
    {"distribute_precondition_compute", kFlag, readFlag<&Options::ownersPrecondition>},
    {"disable_layers", "names of weights",
     [](Options &options, Words words) {
       options.disabledLayers.assign(words.begin(), words.end());
       return true;
     }},
    {"kfac_use_interval", "whole numbers that rise",
     [](Options &options, Words words) {
       return readCounts(words, options.toggleEpochs, 0) && llvm::is_sorted(options.toggleEpochs);
     }},
    {"steps_per_epoch", kPositiveCount, readCount<&Options::stepsPerEpoch, 1>},
    {"position_weights", "pairs like weight:argument, one for each weight", readPositionWeights},
    {"kfac_group", "the name of a mesh axis",
     [](Options &options, Words words) {
       options.group = llvm::join(words, "");
       return words.size() <= 1;
     }},
});

} // namespace

bool Options::isName(StringRef name) {
  return std::ranges::find(kSettings, name, &Setting::name) != kSettings.end();
}

std::string Options::listNames() {
  return llvm::join(llvm::map_range(kSettings, [](const Setting &one) { return one.name; }), ", ");
}

std::string Options::set(StringRef name, StringRef value) {
  const auto *setting = std::ranges::find(kSettings, name, &Setting::name);
  if (setting == kSettings.end())
    return "K-FAC has no option '" + name.str() + "'; expected one of " + listNames() +
           suggest(name, llvm::split(listNames(), ", "));
  SmallVector<StringRef> words;
  llvm::SplitString(value, words, ", ");
  if (setting->read(*this, words))
    return "";
  return (name + " must be " + setting->expected + ", but is '" + value + "'").str();
}

std::string Options::checkTogether() const {
  for (auto [name, damping] :
       {std::pair("damping_act", ofInputs), std::pair("damping_err", ofErrors)}) {
    if (damping.last > damping.first)
      return std::string(name) + " cannot rise during its warm-up";
    if (damping.getRate(warmUpSteps) > 1)
      return std::string(name) + " would overshoot; damping_warmup_steps must be at least " +
             std::to_string(int64_t(std::ceil(std::min(damping.getRate(1), double(kMaxCount)))));
  }
  if (updateIntervals.size() == 2 && updateIntervalSteps == 0)
    return "two update_intervals need a positive update_interval_steps";
  if (!group.empty() && ownersPrecondition)
    return "distribute_precondition_compute would make training wait for the kfac_group; "
           "choose one of them";
  return "";
}

} // namespace sphere::kfac
