// A roofline predicts the time of a step on a GPU: it is that of the arithmetic or that of the
// memory traffic, whichever is longer. The peak rates follow from the card's attributes. The shares
// of them that kernels reach are estimates, and none has been measured. All times are in seconds.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Holds the extents of a batched matrix product.
struct ProductSize {
  int64_t batches, rows, columns, depth;
};

class Roofline {
public:
  /// A target without a card is taken to be an H100.
  explicit Roofline(TargetAttr target);

  [[nodiscard]] std::string describe() const;
  [[nodiscard]] bool hasTensorCores() const { return card.getArch() >= 80; }
  [[nodiscard]] int64_t getMultiprocessors() const { return card.getMultiprocessors(); }

  /// Returns the most shared memory that a block may ask for.
  [[nodiscard]] int64_t getSharedBytes() const;

  /// Times a step whose arithmetic takes `busy`, and which moves `bytes` from and to memory.
  [[nodiscard]] double timeStep(double busy, double bytes) const;
  [[nodiscard]] double timeTraffic(double bytes) const;
  /// Times the messages that bring `bytes` from other GPUs.
  [[nodiscard]] double timeMessages(double bytes) const;
  /// Returns how much longer than on a full card a kernel of so many blocks takes.
  [[nodiscard]] double getIdleFactor(int64_t blocks) const;

  // The rest time only the arithmetic, and the traffic that stays within the cache.

  [[nodiscard]] double timeArithmetic(double operations, mlir::Type element) const;
  [[nodiscard]] double timeStencil(double operations, mlir::Type element) const;
  /// Times a generated kernel, whose blocks each compute `tileRows` by `tileColumns`.
  [[nodiscard]] double timeOwnProduct(ProductSize size, int64_t tileRows, int64_t tileColumns,
                                      mlir::Type element, Rounding precision) const;
  [[nodiscard]] double timeLibraryProduct(ProductSize size, mlir::Type factor,
                                          Rounding precision) const;

  /// Converts a time to the unit of prices, which is one operation of an exact product in f32.
  [[nodiscard]] double toPrice(double seconds) const;

private:
  [[nodiscard]] double getPeak(mlir::Type factor, Rounding precision) const;
  [[nodiscard]] double timeCacheTraffic(double bytes) const;

  CardAttr card;
  bool isAssumed;
};

} // namespace sphere
