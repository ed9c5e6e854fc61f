// The Fourier transforms of rings of many lengths, by one piece of code. With c(t) = exp(−iπt²/N),
// order k of a ring of N points is c(k) Σ x[p] c(p) conj(c(k − p)). That is a convolution, so FFTs
// of any sufficient length compute it, and only the tables know N.
//
// A ring and its mirror image go together, as the real and the imaginary part of one signal. Its
// negative orders are then needed too, to part them again. The length of a convolution is one to
// eight blocks. A first pass of that radix leaves independent blocks, which all have one size.

#pragma once

#include "runtime/tables/Grid.h"
#include "runtime/tables/Interval.h"

namespace sphere::tables {

inline constexpr int64_t kMostChirpBlocks = 8;

/// Which rings go together, and where their factors lie in the table.
struct ChirpLayout {
  /// A ring without a partner is its own.
  using Pair = std::array<int64_t, 2>;
  /// Neighbouring pairs, whose convolutions have one length.
  struct Group {
    int64_t blocks;
    /// Of the chirp, which is padded with zeros to whole vectors.
    int64_t points;
    /// In values. The chirp is followed by the filter, and that by a factor for each order.
    int64_t offset;
  };

  /// The roots of unity for `blocks`, as pairs of values, start the table. This is where.
  [[nodiscard]] int64_t findRoots(int64_t blocks) const { return block * blocks * (blocks - 1); }

  /// False if few rings have their mirror image at hand. The imaginary parts are then zero.
  bool hasPartners = false;
  int64_t negativeOrders = 0;
  int64_t block = 0;
  int64_t mostBlocks = 0;
  /// The last group is filled up with repeats.
  std::vector<Pair> pairs;
  std::vector<Group> groups;
  int64_t values = 0;
};

struct ChirpTable {
  auto operator<=>(const ChirpTable &) const = default;

  [[nodiscard]] ChirpLayout layOut() const;
  [[nodiscard]] int64_t getBytes(int64_t valueBytes) const { return layOut().values * valueBytes; }
  template <typename T> void fill(T *table) const;

  Grid grid;
  Interval rings;
  int64_t orders;
  // The back end chooses these.
  /// The pairs in a group. Each factor is stored as their real parts, and then the imaginary ones.
  int64_t width = 1;
  /// The passes of a block's FFT, in whose order of frequencies the filter is stored.
  std::vector<int64_t> radices{};
  /// A GPU's neighbouring threads take neighbouring butterflies. For them, the roots of each pass
  /// and the filter are stored as [point of a butterfly][butterfly], without the roots of point 0.
  bool isByButterfly = false;
};

} // namespace sphere::tables
