#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sphere::runtime {

/// Memory that a host lends to one run, in place of the program's own workspace. It may start
/// anywhere and hold anything.
struct LentWorkspace {
  /// What a host must lend so that `bytes` of it are aligned.
  static int64_t pad(int64_t bytes);

  /// The aligned start of `bytes`. Throws Error if the memory is too small for that.
  [[nodiscard]] std::byte *claim(int64_t bytes) const;

  std::span<std::byte> memory;
};

} // namespace sphere::runtime
