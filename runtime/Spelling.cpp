#include "runtime/Spelling.h"

#include "runtime/Error.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <numeric>

namespace sphere {
namespace {

/// No valid name is longer, and comparing takes quadratic time.
constexpr size_t kLongestWord = 256;

/// Letter case and separators are what people most often remember wrongly.
std::string simplify(std::string_view word) {
  std::string simple;
  for (unsigned char letter : word)
    if (letter != '_' && letter != '-')
      simple += char(std::tolower(letter));
  return simple;
}

/// Insertions, deletions, replacements and swaps of neighbours.
size_t countEdits(const std::string &a, const std::string &b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    std::vector<size_t> twoAbove = std::move(above);
    above = row;
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], twoAbove[j - 2] + 1);
    }
  }
  return row.back();
}

} // namespace

std::string suggestAmong(std::string_view word, const std::vector<std::string> &names) {
  if (word.size() > kLongestWord)
    return "";
  std::string given = simplify(word);
  const std::string *nearest = nullptr;
  size_t fewest = SIZE_MAX;
  for (const std::string &name : names) {
    if (name == word || name.size() > kLongestWord)
      continue;
    std::string valid = simplify(name);
    size_t edits = countEdits(given, valid);
    bool isTypo = 3 * edits <= std::max(given.size(), valid.size());
    bool isPart =
        std::min(given.size(), valid.size()) >= 3 &&
        (valid.find(given) != std::string::npos || given.find(valid) != std::string::npos);
    if ((isTypo || isPart) && edits < fewest) {
      nearest = &name;
      fewest = edits;
    }
  }
  return nearest ? "; did you mean '" + *nearest + "'?" : "";
}

int64_t parseInteger(const std::string &key, const std::string &value, int64_t least,
                     int64_t most) {
  int64_t number = 0;
  auto [end, problem] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (problem != std::errc() || end != value.data() + value.size() || number < least ||
      number > most)
    throw Error(key + " must be a whole number from " + std::to_string(least) + " to " +
                std::to_string(most) + ", but is '" + value + "'");
  return number;
}

size_t parseChoice(const std::string &key, const std::string &value,
                   const std::vector<std::string> &choices) {
  if (auto found = std::ranges::find(choices, value); found != choices.end())
    return found - choices.begin();
  std::string expected = choices.front();
  for (size_t i = 1; i < choices.size(); ++i)
    expected += (i + 1 < choices.size() ? ", " : " or ") + choices[i];
  throw Error("this release has no " + key + " '" + value + "'; expected " + expected +
              suggest(value, choices));
}

} // namespace sphere
