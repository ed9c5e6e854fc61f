#pragma once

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

} // namespace sphere
