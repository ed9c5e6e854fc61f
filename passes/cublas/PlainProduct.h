// A product of two stored tensors can be laid out as matrices in several ways, which need different
// copies. The cheapest is taken. A product of spectra runs in bands of degrees, each of which stops
// at its highest order, so that little of the zero triangle is multiplied.

#pragma once

#include "passes/cublas/Choice.h"
#include "passes/cublas/Matrices.h"

namespace sphere::cublas {

/// Says that only the orders up to each degree matter, where the orders start at `firstOrder`.
struct Triangle {
  int64_t degreeLabel, orderLabel, firstOrder;
};

class PlainProduct {
public:
  /// Returns nothing if cuBLAS cannot run `op`.
  static std::optional<PlainProduct> plan(ContractOp op, std::optional<Triangle> triangle,
                                          TargetAttr target);

  [[nodiscard]] Choice getChoice() const;
  /// Gives the uses of the op to calls of cuBLAS.
  void replace();

private:
  struct Band {
    int64_t firstBatch;
    ProductSize size;
  };

  PlainProduct(ContractOp op, std::optional<Triangle> triangle, TargetAttr target);

  [[nodiscard]] Arrangement arrange(bool batchesLeadingLabels) const;
  [[nodiscard]] llvm::SmallVector<Band> listBands(const Arrangement &candidate) const;
  [[nodiscard]] double predict(const Arrangement &candidate) const;
  [[nodiscard]] MapOp findNarrowingUser() const;

  mutable ContractOp op;
  std::optional<Triangle> triangle;
  Roofline roofline;
  Factors factors;
  /// The result's last axis of its own comes from the second.
  std::array<Labelled, 2> operands;
  Arrangement arrangement;
  double seconds = HUGE_VAL;
};

} // namespace sphere::cublas
