// Times as the CF conventions count them: in some unit, since some date of some calendar.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace sphere::files {

class Clock {
public:
  /// Gives nothing unless `units` are like "hours since 1900-01-01", and the calendar is known.
  static std::optional<Clock> find(llvm::StringRef units, llvm::StringRef calendar);

  /// The count at a date such as "2020-01-31", "2020-01-31T06" or "2020-01-31 06:30:00".
  [[nodiscard]] std::optional<double> count(llvm::StringRef date) const;
  /// As "2020-01-31T06:30", with the seconds unless they are 0.
  [[nodiscard]] std::string spell(double counted) const;

private:
  enum class Calendar : uint8_t { Mixed, Gregorian, Julian, NoLeap, AllLeap, EqualMonths };

  [[nodiscard]] int64_t countDays(int64_t year, int64_t month, int64_t day) const;
  [[nodiscard]] std::optional<double> countSeconds(llvm::StringRef date) const;

  Calendar calendar = Calendar::Mixed;
  double unitSeconds = 1;
  double startSeconds = 0;
};

} // namespace sphere::files
