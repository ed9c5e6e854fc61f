#include "dialect/primitives/ProductLabels.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

LogicalResult ComplexContractOp::verify() {
  if (failed(verifyProductLabels(*this, getLhsLabels(), getRhsLabels())))
    return failure();
  auto isBatch = [&](int64_t label) {
    return label < getRank(*this) && llvm::is_contained(getLhsLabels(), label) &&
           llvm::is_contained(getRhsLabels(), label);
  };
  if (!isBatch(getPartLabel()) || getShape(*this)[getParts()] != 2)
    return emitOpError("expects `parts` to label an axis of 2 in both operands and the result");
  if (std::optional<ArrayRef<int64_t>> triangle = getTriangle();
      triangle && (triangle->size() != 2 || !isBatch(triangle->front()) ||
                   triangle->front() == getPartLabel() || !llvm::isUInt<32>(triangle->back())))
    return emitOpError("expects `triangle` to hold a label that all three tensors have, and the "
                       "first order");
  return success();
}

bool ComplexContractOp::mixesColumns() {
  int64_t last = getRank(*this) - 1;
  return getPartLabel() == last - 1 && getRhsLabels().take_back(2).equals({last - 1, last}) &&
         !llvm::is_contained(getLhsLabels(), last);
}

bool ComplexContractOp::sumsColumns() {
  int64_t last = getRhsLabels().back();
  return last >= getRank(*this) && getRhsLabels().take_back(2).equals({getPartLabel(), last}) &&
         getLhsLabels().take_back(2).equals({getPartLabel(), last});
}

IndexRule ComplexContractOp::getIndexRule() {
  IndexRule rule{.operands = {Shape(getLhsLabels()), Shape(getRhsLabels())}};
  rule.factors.assign(getRank(*this), FactorKind::Parallel);
  rule.factors[getParts()] = FactorKind::Whole;
  for (int64_t label : getLhsLabels())
    if (label >= std::ssize(rule.factors))
      rule.factors.resize(label + 1, FactorKind::Reduced);
  return rule;
}

double ComplexContractOp::countOperations() {
  double all = 4 * double(countElements(*this)) * double(countSummedTerms(*this));
  std::optional<ArrayRef<int64_t>> triangle = getTriangle();
  if (!triangle || all == 0)
    return all;
  int64_t degrees = getShape(*this)[triangle->front()];
  int64_t orders = getShape(getRhs()).back();
  int64_t kept = 0;
  for (int64_t degree = 0; degree < degrees; ++degree)
    kept += std::clamp<int64_t>(degree + 1 - triangle->back(), 0, orders);
  return all * double(kept) / double(degrees * orders);
}

std::string ComplexContractOp::summarise() {
  return llvm::formatv("complex contract over {0}{1}", countSummedTerms(*this),
                       getTriangle() ? " without the orders above each degree" : "");
}

} // namespace sphere
