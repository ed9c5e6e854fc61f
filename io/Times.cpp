#include "io/Times.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <array>
#include <cmath>
#include <regex>

using llvm::StringRef;

namespace sphere::files {
namespace {

constexpr int64_t kDaySeconds = 86400;
/// The first day of the Gregorian calendar.
constexpr std::array<int64_t, 3> kReform = {1582, 10, 15};

} // namespace

std::optional<Clock> Clock::find(StringRef units, StringRef calendarName) {
  auto [unit, start] = units.split(" since ");
  if (start.empty())
    return std::nullopt;
  std::string word = unit.trim().lower();
  Clock clock;
  clock.unitSeconds =
      llvm::StringSwitch<double>(word.size() > 1 ? StringRef(word).rtrim('s') : word)
          .Cases({"day", "d"}, kDaySeconds)
          .Cases({"hour", "hr", "h"}, 3600)
          .Cases({"minute", "min"}, 60)
          .Cases({"second", "sec", "s"}, 1)
          .Case("millisecond", 1e-3)
          .Case("microsecond", 1e-6)
          .Case("nanosecond", 1e-9)
          .Default(0);
  auto calendar = llvm::StringSwitch<std::optional<Calendar>>(calendarName)
                      .CasesLower({"", "standard", "gregorian"}, Calendar::Mixed)
                      .CaseLower("proleptic_gregorian", Calendar::Gregorian)
                      .CaseLower("julian", Calendar::Julian)
                      .CasesLower({"noleap", "365_day"}, Calendar::NoLeap)
                      .CasesLower({"all_leap", "366_day"}, Calendar::AllLeap)
                      .CaseLower("360_day", Calendar::EqualMonths)
                      .Default(std::nullopt);
  if (!calendar || clock.unitSeconds == 0)
    return std::nullopt;
  clock.calendar = *calendar;
  std::optional<double> seconds = clock.countSeconds(start);
  clock.startSeconds = seconds.value_or(0);
  return seconds ? std::optional(clock) : std::nullopt;
}

// Years start in March here, so that a leap day comes last.
int64_t Clock::countDays(int64_t year, int64_t month, int64_t day) const {
  if (calendar == Calendar::EqualMonths)
    return 360 * year + 30 * month + day;
  bool isGregorian = calendar == Calendar::Gregorian ||
                     (calendar == Calendar::Mixed && std::array{year, month, day} >= kReform);
  int64_t years = year + 400 - int64_t(month < 3);
  int64_t days = 365 * years + (153 * ((month + 9) % 12) + 2) / 5 + day;
  if (calendar == Calendar::NoLeap || calendar == Calendar::AllLeap)
    return days + (calendar == Calendar::AllLeap ? years : 0);
  return days + years / 4 + (isGregorian ? years / 400 - years / 100 + 5 : 0);
}

std::optional<double> Clock::countSeconds(StringRef date) const {
  static const std::regex pattern(
      R"((\d{1,4})-(\d\d?)-(\d\d?)(?:[T ]+(\d\d?)(?::(\d\d?)(?::(\d\d?(?:\.\d*)?))?)?)?)"
      R"( ?(?:Z|UTC|[+-]?0?0:?00)?)");
  constexpr size_t kLongestDate = 64;
  std::smatch parts;
  std::string text = date.trim().take_front(kLongestDate).str();
  if (!std::regex_match(text, parts, pattern))
    return std::nullopt;
  auto get = [&](size_t part) {
    double number = 0;
    return StringRef(parts[part].str()).getAsDouble(number) ? 0 : number;
  };
  auto [year, month, day] = std::array{int64_t(get(1)), int64_t(get(2)), int64_t(get(3))};
  int64_t days = countDays(year, month, day);
  if (month < 1 || month > 12 || day < 1 || days >= countDays(year + month / 12, month % 12 + 1, 1))
    return std::nullopt;
  return double(days * kDaySeconds) + get(4) * 3600 + get(5) * 60 + get(6);
}

std::optional<double> Clock::count(StringRef date) const {
  std::optional<double> seconds = countSeconds(date);
  return seconds ? std::optional((*seconds - startSeconds) / unitSeconds) : std::nullopt;
}

std::string Clock::spell(double counted) const {
  double rounded = std::round(startSeconds + counted * unitSeconds);
  if (std::isnan(rounded) || rounded < double(countDays(0, 1, 1) * kDaySeconds) || rounded >= 1e15)
    return std::to_string(counted);
  auto seconds = int64_t(rounded);
  int64_t days = seconds / kDaySeconds;
  std::array<int64_t, 3> date = {(days - countDays(0, 1, 1)) / 366, 1, 1};
  auto advance = [&](size_t part, int64_t last) {
    for (auto next = date; ++next[part] <= last && countDays(next[0], next[1], next[2]) <= days;)
      date = next;
  };
  advance(0, INT32_MAX);
  advance(1, 12);
  advance(2, 31);
  std::string text =
      llvm::formatv("{0,0+4}-{1,0+2}-{2,0+2}T{3,0+2}:{4,0+2}:{5,0+2}", date[0], date[1], date[2],
                    seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  return seconds % 60 == 0 ? text.substr(0, text.size() - 3) : text;
}

} // namespace sphere::files
