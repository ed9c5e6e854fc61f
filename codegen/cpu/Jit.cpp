#include "codegen/cpu/Jit.h"

#include "codegen/cpu/Builder.h"
#include "runtime/Error.h"

#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include <gnu/lib-names.h>

namespace sphere::cpu {
namespace {

void check(llvm::Error error) {
  if (error)
    throw Error("cannot load a kernel: " + llvm::toString(std::move(error)));
}

template <typename T> T check(llvm::Expected<T> value) {
  check(value.takeError());
  return std::forward<T>(*value);
}

} // namespace

// Kernels have no constructors and no exceptions, so they need no platform support.
Jit::Jit()
    : linker(check(
          llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create())) {}

Jit::~Jit() = default;

runtime::CpuKernel Jit::load(const std::string &object) {
  llvm::orc::JITDylib &library = check(linker->createJITDylib(std::to_string(objectCount++)));
  // A host need not have the maths library among its global symbols.
  library.addGenerator(check(llvm::orc::DynamicLibrarySearchGenerator::Load(LIBM_SO, '\0')));
  check(linker->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return check(linker->lookup(library, kKernelSymbol)).toPtr<runtime::CpuKernel>();
}

} // namespace sphere::cpu
