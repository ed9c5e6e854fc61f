#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Replaces the model ops and elementwise ops of a verified graph by primitives. `prepare` sees
/// each DISCO convolution first, with its final operands.
mlir::LogicalResult decomposeGraph(mlir::func::FuncOp function,
                                   llvm::function_ref<void(DiscoOp)> prepare = nullptr);

/// The quadrature of a field, on a sphere whose rings have the length `circle`.
mlir::Value integrate(PrimitiveBuilder &builder, mlir::Value field, GridAttr grid, double circle);

// The decompositions that have a file of their own. Each returns the op's replacement.
mlir::Value decomposeDisco(PrimitiveBuilder &builder, DiscoOp op, Algorithm algorithm, Mix mix);
mlir::Value decompose(PrimitiveBuilder &builder, ResampleOp op);
mlir::Value decompose(PrimitiveBuilder &builder, EinsumOp op);
mlir::Value decompose(PrimitiveBuilder &builder, PadOp op);
mlir::Value decompose(PrimitiveBuilder &builder, SquaredErrorOp op);
mlir::Value decompose(PrimitiveBuilder &builder, CrossEntropyOp op);
mlir::Value decompose(PrimitiveBuilder &builder, ShtOp op);
mlir::Value decompose(PrimitiveBuilder &builder, IshtOp op);
mlir::Value decompose(PrimitiveBuilder &builder, SpectralConvOp op);

} // namespace sphere
