#include "dialect/primitives/ProductLabels.h"

using namespace mlir;

namespace sphere {

LogicalResult verifyProductLabels(Operation *op, ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  int64_t rank = getRank(op->getResult(0));
  DenseMap<int64_t, int64_t> extents;
  for (auto [label, extent] : llvm::enumerate(getShape(op->getResult(0)))) {
    extents[int64_t(label)] = extent;
    if (!llvm::is_contained(lhs, label) && !llvm::is_contained(rhs, label))
      return op->emitOpError() << "has no operand with the label " << label;
  }
  auto fits = [&](Value operand, ArrayRef<int64_t> labels, ArrayRef<int64_t> others) {
    return std::ssize(labels) == getRank(operand) &&
           llvm::all_of_zip(labels, getShape(operand), [&](int64_t label, int64_t extent) {
             return label >= 0 && label < rank + std::ssize(labels) &&
                    llvm::count(labels, label) == 1 &&
                    (label < rank || llvm::is_contained(others, label)) &&
                    extents.try_emplace(label, extent).first->second == extent;
           });
  };
  if (!fits(op->getOperand(0), lhs, rhs) || !fits(op->getOperand(1), rhs, lhs))
    return op->emitOpError("has labels that do not fit its operands");
  return success();
}

template <typename Op> void ProductLabels::assignRoles(Op op) {
  extents = Shape(getShape(op));
  int64_t rank = getRank(op);
  for (int64_t label = 0; label < rank; ++label) {
    bool inLhs = llvm::is_contained(op.getLhsLabels(), label);
    (!inLhs                                         ? columns
     : llvm::is_contained(op.getRhsLabels(), label) ? batch
                                                    : rows)
        .push_back(label);
  }
  for (auto [label, extent] : llvm::zip(op.getRhsLabels(), getShape(op.getRhs()))) {
    if (label >= rank) {
      depth.push_back(label);
      extents.resize(std::max<size_t>(extents.size(), label + 1));
      extents[label] = extent;
    }
  }
}

ProductLabels::ProductLabels(ContractOp op) { assignRoles(op); }

ProductLabels::ProductLabels(ComplexContractOp op) {
  assignRoles(op);
  llvm::erase(batch, op.getPartLabel());
}

ProductLabels::ProductLabels(OuterSumOp op) : parts{0}, extents(getFactorExtents(op)) {
  for (int64_t label : op.getRhsLabels())
    (label >= getRank(op)                           ? depth
     : llvm::is_contained(op.getLhsLabels(), label) ? batch
                                                    : columns)
        .push_back(label);
  for (int64_t label : op.getLhsLabels())
    if (!llvm::is_contained(op.getRhsLabels(), label))
      rows.push_back(label);
}

Shape ProductLabels::getExtents(llvm::ArrayRef<int64_t> labels) const {
  return llvm::map_to_vector(labels, [&](int64_t label) { return extents[label]; });
}

} // namespace sphere
