// What an `attend` computes for each pair of a centre and a partner. The op's description says how
// the parts fit together.

#pragma once

#include "dialect/ir/IndexRule.h"

namespace sphere {

struct PairFormula {
  /// In place of an operand's number: one channel that holds ones.
  static constexpr int64_t kOnes = -1;
  /// The numbers of the dots in the exponent. An op that normalises has only the first.
  static constexpr int64_t kScore = 0, kLogSum = 1;

  /// The sum over channels of a centre operand times a partner operand. With neither, the mask.
  struct Dot {
    bool operator==(const Dot &) const = default;
    [[nodiscard]] bool isProduct() const { return centre != kOnes && partner != kOnes; }
    [[nodiscard]] bool isMask() const { return centre == kOnes && partner == kOnes; }

    int64_t centre, partner;
  };

  /// A number times some dots.
  struct Term {
    double factor;
    Shape dots;
  };

  /// A run of the result's channels: a partner operand, weighted by a polynomial in the dots.
  struct Sum {
    int64_t partner;
    llvm::SmallVector<Term> terms;
  };

  double scale;
  llvm::SmallVector<Dot> dots;
  llvm::SmallVector<Sum, 2> sums;
};

} // namespace sphere
