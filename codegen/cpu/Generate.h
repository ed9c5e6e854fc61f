#pragma once

#include "codegen/plan/EmitPlan.h"
#include "passes/schedule/cpu/Target.h"

namespace sphere::cpu {

mlir::FailureOr<GeneratedStep> generate(KernelOp kernel, const Target &target);

} // namespace sphere::cpu
