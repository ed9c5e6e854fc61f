#include "runtime/plan/LentWorkspace.h"

#include "runtime/Error.h"

#include <string>

namespace sphere::runtime {

/// Enough for the vectors of any CPU, and for NVIDIA's libraries.
static constexpr int64_t kLentAlignment = 256;

int64_t LentWorkspace::pad(int64_t bytes) { return bytes == 0 ? 0 : bytes + kLentAlignment; }

std::byte *LentWorkspace::claim(int64_t bytes) const {
  if (memory.size() < size_t(pad(bytes)))
    throw Error("the workspace has " + std::to_string(memory.size()) +
                " bytes, but the graph needs " + std::to_string(pad(bytes)));
  uintptr_t skipped = -reinterpret_cast<uintptr_t>(memory.data()) % kLentAlignment;
  return bytes == 0 ? memory.data() : memory.data() + skipped;
}

} // namespace sphere::runtime
