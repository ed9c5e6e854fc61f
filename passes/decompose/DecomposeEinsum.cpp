#include "dialect/model/Einsum.h"
#include "passes/decompose/Decompose.h"
#include "passes/decompose/SpectralBuilder.h"

using namespace mlir;

namespace sphere {
namespace {

class PairwiseProduct {
public:
  PairwiseProduct(PrimitiveBuilder &builder, EinsumOp op)
      : builder(builder), einsum(getEinsum(op)), hasParts(isComplex(op)) {
    for (auto [input, labels] : llvm::zip(op.getInputs(), einsum.operandLabels))
      factors.push_back({hasParts ? builder.asReal(input) : input, withParts(labels)});
  }

  Value build() {
    Shape resultLabels = withParts(countUp(0, einsum.resultRank));
    if (factors.size() == 1)
      return builder.sumProducts(factors, resultLabels);
    while (dropLastAxisOfOne()) {
    }
    // A contraction takes neither a diagonal nor a label that only one operand has.
    for (size_t i = 0; i < factors.size(); ++i) {
      Shape kept = findSurvivors(i, i);
      if (kept != factors[i].labels)
        factors[i] = {builder.sumProducts(factors[i], kept), kept};
    }
    while (factors.size() > 2) {
      auto [i, j] = findSmallestPair();
      Shape kept = findSurvivors(i, j);
      factors[i] = {multiply(factors[i], factors[j], kept), kept};
      factors.erase(factors.begin() + j);
    }
    return multiply(factors[0], factors[1], resultLabels);
  }

private:
  /// The label of the real and imaginary parts, which are on the last axis.
  static constexpr int64_t kParts = -1;

  [[nodiscard]] Shape withParts(Shape labels) const {
    labels.append(hasParts ? 1 : 0, kParts);
    return labels;
  }

  /// Vectors would run along a summed axis in which the factors end, even if it has one entry, as
  /// in the weights of 1 x 1 convolutions. Returns whether there was such an axis.
  bool dropLastAxisOfOne() {
    auto findLast = [&](const Labelled &factor) {
      return std::ssize(factor.labels) - 1 - hasParts;
    };
    if (findLast(factors[0]) < 1)
      return false;
    int64_t label = factors[0].labels[findLast(factors[0])];
    if (label < einsum.resultRank || einsum.extents[label] != 1 ||
        !llvm::all_of(
            factors,
            [&](const Labelled &factor) {
              return findLast(factor) >= 1 && factor.labels[findLast(factor)] == label;
            }))
      return false;
    for (Labelled &factor : factors) {
      Shape shape(getShape(factor.value));
      shape.erase(shape.begin() + findLast(factor));
      factor.labels.erase(factor.labels.begin() + findLast(factor));
      factor.value = builder.reshape(factor.value, shape);
    }
    return true;
  }

  /// The tensors that end in the axis along which vectors will run are held as two planes. The
  /// harmonic transforms have that layout, so the swaps cancel with theirs.
  Value multiply(Labelled lhs, Labelled rhs, const Shape &labels) {
    if (!hasParts)
      return builder.contract(lhs, rhs, labels);
    auto getLast = [](const Shape &some) { return some.size() > 1 ? some.end()[-2] : kParts; };
    int64_t columns = getLast(lhs.labels) == getLast(rhs.labels) &&
                              !llvm::is_contained(labels, getLast(lhs.labels))
                          ? getLast(lhs.labels)
                          : getLast(labels);
    SpectralBuilder spectral(builder);
    Labelled result{{}, labels};
    for (Labelled *tensor : {&lhs, &rhs, &result}) {
      if (columns == kParts || getLast(tensor->labels) != columns)
        continue;
      std::swap(tensor->labels.back(), tensor->labels.end()[-2]);
      if (tensor->value)
        tensor->value = spectral.swapLastAxes(tensor->value);
    }
    Value product = builder.contractComplex(lhs, rhs, result.labels, kParts);
    return result.labels == labels ? product : spectral.swapLastAxes(product);
  }

  /// The labels of two factors that the result or another factor has too.
  [[nodiscard]] Shape findSurvivors(size_t i, size_t j) const {
    Shape kept;
    for (int64_t label : llvm::concat<const int64_t>(factors[i].labels, factors[j].labels)) {
      bool isNeeded = label < einsum.resultRank;
      for (size_t other = 0; other < factors.size(); ++other)
        isNeeded |= other != i && other != j && llvm::is_contained(factors[other].labels, label);
      if (isNeeded && label != kParts && !llvm::is_contained(kept, label))
        kept.push_back(label);
    }
    return withParts(kept);
  }

  [[nodiscard]] std::pair<size_t, size_t> findSmallestPair() const {
    std::pair<size_t, size_t> best(0, 1);
    double smallest = HUGE_VAL;
    for (size_t j = 1; j < factors.size(); ++j) {
      for (size_t i = 0; i < j; ++i) {
        double size = 1;
        for (int64_t label : findSurvivors(i, j))
          size *= label == kParts ? 1 : double(einsum.extents[label]);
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
  bool hasParts;
  SmallVector<Labelled> factors;
};

} // namespace

Value decompose(PrimitiveBuilder &builder, EinsumOp op) {
  Value product = PairwiseProduct(builder, op).build();
  return isComplex(op) ? builder.asComplex(product) : product;
}

} // namespace sphere
