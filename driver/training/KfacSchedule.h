#pragma once

#include "passes/kfac/Step.h"

namespace sphere::training {

/// What K-FAC does in each step, which counts from 0.
class KfacSchedule {
public:
  /// Takes the options of K-FAC out of `options`. Nothing unless they turn it on. Throws Error.
  static std::optional<KfacSchedule> take(std::map<std::string, std::string> &options);

  [[nodiscard]] const kfac::Options &getOptions() const { return options; }
  /// Those that some step may need. The first has all state.
  [[nodiscard]] llvm::ArrayRef<kfac::Variant> getVariants() const { return variants; }

  [[nodiscard]] int chooseVariant(int64_t step) const;
  /// Nothing if `name` is none of K-FAC's.
  [[nodiscard]] std::optional<double> findScalar(llvm::StringRef name, int64_t step) const;

private:
  explicit KfacSchedule(kfac::Options given);

  [[nodiscard]] bool refreshes(int64_t step) const;
  [[nodiscard]] bool preconditions(int64_t step) const;
  [[nodiscard]] bool hasRefreshedThrice(int64_t step) const;

  kfac::Options options;
  llvm::SmallVector<kfac::Variant> variants;
  /// How far the search for the third refresh has come, and how many it has passed.
  mutable int64_t searched = -1, found = 0;
};

} // namespace sphere::training
