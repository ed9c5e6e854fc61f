#include "driver/CudaPlanning.h"

#include "runtime/cuda/Card.h"

using namespace mlir;

namespace sphere {

void addCard(ModuleOp module, const CompileOptions &options) {
  TargetAttr target = getTarget(module);
  if (target.getCard())
    return;
  std::optional<runtime::cuda::Card> card = runtime::cuda::Card::find(options.device);
  if (!card || (target.getArch() != 0 && target.getArch() != card->architecture))
    return;
  MLIRContext *context = module.getContext();
  module->setAttr(kTargetAttr,
                  TargetAttr::get(context, target.getArch(), target.getPrecision(),
                                  target.getWideIndices(),
                                  CardAttr::get(context, card->architecture, card->multiprocessors,
                                                card->megahertz, card->gigabytesPerSecond)));
}

OwningOpRef<ModuleOp> tryKernelPipeline(ModuleOp module, const CompileOptions &options) {
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  OwningOpRef<ModuleOp> copy = module.clone();
  PassManager passes(module.getContext());
  buildKernelPipeline(passes, options.memoryBudget, options.products);
  return succeeded(passes.run(*copy)) ? std::move(copy) : nullptr;
}

void limitSlabsToBudget(CompileOptions &options) {
  if (options.memoryBudget && options.products.form == ProductForm::Best)
    options.products.slabBytes = std::min(options.products.slabBytes, *options.memoryBudget / 8);
}

std::string fitProductsToBudget(ModuleOp module, CompileOptions &options) {
  if (!options.memoryBudget || options.products.form != ProductForm::Best)
    return "";
  limitSlabsToBudget(options);
  if (tryKernelPipeline(module, options))
    return "";
  options.products.form = ProductForm::Fused;
  return "warning: the memory budget leaves no room for the operands of cuBLAS, so slower kernels "
         "of sphere's own compute the products\n";
}

} // namespace sphere
