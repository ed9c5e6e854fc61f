#pragma once

#include "api/c/Boundary.h"
#include "runtime/Program.h"
#include "runtime/saved/SavedFile.h"

struct sphere_program {
  std::unique_ptr<sphere::Program> program;
  std::string explanation;
  std::shared_ptr<sphere::runtime::Communicator> communicator;
};

namespace sphere::c {

/// Calls `set` with the two sides of each "key=value" in a list that ends in null, or is null.
template <typename Set> void forEachOption(const char *const *options, Set set) {
  for (; options && *options; ++options) {
    std::string word = *options;
    size_t sign = std::min(word.find('='), word.size());
    set(word.substr(0, sign), word.substr(std::min(sign + 1, word.size())));
  }
}

/// Each library has its own, since only the full one can compile the file's graph again.
std::unique_ptr<Program> openSaved(const std::shared_ptr<const saved::SavedFile> &file,
                                   const char *const *options,
                                   std::shared_ptr<runtime::Communicator> communicator);

} // namespace sphere::c
