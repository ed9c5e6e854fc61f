// A synthesis ignores the orders above each degree. A kernel whose result feeds nothing else can
// therefore skip the tiles that hold only such orders, which saves up to half of the products of a
// spectral convolution.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// Says where the orders that nothing reads lie in the result of a kernel.
struct UnreadOrders {
  static std::optional<UnreadOrders> find(KernelOp kernel);
  static std::optional<UnreadOrders> find(mlir::Value value);
  static std::optional<UnreadOrders> of(KernelScheduleAttr schedule) {
    mlir::DenseI64ArrayAttr pair = schedule.getUnreadOrders();
    return pair ? std::optional(UnreadOrders{pair[0], pair[1]}) : std::nullopt;
  }

  /// Returns the share of the tiles that must still be computed.
  [[nodiscard]] double getShareRead(llvm::ArrayRef<int64_t> shape,
                                    llvm::ArrayRef<int64_t> tile) const;

  bool operator==(const UnreadOrders &) const = default;

  /// This is the axis of the degrees, counted from the end.
  int64_t degreeAxis;
  /// This is the order that the first column holds.
  int64_t firstOrder;
};

} // namespace sphere::cpu
