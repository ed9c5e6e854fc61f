#include "codegen/cpu/machine/Lowering.h"

#include "codegen/cpu/machine/Instrument.h"
#include "codegen/cpu/machine/MatrixModel.h"
#include "runtime/Error.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Part of the cache key. Raise it with any change to this file that changes the machine code.
constexpr int kLoweringRevision = 1;

std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target) {
  llvm::Triple triple(target.triple);
  std::string problem;
  const llvm::Target *backEnd = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!backEnd)
    throw Error("cannot generate code for " + target.triple + ": " + problem);
  std::string plainest = triple.isAArch64() ? "generic" : "x86-64";
  return std::unique_ptr<llvm::TargetMachine>(backEnd->createTargetMachine(
      triple, target.isPortable ? plainest : target.name, target.features, {}, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

/// Kernels are generated in their final shape, so LLVM's optimiser is not run.
std::unique_ptr<llvm::Module> translate(ModuleOp kernel, llvm::LLVMContext &context,
                                        const llvm::TargetMachine &machine, const Target &target) {
  OwningOpRef<ModuleOp> lowered = kernel.clone();
  std::string problem;
  ScopedDiagnosticHandler handler(kernel.getContext(),
                                  [&](Diagnostic &found) { problem = found.str(); });
  PassManager manager(kernel.getContext());
  manager.enableVerifier(false);
  manager.addPass(createCSEPass());
  manager.addPass(createSCFToControlFlowPass());
  manager.addPass(createConvertVectorToLLVMPass());
  manager.addPass(createConvertMathToLLVMPass());
  manager.addPass(createArithToLLVMConversionPass());
  manager.addPass(createConvertControlFlowToLLVMPass());
  manager.addPass(createUBToLLVMConversionPass());
  manager.addPass(createReconcileUnrealizedCastsPass());
  std::unique_ptr<llvm::Module> module;
  if (succeeded(verify(*lowered)) && succeeded(manager.run(*lowered)))
    module = translateModuleToLLVMIR(*lowered, context, "kernel");
  if (!module)
    throw Error("internal error: a generated kernel could not be lowered: " + problem);
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  for (llvm::Function &function : *module) {
    if (!function.isDeclaration()) {
      function.addFnAttr("target-cpu", machine.getTargetCPU());
      function.addFnAttr("tune-cpu", target.name == "aarch64" ? "generic" : target.name);
      function.addFnAttr("target-features", machine.getTargetFeatureString());
    }
  }
  instrument(*module);
  return module;
}

} // namespace

void registerTranslations(DialectRegistry &registry) {
  static std::once_flag once;
  std::call_once(once, [] {
    for (auto *initialise :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target, LLVMInitializeX86TargetMC,
          LLVMInitializeX86AsmPrinter, LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
          LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter})
      initialise();
  });
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

std::string printKernel(ModuleOp kernel, const Target &target) {
  llvm::LLVMContext context;
  std::string text;
  llvm::raw_string_ostream(text) << *translate(kernel, context, *createMachine(target), target);
  return text;
}

std::string compileKernel(ModuleOp kernel, const Target &target) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target);
  std::unique_ptr<llvm::Module> module = translate(kernel, context, *machine, target);
  if (target.modelsMatrixUnit())
    useMatrixModel(*module);
  auto object = llvm::orc::SimpleCompiler(*machine)(*module);
  if (!object)
    throw Error("cannot compile a kernel: " + llvm::toString(object.takeError()));
  return (*object)->getBuffer().str();
}

std::string describeCompiler(const Target &target) {
  return "sphere " SPHERE_VERSION " lowering " + std::to_string(kLoweringRevision) +
         " LLVM " LLVM_VERSION_STRING " " + target.triple + " " + target.name + " " +
         target.features + (target.isPortable ? " portable" : "") +
         (target.modelsMatrixUnit() ? " modelled" : "") + (kChecksAddresses ? " asan" : "");
}

} // namespace sphere::cpu
