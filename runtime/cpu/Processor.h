// What machine code that was made for a named processor asks of the one that runs it.

#pragma once

#include <string>
#include <vector>

namespace sphere::runtime {

struct ProcessorNeeds {
  /// Throws Error, naming what is missing, unless this machine can run the code.
  void check() const;

  /// Such as "znver4", for the message.
  std::string name;
  /// "x86_64" or "aarch64".
  std::string architecture;
  /// Some of `listCheckedFeatures`.
  std::vector<std::string> features;
};

/// The extensions of x86 that such code may use, as LLVM spells them. On Arm it uses none.
std::vector<std::string> listCheckedFeatures();

/// Linux kills a process that uses AMX's tiles without having asked. It refuses if it is older than
/// 5.16, or if a thread has a signal stack that is too small for them.
bool requestTiles();

} // namespace sphere::runtime
