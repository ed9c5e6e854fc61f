// From a generated kernel to machine code. Failures throw Error.

#pragma once

#include "passes/schedule/cpu/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace sphere::cpu {

/// Must be called before a context lowers a kernel.
void registerTranslations(mlir::DialectRegistry &registry);

/// LLVM IR as text.
std::string printKernel(mlir::ModuleOp kernel, const Target &target);

/// A position-independent object file.
std::string compileKernel(mlir::ModuleOp kernel, const Target &target);

/// Everything besides the kernel that its object file depends on.
std::string describeCompiler(const Target &target);

} // namespace sphere::cpu
