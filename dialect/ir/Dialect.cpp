#include "dialect/ir/Dialect.h"

#include "dialect/ir/Syntax.h"
#include "dialect/model/Arithmetic.h"
#include "dialect/sharding/Mesh.h"
#include "runtime/Spelling.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

#include "dialect/Dialect.cpp.inc"
#include "dialect/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialect/Ops.cpp.inc"

namespace sphere {
namespace {

struct Aliases final : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &out) const override {
    if (!isa<FilterAttr>(attribute))
      return AliasResult::NoAlias;
    out << "filter";
    return AliasResult::FinalAlias;
  }
};

LogicalResult verifyBoundaryAttribute(Operation *function, NamedAttribute attribute) {
  if (attribute.getName() == kShardingAttr && !isa<ShardingAttr>(attribute.getValue()))
    return function->emitError() << "expects " << kShardingAttr
                                 << " to be a #sphere.sharding, but got " << attribute.getValue();
  if (attribute.getName() == kShardingAttr || attribute.getName() == kComplexAttr ||
      (attribute.getName() == kShardAttr && isa<ShardAttr>(attribute.getValue())))
    return success();
  if (attribute.getName() != kNameAttr)
    return function->emitError() << "unknown attribute " << attribute.getName()
                                 << suggest(attribute.getName().getValue(),
                                            std::array{kNameAttr, kShardingAttr, kUpdatesAttr});
  return verifyName(attribute.getValue(), function->getLoc());
}

} // namespace

void SphereDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "dialect/Ops.cpp.inc"
      >();
  addInterfaces<Aliases>();
}

LogicalResult SphereDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute.getValue());
  bool isI64 = integer && integer.getType().isSignlessInteger(64);
  if (attribute.getName() == kVersionAttr) {
    if (isI64 && integer.getInt() >= 1 && integer.getInt() <= kFormatVersion)
      return success();
    return emitError(op->getLoc())
           << "this release of sphere reads format version " << kFormatVersion
           << ", but the graph has " << kVersionAttr << " = " << attribute.getValue();
  }
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  if ((llvm::is_contained({kNoteAttr, kOriginAttr, kSparedAttr}, name) && isa<StringAttr>(value)) ||
      (name == kTargetAttr && isa<TargetAttr>(value) && isa<ModuleOp>(op)) ||
      // `upgradeGraph` moves these two into their ops.
      (name == "sphere.through" && isa<GridAttr>(value) && isa<DiscoOp>(op)) ||
      (name == "sphere.leader" && isI64 && isa<ConcatOp>(op)) ||
      (name == kArenaOffsetsAttr && isa<DenseI64ArrayAttr>(value)) ||
      (llvm::is_contained({kShardingAttr, kReducedAttr}, name) && isa<ShardingAttr>(value)) ||
      (llvm::is_contained({kArenaBytesAttr, kRankAttr, kForwardAttr, kBackwardAttr}, name) &&
       isI64))
    return success();
  return op->emitError() << "unknown attribute " << attribute.getName();
}

LogicalResult SphereDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned,
                                                      NamedAttribute attribute) {
  return verifyBoundaryAttribute(op, attribute);
}

LogicalResult SphereDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned,
                                                         NamedAttribute attribute) {
  // `verifyUpdates` checks these, since it needs the whole function.
  if (attribute.getName() == kUpdatesAttr || attribute.getName() == kGradientOfAttr)
    return success();
  return verifyBoundaryAttribute(op, attribute);
}

LogicalResult verifyName(Attribute attribute, Location location) {
  auto name = dyn_cast<StringAttr>(attribute);
  auto isPlain = [](char c) { return llvm::isAlnum(c) || StringRef("_.-$").contains(c); };
  if (name && !name.empty() && llvm::all_of(name.getValue(), isPlain))
    return success();
  return emitError(location) << "expects a name of letters, digits and '_.-$', but got "
                             << attribute;
}

LogicalResult verifySize(ArrayRef<int64_t> shape, function_ref<InFlightDiagnostic()> emitError) {
  if (std::ssize(shape) > kMaxRank)
    return emitError() << "a tensor has " << shape.size() << " axes, but the limit is " << kMaxRank;
  if (llvm::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return emitError() << "expects a static shape with no negative extent";
  double elements = 1;
  for (int64_t extent : shape)
    elements *= double(std::max<int64_t>(extent, 1));
  if (elements > double(kMaxElements))
    return emitError() << "the shape " << formatShape(shape)
                       << " is past the limit of 2^44 elements";
  return success();
}

std::string formatShape(ArrayRef<int64_t> shape) {
  if (shape.empty())
    return "scalar";
  return llvm::join(llvm::map_range(shape, [](int64_t n) { return std::to_string(n); }), "x");
}

} // namespace sphere
