#pragma once

#include "runtime/Executable.h"

#include <memory>
#include <string>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace sphere::cpu {

/// Links object files into this process. Their kernels live as long as it does. Failures throw
/// Error.
class Jit {
public:
  Jit();
  ~Jit();

  runtime::CpuKernel load(const std::string &object);

private:
  std::unique_ptr<llvm::orc::LLJIT> linker;
  int objectCount = 0;
};

} // namespace sphere::cpu
