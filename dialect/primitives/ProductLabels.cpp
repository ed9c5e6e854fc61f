#include "dialect/primitives/ProductLabels.h"

namespace sphere {

ProductLabels::ProductLabels(ContractOp op) : extents(getShape(op)) {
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
