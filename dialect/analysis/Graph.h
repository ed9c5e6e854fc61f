// A graph is a function of one block, on static tensors, with only the ops that sphere knows. These
// functions check that, and tell hosts about its arguments and results.

#pragma once

#include "dialect/ir/Dialect.h"
#include "runtime/plan/Plan.h"

namespace sphere {

void registerDialects(mlir::DialectRegistry &registry);

/// Refuses text whose brackets nest so deeply that MLIR's recursive parser would overflow its
/// stack.
mlir::LogicalResult verifyNesting(llvm::StringRef text, llvm::StringRef name,
                                  mlir::MLIRContext *context);

/// Whether `op` is a constant or one of the `arith` and `math` ops that graphs may use.
bool isElementwise(mlir::Operation *op);

/// Whether an operand or a result of the scalar op `op` has 16 bits.
bool hasNarrowType(mlir::Operation *op);

/// Checks what the op verifiers cannot: static float tensors at the boundary, one block, only
/// ops that sphere knows, and shardings that fit their tensors and the mesh.
mlir::LogicalResult verifyGraph(mlir::func::FuncOp function);

/// Of what is legal in a verified graph, but likely not meant.
void reportWarnings(mlir::func::FuncOp function);

inline ElementType toElementType(mlir::Type element) {
  if (element.isInteger(1))
    return ElementType::Bool;
  if (isNarrow(element))
    return element.isBF16() ? ElementType::BF16 : ElementType::F16;
  return element.isF32() ? ElementType::F32 : ElementType::F64;
}

mlir::Type toType(ElementType element, mlir::MLIRContext *context);

/// Arguments and results without a `sphere.name` are called input0, ... and output0, ...
runtime::Signature getSignature(mlir::func::FuncOp function);

/// The name of the argument that an option means by `name`: input0, ... also reach named ones.
std::string resolveArgumentName(mlir::func::FuncOp function, llvm::StringRef name);

/// Rewrites what earlier releases spelled differently.
mlir::LogicalResult upgradeGraph(mlir::func::FuncOp function);

/// Records the format version, so that later releases know how to read the module.
void stampVersion(mlir::ModuleOp module);

} // namespace sphere
