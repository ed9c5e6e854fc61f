#include "dialect/ir/Dialect.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

LogicalResult OuterSumOp::verify() {
  int64_t rank = getRank(getResult());
  ArrayRef<int64_t> lhs = getLhsLabels();
  ArrayRef<int64_t> rhs = getRhsLabels();
  DenseMap<int64_t, int64_t> extents;
  auto fits = [&](Value operand, ArrayRef<int64_t> labels, ArrayRef<int64_t> others) {
    return std::ssize(labels) == getRank(operand) &&
           llvm::all_of_zip(labels, getShape(operand), [&](int64_t label, int64_t extent) {
             return label > 0 && label < rank + std::ssize(labels) &&
                    llvm::count(labels, label) == 1 &&
                    (label < rank ? getShape(getResult())[label] == extent
                                  : llvm::is_contained(others, label)) &&
                    extents.try_emplace(label, extent).first->second == extent;
           });
  };
  auto isMirrored = [&](int64_t left, int64_t right) {
    return left == right || (!llvm::is_contained(rhs, left) && !llvm::is_contained(lhs, right));
  };
  if (rank == 0 || !fits(getLhs(), lhs, rhs) || !fits(getRhs() ? getRhs() : getLhs(), rhs, lhs) ||
      !llvm::all_of(llvm::seq<int64_t>(1, rank), [&](int64_t i) { return extents.contains(i); }) ||
      lhs.empty() || lhs.back() < rank || lhs.back() != rhs.back() ||
      (!getRhs() && !llvm::all_of_zip(lhs, rhs, isMirrored)))
    return emitOpError("has labels that do not fit its operands");
  return success();
}

IndexRule OuterSumOp::getIndexRule() {
  IndexRule rule;
  rule.factors.assign(getRank(getResult()), FactorKind::Parallel);
  rule.factors.resize(*llvm::max_element(getLhsLabels()) + 1, FactorKind::Reduced);
  rule.factors.front() = FactorKind::Whole;
  rule.operands.emplace_back(getLhsLabels());
  if (getRhs()) {
    rule.operands.emplace_back(getRhsLabels());
    return rule;
  }
  for (auto [left, right] : llvm::zip(getLhsLabels(), getRhsLabels()))
    if (left != right)
      rule.factors[left] = rule.factors[right] = FactorKind::Whole;
  return rule;
}

double OuterSumOp::countOperations() {
  return (getRhs() ? 2 : 1) * double(llvm::product_of(getShape(getResult()).drop_front())) *
         double(countSummedTerms(*this));
}

std::string OuterSumOp::summarise() {
  return llvm::formatv("{0}outer products over {1}", getRhs() ? "" : "symmetric ",
                       countSummedTerms(*this));
}

} // namespace sphere
