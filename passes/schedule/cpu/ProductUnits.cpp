#include "passes/schedule/cpu/ProductUnits.h"

#include "dialect/primitives/ProductLabels.h"
#include "passes/PrimitiveBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Below these sizes, packing takes longer than the faster instructions save.
struct Sizes {
  int64_t rows, columns, depth;
};
constexpr Sizes kLeastRounded{32, 32, 32};
constexpr Sizes kLeastExact{128, 128, 128};

bool isAtLeast(const ProductLabels &labels, Sizes least) {
  return labels.count(labels.rows) >= least.rows && labels.count(labels.columns) >= least.columns &&
         labels.count(labels.depth) >= least.depth;
}

Rounding getPermitted(Operation *op) {
  return getElementType(op->getResult(0)).isF32() ? PrimitiveBuilder::getPrecision(op)
                                                  : Rounding::Full;
}

/// On `vdpbf16ps`, the three products of a split would take longer than one in f32.
ProductUnit findFastestUnit(Operation *op, TargetAttr target, int64_t lanes) {
  Rounding permitted = getPermitted(op);
  if (target.getMatrixUnit() == MatrixUnit::None || permitted == Rounding::Full || lanes != 16)
    return ProductUnit::Exact;
  if (target.getMatrixUnit() == MatrixUnit::Amx)
    return permitted == Rounding::Bf16 ? ProductUnit::Tiles : ProductUnit::SplitTiles;
  return permitted == Rounding::Bf16 ? ProductUnit::Pairs : ProductUnit::Exact;
}

} // namespace

std::optional<ProductUnit> choosePackedUnit(Operation *op, TargetAttr target, int64_t lanes) {
  if (!getTraits(op).isProduct || op->getNumOperands() != 2)
    return std::nullopt;
  ProductLabels labels = llvm::TypeSwitch<Operation *, ProductLabels>(op)
                             .Case<ContractOp, OuterSumOp, ComplexContractOp>(
                                 [](auto product) { return ProductLabels(product); });
  ProductUnit unit = findFastestUnit(op, target, lanes);
  if (unit != ProductUnit::Exact && isAtLeast(labels, kLeastRounded))
    return unit;
  if (isAtLeast(labels, kLeastExact) || isa<ComplexContractOp>(op) || isNarrow(op->getOperand(0)))
    return ProductUnit::Exact;
  return std::nullopt;
}

std::string describeUnit(Operation *op, TargetAttr target, int64_t lanes) {
  std::optional<ProductUnit> unit = choosePackedUnit(op, target, lanes);
  if (unit.value_or(ProductUnit::Exact) != ProductUnit::Exact)
    return unit == ProductUnit::Pairs   ? "packed, in bf16 on avx512_bf16"
           : unit == ProductUnit::Tiles ? "packed, in bf16 on amx"
                                        : "packed, as two bf16 numbers on amx";
  if (!getTraits(op).isProduct || getPermitted(op) == Rounding::Full)
    return unit ? "packed" : "";
  return (unit ? "packed, " : "") + std::string("in f32, since rounding would gain nothing");
}

} // namespace sphere::cpu
