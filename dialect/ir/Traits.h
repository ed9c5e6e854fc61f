// Generic passes never ask which primitive they have before them. They ask its index rule and these
// traits. Each primitive must state its access. The other traits default to what is true of an
// op that does nothing special, and the contract test checks a primitive against the interpreter.

#pragma once

#include <cstdint>
#include <optional>

namespace sphere {

enum class Reduction : uint32_t;

/// How a primitive gets from its operands to its result. Each kind allows more than the one before.
enum class Access : uint8_t {
  /// As `Alone`, and it leaves its first operand undefined.
  Destructive,
  /// It is a step of its own, on whole tensors, and nothing fuses with it.
  Alone,
  /// It computes a block of the result from the blocks that its index rule names.
  Blockwise,
  /// Each element of the result is a formula in one element of each operand.
  Pointwise,
  /// Each element of the result is one of an operand, or else `fill`.
  Copy,
  /// The result is the operand's memory under another shape.
  Alias,
};

struct Traits {
  [[nodiscard]] bool isAlone() const { return access <= Access::Alone; }
  [[nodiscard]] bool onlyMoves() const { return access >= Access::Copy; }

  Access access;
  /// How the results for parts of a reduced factor combine. Without it, no such factor is cut.
  std::optional<Reduction> combiner{};
  double fill = 0;
  /// The result is many times as large as the operand, so it is made again rather than stored.
  bool expands = false;
  /// It only converts 16 bits to a wider type, so its operand is the one to store, save or send.
  bool widens = false;
  /// It sums products, and so reads each element of an operand many times.
  bool isProduct = false;
  /// Its tiles cut the reduced factors too, so it can only be the last op of a kernel.
  bool accumulates = false;
  /// It cuts its blocks further, in a way that does not suit the tiles of an op that accumulates.
  bool hasOwnTiles = false;
  /// On a CPU it shares out its work in pieces that are no tiles, so it is a whole kernel there.
  bool hasOwnItems = false;
  /// It keeps much in the cache for each entry of a parallel factor, so a tile takes only one.
  bool needsSmallestTiles = false;
  /// It does so much work for each element that its result is stored, however large, for two users.
  bool isCostly = false;
  /// It fetches its operands and writes its result in an order of its own, so it is a whole kernel.
  bool fusesWithNothing = false;
  /// It drops elements that repeat others, so partial sums are best added up after it.
  bool compresses = false;
  /// The ranks that hold its operands were given them in order to share out its work.
  bool staysWithOperands = false;
  /// It is alone, but takes strides, so its result can be a piece of an `assemble`.
  bool isStrided = false;
};

} // namespace sphere
