// The inner step of `attend`. It takes one strip of centres, with one centre in each lane, and a
// few dozen *taps*. A tap is one partner for each of those centres: either the same point for all,
// or the points at one distance in longitude, which are a shifted strip. The step forms the dots of
// all its taps, turns those into weights, and adds the weighted partners to the centres' totals.

#pragma once

#include "codegen/cpu/builder/Builder.h"

namespace sphere::cpu {

/// The channels of one operand.
struct Channels {
  Pointer first;
  int64_t stride;

  [[nodiscard]] Pointer operator[](Index channel) const { return first + channel * stride; }
};

struct PairChunk {
  /// The dots and the weights of this many taps stay in the first-level cache.
  static constexpr int64_t kMostTaps = 48;

  /// Returns the number of vectors in a strip that suits rings of `length`.
  static int64_t chooseVectors(const Builder &b, int64_t length, bool sharesPartners);

  void emit(Builder &b, AttendOp op) const;

  int64_t vectors;
  /// A tap is one point, and not a strip.
  bool sharesPartners;
  Index tapCount;
  /// For each tap, where it lies in a channel of the partners.
  Pointer places;
  /// For each tap, the logarithm of its key's area.
  Pointer logWeights;
  llvm::SmallVector<Channels> centres, partners;
  /// This has one channel for each tap.
  Channels mask;
  /// If the op normalises, the last channel holds the largest exponent so far. All other totals are
  /// relative to that, and so is `weightSum`.
  Channels totals;
  Pointer weightSum;
};

} // namespace sphere::cpu
