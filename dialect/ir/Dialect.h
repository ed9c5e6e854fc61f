// The sphere dialect has three levels of ops. Users write model ops, passes decompose those into
// primitives, and fusion groups the primitives into kernels.

#pragma once

#include "dialect/ir/IndexRule.h"
#include "dialect/ir/Traits.h"
#include "dialect/primitives/IndexRuns.h"
#include "dialect/primitives/PairFormula.h"
#include "dialect/sharding/AxisMap.h"
#include "runtime/tables/Neighbourhoods.h"
#include "runtime/tables/Recipe.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace sphere {

/// The version of the `.mlir` format that this release writes, and the newest that it reads.
inline constexpr int64_t kFormatVersion = 1;

inline constexpr llvm::StringLiteral kVersionAttr = "sphere.version";
inline constexpr llvm::StringLiteral kNameAttr = "sphere.name";
/// On the module: the `#sphere.target` that it is compiled for.
inline constexpr llvm::StringLiteral kTargetAttr = "sphere.target";
/// On arguments and results, and internally on ops.
inline constexpr llvm::StringLiteral kShardingAttr = "sphere.sharding";
/// On a result: the number of the argument whose memory it may take.
inline constexpr llvm::StringLiteral kUpdatesAttr = "sphere.updates";
/// Internal: on a result, the number of the weight whose gradient an optimiser will apply.
inline constexpr llvm::StringLiteral kGradientOfAttr = "sphere.gradient_of";
/// Internal: the splits of the factors that an op reduces across ranks.
inline constexpr llvm::StringLiteral kReducedAttr = "sphere.reduced";

/// Internal: the rank whose program a function is, and the shard of an argument or a result.
inline constexpr llvm::StringLiteral kRankAttr = "sphere.rank";
inline constexpr llvm::StringLiteral kShardAttr = "sphere.shard";
/// Internal: the hash of the global program that a rank's was cut from. Ranks compare it.
inline constexpr llvm::StringLiteral kOriginAttr = "sphere.origin";
/// Internal: the place of each result of an op in the arena; -1 if it is elsewhere.
inline constexpr llvm::StringLiteral kArenaOffsetsAttr = "sphere.arena_offsets";
/// Internal: an argument or a result whose last axis holds the parts of complex numbers.
inline constexpr llvm::StringLiteral kComplexAttr = "sphere.complex";
/// Internal: a line that `--explain` prints under the kernel that holds the op.
inline constexpr llvm::StringLiteral kNoteAttr = "sphere.note";

/// Internal: the size of a function's arena.
inline constexpr llvm::StringLiteral kArenaBytesAttr = "sphere.arena_bytes";

/// Internal: the half of a function and its gradients that is to be kept. The value is the number
/// of the function's own results, whose cotangents are the last arguments.
inline constexpr llvm::StringLiteral kForwardAttr = "sphere.forward";
inline constexpr llvm::StringLiteral kBackwardAttr = "sphere.backward";

/// Small enough that no size in bytes overflows.
inline constexpr int64_t kMaxElements = int64_t(1) << 44;
inline constexpr int64_t kMaxRank = 16;
inline constexpr int64_t kMaxMeshAxes = 8;
inline constexpr int64_t kMaxRanks = 16384;

/// Names of arguments and results become file names and command-line words, so they are kept plain.
mlir::LogicalResult verifyName(mlir::Attribute attribute, mlir::Location location);

/// Checks the limits on rank and size, which keep later arithmetic from overflowing.
mlir::LogicalResult verifySize(llvm::ArrayRef<int64_t> shape,
                               llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

/// Checks the operands of a model op and returns the type of its result.
mlir::FailureOr<mlir::RankedTensorType> inferResultType(mlir::Operation *op);
mlir::LogicalResult verifyModelOp(mlir::Operation *op);

/// The first `shared` axes of the one operand are the result's; the others of both stay whole.
IndexRule shareLeadingAxes(mlir::Operation *op, int64_t shared);
/// The extent of each factor of a primitive's index rule; of a window, on the operand's side.
Shape getFactorExtents(mlir::Operation *op);
/// The number of terms that a product sums for each element of its result.
inline int64_t countSummedTerms(mlir::Operation *op) {
  return product(
      llvm::ArrayRef<int64_t>(getFactorExtents(op)).drop_front(getRank(op->getResult(0))));
}

/// For example "2x3x4", or "scalar".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

} // namespace sphere

#include "dialect/Dialect.h.inc"
#include "dialect/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.h.inc"

#include "dialect/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialect/Ops.h.inc"

namespace sphere {
mlir::LogicalResult verifyOnGrid(mlir::Operation *op, mlir::Value field, GridAttr grid);
/// Checks that a stencil can lead from one grid to the other, and be the same all along a ring.
mlir::LogicalResult verifyAligned(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                  GridAttr a, GridAttr b);
/// The axes of `field` before those of its grid.
inline llvm::ArrayRef<int64_t> getLeadingShape(mlir::Value field, GridAttr grid) {
  return getShape(field).drop_back(grid.getRank());
}
/// Whether `op` multiplies its input by a weight and may add a bias, which are its operands.
inline bool isWeightedLayer(mlir::Operation *op) {
  return llvm::isa<LinearOp, ConvOp, DiscoOp>(op);
}
/// Whether `op` is linear, so that its formula for real tensors gives that for complex ones.
inline bool worksByParts(mlir::Operation *op) {
  return isWeightedLayer(op) || llvm::isa<BroadcastOp, ConcatOp, IntegrateOp, PadOp, ReduceOp,
                                          ResampleOp, ReshapeOp, ReshardOp, SliceOp, TakeOp>(op);
}
/// Warns if `op` is an attention with empty neighbourhoods.
void reportAttentionWarnings(mlir::Operation *op);

/// The traits of a primitive. Anything else, and null, counts as standing alone.
inline Traits getTraits(mlir::Operation *op) {
  auto primitive = llvm::dyn_cast_if_present<Primitive>(op);
  return primitive ? primitive.getTraits() : Traits{Access::Alone};
}
inline bool isAlias(mlir::Operation *op) { return getTraits(op).access == Access::Alias; }
inline bool isView(mlir::Operation *op) { return llvm::cast<Primitive>(op).isView(); }
inline bool isExpansion(mlir::Value value) { return getTraits(value.getDefiningOp()).expands; }
/// Whether some index of the result of `op` needs a run of an operand.
bool hasWindow(mlir::Operation *op);
/// Whether each element of the operand reaches only the same element of its user's result.
bool isReadInPlace(mlir::OpOperand &use);

/// The value whose memory `value` shares: itself, unless it is an alias.
inline mlir::Value getStorage(mlir::Value value) {
  while (isAlias(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// Gives each op of the dialect the external model `Model<Op>`, if it meets that template's
/// constraints. A constraint asks for an overload, so writing the overload is all that an op needs.
template <template <typename> class Model> void attachModels(mlir::DialectRegistry &registry) {
  registry.addExtension(+[](mlir::MLIRContext *context, SphereDialect *) {
    auto attach = [&]<typename Op>(Op) {
      if constexpr (requires { typename Model<Op>; })
        Op::template attachInterface<Model<Op>>(*context);
    };
    std::apply([&](auto... ops) { (attach(ops), ...); }, std::tuple<
#define GET_OP_LIST
#include "dialect/Ops.cpp.inc"
                                                             >());
  });
}
} // namespace sphere
