#pragma once

#include "codegen/cpu/Target.h"
#include "dialect/Dialect.h"
#include "runtime/Plan.h"

namespace sphere {

struct GeneratedKernel {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The printed module: equal texts are equal kernels.
  std::string text;
};

struct GeneratedPlan {
  runtime::Plan plan;
  std::vector<GeneratedKernel> kernels;
};

/// Generates the kernels of a function that has been through the whole pipeline.
mlir::FailureOr<GeneratedPlan> emitPlan(mlir::func::FuncOp function, const cpu::Target &target);

} // namespace sphere
