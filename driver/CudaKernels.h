// Turns the sources of CUDA kernels into machine code, through the disk cache.

#pragma once

#include "codegen/plan/EmitPlan.h"
#include "driver/Options.h"
#include "runtime/Executable.h"
#include "runtime/cuda/Compiler.h"

namespace sphere {

/// What is compiled for if there is no GPU to ask, and no option says.
inline constexpr int kDefaultArchitecture = 90;

/// Moves the sources of all kernels that its plan launches out of `generated`.
std::vector<std::string> takeCudaSources(GeneratedPlan &generated);

/// It does not use the cache.
std::vector<runtime::cuda::CompiledKernel>
compileCudaKernels(const std::vector<std::string> &sources, int architecture, int threads);

runtime::CudaCode makeCudaCode(std::vector<std::string> sources, const CompileOptions &options);

} // namespace sphere
