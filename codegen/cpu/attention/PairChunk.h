// The inner step of `attend`. It takes one strip of centres, and a few dozen *taps*. A tap is one
// partner for each lane, as StripShape.h explains. The step forms the dots of all its taps, turns
// those into weights, and adds the weighted partners to the centres' totals.

#pragma once

#include "codegen/cpu/attention/StripShape.h"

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

  void emit(Builder &b, AttendOp op) const;

  StripShape shape;
  /// This is the distance between the vectors of a strip of centres or of totals.
  int64_t vectorStride;
  Index tapCount;
  /// A tap is a vector of partners, and not one partner for all lanes.
  bool areTapsShifted;
  /// For each tap, where it lies in a channel of the partners.
  Pointer places;
  /// For each tap, the logarithm of its key's area. If the taps are shifted, there is one for each
  /// vector, which is −∞ if the tap is no partner of that vector's centres.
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
