#pragma once

#include "codegen/cpu/machine/Target.h"
#include "codegen/plan/EmitPlan.h"

namespace sphere::cpu {

mlir::FailureOr<GeneratedStep> generate(KernelOp kernel, const Target &target);

} // namespace sphere::cpu
