#include "passes/fusion/OuterSums.h"

#include "dialect/primitives/ProductLabels.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/fusion/WorkItems.h"

using namespace mlir;

namespace sphere {
namespace {

/// A shorter sum along one axis is an ordinary product, of an operand that is transposed first.
constexpr int64_t kLongSum = 2048;
constexpr int64_t kMaxPartsBytes = int64_t(32) << 20;

// The parts share the work out. Their number does not depend on the threads, so neither do results.
constexpr int64_t kMaxCpuParts = 16;
constexpr int64_t kMaxGpuParts = 256;
constexpr double kCpuPartOperations = 2e6;
/// Writing a part and adding it to the others takes about as long as summing this many terms.
constexpr int64_t kCpuPartTerms = 768;
constexpr int64_t kGpuPartTerms = 256;

bool isSymmetric(ContractOp op) {
  ArrayRef<int64_t> lhs = op.getLhsLabels();
  ArrayRef<int64_t> rhs = op.getRhsLabels();
  return op.getLhs() == op.getRhs() && lhs != rhs &&
         llvm::all_of_zip(lhs, rhs, [&](int64_t left, int64_t right) {
           return left == right ||
                  (!llvm::is_contained(rhs, left) && !llvm::is_contained(lhs, right));
         });
}

int64_t countParts(ContractOp op, int64_t terms, TargetAttr target) {
  int64_t byMemory = std::max<int64_t>(kMaxPartsBytes / countBytes(op), 1);
  if (!target.hasVectors())
    return std::clamp<int64_t>(terms / kGpuPartTerms, 1, std::min(kMaxGpuParts, byMemory));
  auto byWork = int64_t(std::min<double>(kMaxCpuParts, op.countOperations() / kCpuPartOperations));
  // A long sum onto a few values waits for memory, so fewer operations are worth sharing out.
  if (op.countOperations() >= kLargeKernel && terms >= kEnoughItems * kLongSum * 4)
    byWork = std::max(byWork, kEnoughItems);
  // A large result is shared out in tiles instead, which the CPU cannot do for a symmetric one.
  return std::clamp<int64_t>(std::min(byWork, terms / kCpuPartTerms), 1,
                             std::max<int64_t>(byMemory, isSymmetric(op) ? 4 : 1));
}

bool holdsFeatures(Value value) { return isExpansion(value) && hasWindow(value.getDefiningOp()); }

} // namespace

Value accumulateInTiles(ContractOp op, TargetAttr target) {
  ProductLabels labels(op);
  if (labels.depth.empty() || countElements(op) == 0)
    return {};
  PrimitiveBuilder builder(op);
  Labelled lhs{op.getLhs(), Shape(op.getLhsLabels())};
  Labelled rhs{op.getRhs(), Shape(op.getRhsLabels())};
  int64_t terms = labels.count(labels.depth);
  bool symmetric = isSymmetric(op);
  bool hasFeatures = holdsFeatures(lhs.value) || holdsFeatures(rhs.value);
  if (lhs.labels.back() != rhs.labels.back() || lhs.labels.back() < getRank(op)) {
    if (!symmetric || terms < kLongSum)
      return {};
    int64_t longest =
        std::ranges::max(labels.depth, {}, [&](int64_t i) { return labels.extents[i]; });
    for (Labelled *side : {&lhs, &rhs}) {
      llvm::erase(side->labels, longest);
      side->labels.push_back(longest);
    }
    lhs.value = builder.sumProducts({{lhs.value, Shape(op.getLhsLabels())}}, lhs.labels);
  } else if (!symmetric && !hasFeatures &&
             ((labels.rows.empty() && labels.columns.empty()) ||
              (labels.depth.size() == 1 && terms < kLongSum))) {
    return {};
  }

  for (int64_t &label : llvm::concat<int64_t>(lhs.labels, rhs.labels))
    ++label;
  if (holdsFeatures(lhs.value) && !symmetric)
    std::swap(lhs, rhs);
  Shape shape = {countParts(op, terms, target)};
  llvm::append_range(shape, getShape(op));
  Value parts = OuterSumOp::create(builder, op.getType().clone(shape), lhs.value,
                                   symmetric ? Value() : rhs.value, lhs.labels, rhs.labels,
                                   op.getPrecision());
  return shape.front() == 1 ? builder.reshape(parts, getShape(op))
                            : builder.reduce(Reduction::Sum, parts, 0);
}

} // namespace sphere
