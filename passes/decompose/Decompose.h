// Decomposition rewrites each model op as a few primitives. Gradients, sharding, fusion and the
// back ends then work for every model op, although they know only the primitives.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Replaces the model ops and elementwise ops of a verified graph by primitives. `prepare` sees
/// each DISCO convolution first, with its final operands.
mlir::LogicalResult decomposeGraph(mlir::func::FuncOp function,
                                   llvm::function_ref<void(DiscoOp)> prepare = nullptr);

/// Integrates a field by the quadrature of its grid. `circle` is the measure of all longitudes
/// together, so 2π gives the integral over the unit sphere.
mlir::Value integrate(PrimitiveBuilder &builder, mlir::Value field, GridAttr grid, double circle);

// These decompositions have source files of their own. Each returns the op's replacement.
mlir::Value decomposeDisco(PrimitiveBuilder &builder, DiscoOp op, Algorithm algorithm, Mix mix);
mlir::Value decompose(PrimitiveBuilder &builder, AttentionOp op);
mlir::Value decompose(PrimitiveBuilder &builder, ResampleOp op);
mlir::Value decompose(PrimitiveBuilder &builder, EinsumOp op);
mlir::Value decompose(PrimitiveBuilder &builder, PadOp op);
mlir::Value decompose(PrimitiveBuilder &builder, SquaredErrorOp op);
mlir::Value decompose(PrimitiveBuilder &builder, CrossEntropyOp op);
mlir::Value decompose(PrimitiveBuilder &builder, RfftOp op);
mlir::Value decompose(PrimitiveBuilder &builder, IrfftOp op);
mlir::Value decompose(PrimitiveBuilder &builder, ShtOp op);
mlir::Value decompose(PrimitiveBuilder &builder, IshtOp op);
mlir::Value decompose(PrimitiveBuilder &builder, SpectralConvOp op);
mlir::Value decompose(PrimitiveBuilder &builder, LaplacianOp op);
mlir::Value decompose(PrimitiveBuilder &builder, HorizontalGradientOp op);
mlir::Value decompose(PrimitiveBuilder &builder, VorticityDivergenceOp op);
mlir::Value decompose(PrimitiveBuilder &builder, WindsOp op);

} // namespace sphere
