#include "codegen/cpu/machine/Instrument.h"

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"

namespace sphere::cpu {

void instrument(llvm::Module &kernel) {
  if constexpr (kChecksAddresses) {
    for (llvm::Function &function : kernel)
      function.addFnAttr(llvm::Attribute::SanitizeAddress);
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager calls;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder;
    builder.registerFunctionAnalyses(functions);
    builder.registerModuleAnalyses(modules);
    builder.crossRegisterProxies(loops, functions, calls, modules);
    // The JIT runs no constructors, and the host has started the sanitizer.
    llvm::AddressSanitizerPass({}, /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
                               llvm::AsanDtorKind::None, llvm::AsanCtorKind::None)
        .run(kernel, modules);
  }
}

} // namespace sphere::cpu
