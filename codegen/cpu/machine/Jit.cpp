#include "codegen/cpu/machine/Jit.h"

#include "codegen/cpu/builder/Builder.h"
#include "codegen/cpu/machine/MatrixModel.h"
#include "runtime/Error.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Object/SymbolSize.h"

#include <fstream>

#include <gnu/lib-names.h>
#include <unistd.h>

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

/// Tells `perf` the names of a kernel's stages, in the file where it looks for them.
void addToPerfMap(const std::string &object, const std::string &name, uint64_t entry) {
  auto file = check(llvm::object::ObjectFile::createObjectFile({object, name}));
  auto symbols = llvm::object::computeSymbolSizes(*file);
  for (const auto &[symbol, size] : symbols)
    if (check(symbol.getName()) == kKernelSymbol)
      entry -= check(symbol.getValue());
  std::ofstream map("/tmp/perf-" + std::to_string(getpid()) + ".map", std::ios::app);
  for (const auto &[symbol, size] : symbols)
    if (check(symbol.getType()) == llvm::object::SymbolRef::ST_Function)
      map << std::hex << entry + check(symbol.getValue()) << ' ' << size << " kernel" << name << ':'
          << check(symbol.getName()).str() << '\n';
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
  llvm::orc::SymbolMap model;
  for (const auto &function : getMatrixModel())
    model[linker->mangleAndIntern(function.first())] =
        llvm::orc::ExecutorSymbolDef::fromPtr(function.second, llvm::JITSymbolFlags::Exported);
  check(library.define(llvm::orc::absoluteSymbols(std::move(model))));
  check(linker->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  llvm::orc::ExecutorAddr entry = check(linker->lookup(library, kKernelSymbol));
  if (std::getenv("SPHERE_PERF_MAP"))
    addToPerfMap(object, library.getName(), entry.getValue());
  return entry.toPtr<runtime::CpuKernel>();
}

} // namespace sphere::cpu
