#pragma once

#include "codegen/EmitPlan.h"
#include "codegen/cpu/Target.h"

namespace sphere::cpu {

mlir::FailureOr<GeneratedStep> generate(KernelOp kernel, const Target &target);

} // namespace sphere::cpu
