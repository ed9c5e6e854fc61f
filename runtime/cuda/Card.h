#pragma once

#include <optional>

namespace sphere::runtime::cuda {

/// The attributes of a GPU that decide how fast it is.
struct Card {
  /// Reads those of `device`, or else of the current context's, or else of the first. It makes no
  /// context. Returns nothing if there is no such GPU.
  static std::optional<Card> find(std::optional<int> device);

  /// 90 for sm_90.
  int architecture;
  int multiprocessors, megahertz, gigabytesPerSecond;
};

} // namespace sphere::runtime::cuda
