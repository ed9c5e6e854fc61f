// Words that users type, and what to say when they are wrong.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sphere {

/// "; did you mean 'NAME'?" for the nearest of `names`, or nothing if none is near `word`.
std::string suggestAmong(std::string_view word, const std::vector<std::string> &names);

/// The same for any range of texts.
template <typename Names> std::string suggest(std::string_view word, const Names &names) {
  return suggestAmong(word, std::vector<std::string>(std::begin(names), std::end(names)));
}

// These read the value of a "key=value" option, and throw Error, naming the key, for a bad one.
int64_t parseInteger(const std::string &key, const std::string &value, int64_t least, int64_t most);
/// Returns its place in `choices`.
size_t parseChoice(const std::string &key, const std::string &value,
                   const std::vector<std::string> &choices);

} // namespace sphere
