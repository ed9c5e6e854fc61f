#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// A synthesis ignores the orders above each degree, so a kernel that feeds nothing else can skip
/// the tiles that hold only those: half of a spectral convolution's products.
struct UnreadOrders {
  static std::optional<UnreadOrders> find(KernelOp kernel);
  static std::optional<UnreadOrders> of(KernelScheduleAttr schedule) {
    mlir::DenseI64ArrayAttr pair = schedule.getUnreadOrders();
    return pair ? std::optional(UnreadOrders{pair[0], pair[1]}) : std::nullopt;
  }

  /// The share of the tiles that remain.
  [[nodiscard]] double getShareRead(llvm::ArrayRef<int64_t> shape,
                                    llvm::ArrayRef<int64_t> tile) const;

  bool operator==(const UnreadOrders &) const = default;

  /// Counted from the end.
  int64_t degreeAxis;
  /// That of the first column.
  int64_t firstOrder;
};

} // namespace sphere::cpu
