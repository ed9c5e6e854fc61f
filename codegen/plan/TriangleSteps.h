// The steps of the primitives that work on packed symmetric matrices.

#pragma once

#include "codegen/plan/EmitPlan.h"

namespace sphere {

/// Nothing unless the kernel is one such primitive, on its own operands.
std::optional<runtime::TriangleCall> findTriangleCall(KernelOp kernel);
/// Refuses a kernel that holds one in any other way.
mlir::LogicalResult verifyNoTriangles(KernelOp kernel);

GeneratedStep generateForCuda(const runtime::TriangleCall &call);

} // namespace sphere
