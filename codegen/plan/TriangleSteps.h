// The primitives that work on packed symmetric matrices are steps of their own. The runtime runs
// them, with LAPACK or cuSOLVER for the inverses.

#pragma once

#include "codegen/plan/EmitPlan.h"

namespace sphere {

/// Nothing unless the kernel is one such primitive.
std::optional<runtime::TriangleCall> findTriangleCall(KernelOp kernel);

/// For a GPU.
GeneratedStep generateTriangleKernel(const runtime::TriangleCall &call);

} // namespace sphere
