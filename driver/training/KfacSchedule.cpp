#include "driver/training/KfacSchedule.h"

#include "driver/OptionValues.h"
#include "runtime/Error.h"

#include <cmath>

namespace sphere::training {

std::optional<KfacSchedule> KfacSchedule::take(std::map<std::string, std::string> &options) {
  auto flag = options.extract("kfac");
  bool isOn = flag && parseChoice(flag.key(), flag.mapped(), {"false", "true"}) == 1;
  kfac::Options taken;
  std::erase_if(options, [&](const auto &option) {
    if (!kfac::Options::isName(option.first))
      return false;
    if (!isOn)
      throw Error(option.first + " is an option of K-FAC, which needs kfac=true");
    if (std::string problem = taken.set(option.first, option.second); !problem.empty())
      throw Error(problem);
    return true;
  });
  if (std::string problem = taken.checkTogether(); !problem.empty())
    throw Error(problem);
  return isOn ? std::optional(KfacSchedule(std::move(taken))) : std::nullopt;
}

KfacSchedule::KfacSchedule(kfac::Options given) : options(std::move(given)) {
  bool skips = options.computeInterval > 1 || *llvm::max_element(options.updateIntervals) > 1;
  bool pauses =
      !options.group.empty() || (!options.toggleEpochs.empty() && options.toggleEpochs.back() > 0);
  for (bool isOn : {true, false})
    for (bool isFresh : {true, false})
      if ((isOn || pauses) && (isFresh || skips))
        variants.push_back({isFresh, isOn});
}

bool KfacSchedule::refreshes(int64_t step) const {
  int64_t first = options.updateIntervals.front();
  int64_t last = options.updateIntervals.back();
  double progress =
      first == last ? 0 : std::min(1.0, double(step) / double(options.updateIntervalSteps));
  auto interval = int64_t(double(first) + double(last - first) * progress);
  return step % options.computeInterval == 0 && step % interval == 0;
}

bool KfacSchedule::hasRefreshedThrice(int64_t step) const {
  while (found < 3 && searched < step)
    found += int64_t(refreshes(++searched));
  return found == 3 && step >= searched;
}

bool KfacSchedule::preconditions(int64_t step) const {
  const Shape &epochs = options.toggleEpochs;
  int64_t toggles = llvm::upper_bound(epochs, step / options.stepsPerEpoch) - epochs.begin();
  return (toggles % 2 == 1 || toggles == std::ssize(epochs)) &&
         (options.group.empty() || hasRefreshedThrice(step));
}

int KfacSchedule::chooseVariant(int64_t step) const {
  return int(llvm::find(variants, kfac::Variant{refreshes(step), preconditions(step)}) -
             variants.begin());
}

std::optional<double> KfacSchedule::findScalar(llvm::StringRef name, int64_t step) const {
  if (name != kfac::kInputDampingName && name != kfac::kErrorDampingName)
    return std::nullopt;
  const kfac::Damping &damping =
      name == kfac::kInputDampingName ? options.ofInputs : options.ofErrors;
  int64_t updates = step / options.computeInterval + 1;
  return damping.last + (damping.first - damping.last) *
                            std::pow(1 - damping.getRate(options.warmUpSteps), double(updates));
}

} // namespace sphere::training
