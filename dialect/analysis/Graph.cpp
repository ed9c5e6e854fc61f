#include "dialect/analysis/Graph.h"

#include "dialect/analysis/Axes.h"
#include "dialect/analysis/Updates.h"
#include "dialect/loops/Loops.h"
#include "dialect/model/Spectrum.h"
#include "dialect/sharding/Verify.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace sphere {
namespace {

bool isSupportedElement(Type type) {
  return type.isF32() || type.isF64() || isNarrow(type) || type.isInteger(1);
}

LogicalResult verifyTensor(Type type, Location location, const Twine &role, bool isBoundary) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (isa<TensorType>(type) && (!tensor || !tensor.hasStaticShape()))
    return emitError(location) << role << " has the dynamic shape " << type
                               << "; write out its axes, with a '?' for an extent that may vary";
  auto complex = tensor ? dyn_cast<ComplexType>(tensor.getElementType()) : nullptr;
  bool isComplex =
      complex && (complex.getElementType().isF32() || complex.getElementType().isF64());
  if (!tensor || tensor.getEncoding() ||
      !(isComplex || isSupportedElement(tensor.getElementType())) ||
      (isBoundary && tensor.getElementType().isInteger()))
    return emitError(location)
           << role
           << " must be a tensor of f32 or f64, real or complex, or of real bf16 or f16, but is "
           << type;
  return verifySize(tensor.getShape(), [&] { return emitError(location); });
}

LogicalResult verifyOp(Operation *op) {
  for (Type type : op->getResultTypes())
    if (!isa<StartOp>(op) &&
        failed(verifyTensor(type, op->getLoc(), "the result", /*isBoundary=*/false)))
      return failure();
  if (!isa<SphereDialect>(op->getDialect()) && !isElementwise(op))
    return op->emitOpError("is not supported in a sphere graph");
  auto loop = dyn_cast<LoopOp>(op);
  if (loop && loop.countTrips() > kMaxTrips / countRepeats(loop))
    return op->emitOpError("is past the limit of 2^31 trips");
  return loop ? verifyGraph(loop.getGraph()) : success();
}

/// Sums of bytes then stay far from overflowing, even once a derivative has added its tensors.
LogicalResult verifyTotalSize(func::FuncOp function) {
  double elements = 0;
  auto add = [&](TypeRange types) {
    for (Type type : types)
      if (auto tensor = dyn_cast<RankedTensorType>(type); tensor && tensor.hasStaticShape())
        elements += double(tensor.getNumElements());
  };
  add(function.getArgumentTypes());
  add(function.getResultTypes());
  for (Operation &op : function.getBody().front())
    add(op.getResultTypes());
  if (elements > 0x1p54)
    return function.emitError("the graph's tensors together are past the limit of 2^54 elements");
  return success();
}

LogicalResult verifyDistinctNames(func::FuncOp function, ArrayRef<runtime::TensorInfo> tensors,
                                  StringRef role) {
  llvm::StringSet<> names;
  for (const runtime::TensorInfo &tensor : tensors)
    if (!names.insert(tensor.name).second)
      return function.emitError() << "two " << role << " are named '" << tensor.name << "'";
  return success();
}

runtime::TensorInfo describeTensor(Type type, DictionaryAttr attributes, const Twine &fallback) {
  auto tensor = cast<RankedTensorType>(type);
  auto name = attributes ? attributes.getAs<StringAttr>(kNameAttr) : nullptr;
  auto complex = dyn_cast<ComplexType>(tensor.getElementType());
  runtime::TensorInfo info{
      name ? name.str() : fallback.str(),
      toElementType(complex ? complex.getElementType() : tensor.getElementType()),
      tensor.getShape().vec()};
  if (complex)
    info.shape.push_back(2);
  info.isComplex = complex || (attributes && attributes.contains(kComplexAttr) &&
                               !info.shape.empty() && info.shape.back() == 2);
  if (auto updates = attributes ? attributes.getAs<IntegerAttr>(kUpdatesAttr) : nullptr)
    info.updates = updates.getInt();
  info.shard = {info.shape, std::vector<int64_t>(info.shape.size())};
  if (auto shard = attributes ? attributes.getAs<ShardAttr>(kShardAttr) : nullptr)
    info.shard = {shard.getShape().asArrayRef().vec(), shard.getOffset().asArrayRef().vec(),
                  shard.getTerm(), shard.getTerms(), shard.getReplica()};
  return info;
}

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<SphereDialect, arith::ArithDialect, func::FuncDialect, math::MathDialect,
                  scf::SCFDialect, tensor::TensorDialect>();
}

bool isElementwise(Operation *op) {
  auto isSupported = [&](Type type) {
    Type element = getElementTypeOrSelf(type);
    // MLIR lets only these two ops have complex tensors.
    return isSupportedElement(element) || (isa<arith::ConstantOp, arith::SelectOp>(op) &&
                                           isa<TensorType>(type) && isa<ComplexType>(element));
  };
  if (!llvm::all_of(op->getOperandTypes(), isSupported) ||
      !llvm::all_of(op->getResultTypes(), isSupported))
    return false;
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<DenseElementsAttr, FloatAttr, IntegerAttr>(constant.getValue());
  if (auto narrow = dyn_cast<arith::TruncFOp>(op))
    return !narrow.getRoundingmode();
  using namespace arith;
  using namespace math;
  return isa<AddFOp, SubFOp, MulFOp, DivFOp, RemFOp, NegFOp, MaximumFOp, MinimumFOp, MaxNumFOp,
             MinNumFOp, CmpFOp, SelectOp, AndIOp, OrIOp, XOrIOp, UIToFPOp, ExtFOp>(op) ||
         isa<AbsFOp, CeilOp, FloorOp, RoundOp, RoundEvenOp, TruncOp, CopySignOp, FmaOp, ClampFOp,
             SqrtOp, RsqrtOp, CbrtOp, PowFOp, ExpOp, Exp2Op, ExpM1Op, LogOp, Log2Op, Log10Op,
             Log1pOp, SinOp, CosOp, TanOp, AsinOp, AcosOp, AtanOp, Atan2Op, SinhOp, CoshOp, TanhOp,
             AsinhOp, AcoshOp, AtanhOp, ErfOp, ErfcOp, IsNaNOp, IsInfOp, IsFiniteOp>(op);
}

bool hasNarrowType(Operation *op) {
  auto hasFewBits = [](Type type) { return isNarrow(type); };
  return llvm::any_of(op->getOperandTypes(), hasFewBits) ||
         llvm::any_of(op->getResultTypes(), hasFewBits);
}

Type toType(ElementType element, MLIRContext *context) {
  Builder builder(context);
  return std::array<Type, 5>{builder.getF32Type(), builder.getF64Type(), builder.getI1Type(),
                             builder.getBF16Type(), builder.getF16Type()}[size_t(element)];
}

LogicalResult verifyGraph(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("expects the function to have a body of one block");
  for (Operation &op : function.getOps())
    if (isa<func::CallOp, scf::ForOp>(op))
      return op.emitOpError("is not yet lowered; run --sphere-lower-control-flow first");
  bool isBoundary = !isLoopBody(function);
  for (BlockArgument argument : function.getArguments())
    if (failed(verifyTensor(argument.getType(), argument.getLoc(),
                            "argument " + Twine(argument.getArgNumber()), isBoundary)))
      return failure();
  Block &body = function.getBody().front();
  for (Operation &op : body.without_terminator())
    if (failed(verifyOp(&op)))
      return failure();
  if (failed(verifyTotalSize(function)))
    return failure();
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    if (failed(verifyTensor(type, body.back().getLoc(), "result " + Twine(index), isBoundary)))
      return failure();
  if (failed(verifyShardings(function)) || failed(verifyUpdates(function)))
    return failure();
  runtime::Signature signature = getSignature(function);
  return success(succeeded(verifyDistinctNames(function, signature.inputs, "arguments")) &&
                 succeeded(verifyDistinctNames(function, signature.outputs, "results")));
}

runtime::Signature getSignature(func::FuncOp function) {
  runtime::Signature signature;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
    signature.inputs.push_back(
        describeTensor(type, function.getArgAttrDict(i), "input" + Twine(i)));
  for (auto [i, type] : llvm::enumerate(function.getResultTypes()))
    signature.outputs.push_back(
        describeTensor(type, function.getResultAttrDict(i), "output" + Twine(i)));
  return signature;
}

void reportWarnings(func::FuncOp function) {
  // A function that is called twice has left two copies of each op.
  DenseSet<std::tuple<Location, Attribute, Type>> seen;
  for (ModelOp op : listOps<ModelOp>(function)) {
    if (!seen.insert({op.getLoc(), op->getAttrDictionary(), op->getResult(0).getType()}).second)
      continue;
    reportHarmonicWarnings(op);
    reportAttentionWarnings(op);
  }
  (void)AxisAnalysis(function, /*warns=*/true);
}

std::string resolveArgumentName(func::FuncOp function, StringRef name) {
  size_t index = 0;
  if (StringRef number = name; !number.consume_front("input") || number.getAsInteger(10, index))
    return name.str();
  std::vector<runtime::TensorInfo> inputs = getSignature(function).inputs;
  bool isTaken = std::ranges::find(inputs, name, &runtime::TensorInfo::name) != inputs.end();
  return isTaken || index >= inputs.size() ? name.str() : inputs[index].name;
}

LogicalResult upgradeGraph(func::FuncOp function) {
  for (Operation &op : function.getOps())
    for (StringRef name : {"through", "leader"})
      if (Attribute value = op.removeAttr(("sphere." + name).str()))
        if (op.setAttr(name, value); failed(verify(&op)))
          return failure();
  return success();
}

void stampVersion(ModuleOp module) {
  module->setAttr(kVersionAttr, Builder(module).getI64IntegerAttr(kFormatVersion));
}

} // namespace sphere
