#include "dialect/model/Einsum.h"
#include "passes/decompose/Decompose.h"

using namespace mlir;

namespace sphere {
namespace {

class PairwiseProduct {
public:
  PairwiseProduct(PrimitiveBuilder &builder, EinsumOp op)
      : builder(builder), einsum(getEinsum(op)) {
    for (auto [input, labels] : llvm::zip(op.getInputs(), einsum.operandLabels))
      factors.push_back({input, labels});
  }

  Value build() {
    Shape resultLabels = countUp(0, einsum.resultRank);
    if (factors.size() == 1)
      return builder.sumProducts(factors, resultLabels);
    // A contraction takes neither a diagonal nor a label that only one operand has.
    for (size_t i = 0; i < factors.size(); ++i) {
      Shape kept = findSurvivors(i, i);
      if (kept != factors[i].labels)
        factors[i] = {builder.sumProducts(factors[i], kept), kept};
    }
    while (factors.size() > 2) {
      auto [i, j] = findSmallestPair();
      Shape kept = findSurvivors(i, j);
      factors[i] = {builder.contract(factors[i], factors[j], kept), kept};
      factors.erase(factors.begin() + j);
    }
    return builder.contract(factors[0], factors[1], resultLabels);
  }

private:
  /// The labels of two factors that the result or another factor has too.
  [[nodiscard]] Shape findSurvivors(size_t i, size_t j) const {
    Shape kept;
    for (int64_t label : llvm::concat<const int64_t>(factors[i].labels, factors[j].labels)) {
      bool isNeeded = label < einsum.resultRank;
      for (size_t other = 0; other < factors.size(); ++other)
        isNeeded |= other != i && other != j && llvm::is_contained(factors[other].labels, label);
      if (isNeeded && !llvm::is_contained(kept, label))
        kept.push_back(label);
    }
    return kept;
  }

  [[nodiscard]] std::pair<size_t, size_t> findSmallestPair() const {
    std::pair<size_t, size_t> best(0, 1);
    double smallest = HUGE_VAL;
    for (size_t j = 1; j < factors.size(); ++j) {
      for (size_t i = 0; i < j; ++i) {
        double size = 1;
        for (int64_t label : findSurvivors(i, j))
          size *= double(einsum.extents[label]);
        if (size < smallest) {
          smallest = size;
          best = {i, j};
        }
      }
    }
    return best;
  }

  PrimitiveBuilder &builder;
  Einsum einsum;
  SmallVector<Labelled> factors;
};

} // namespace

Value decompose(PrimitiveBuilder &builder, EinsumOp op) {
  return PairwiseProduct(builder, op).build();
}

} // namespace sphere
