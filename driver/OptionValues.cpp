#include "driver/OptionValues.h"

#include "runtime/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

namespace sphere {

double parseNumber(const std::string &key, const std::string &value) {
  double number = 0;
  auto [end, problem] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (problem != std::errc() || end != value.data() + value.size() || !std::isfinite(number) ||
      number < 0)
    throw Error(key + " must be a finite number that is not negative, but is '" + value + "'");
  return number;
}

int64_t parseBytes(const std::string &key, const std::string &value) {
  llvm::StringRef number = value;
  double unit = 1;
  for (auto [power, name] : llvm::enumerate(std::array{"kB", "MB", "GB", "TB"}))
    if (unit == 1 && number.consume_back_insensitive(name))
      unit = std::pow(1000, power + 1);
  double amount = 0;
  bool isValid = !number.trim().getAsDouble(amount) && amount >= 0 && amount * unit < 1e18;
  if (!isValid)
    throw Error(key + " must be a number of bytes, or a size such as 1.5GB, but is '" + value +
                "'");
  return int64_t(amount * unit);
}

double parseFraction(const std::string &key, const std::string &value) {
  double number = parseNumber(key, value);
  if (number >= 1)
    throw Error(key + " must be at least 0 and below 1, but is '" + value + "'");
  return number;
}

} // namespace sphere
