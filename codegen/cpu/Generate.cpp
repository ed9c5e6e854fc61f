#include "codegen/cpu/Generate.h"

#include "codegen/cpu/KernelEmitter.h"
#include "codegen/cpu/builder/VectorMath.h"
#include "codegen/plan/TriangleSteps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere::cpu {

FailureOr<GeneratedStep> generate(KernelOp kernel, const Target &target) {
  if (std::optional<runtime::TriangleCall> call = findTriangleCall(kernel))
    return GeneratedStep{.step = {.call = *call}};
  if (failed(verifyNoTriangles(kernel)) || failed(verifyEmittable(kernel)))
    return failure();
  EmittedKernel emitted = emitKernel(kernel, target);
  GeneratedStep generated{{std::move(emitted.module), ""},
                          {.itemCount = emitted.itemCount, .scratchBytes = emitted.scratchBytes},
                          std::move(emitted.tables),
                          " in tiles of " + formatShape(emitted.tile),
                          emitted.share};
  if (emitted.share < 1)
    generated.step.notes.emplace_back("skips the orders above each degree");
  llvm::raw_string_ostream stream(generated.kernel.text);
  generated.kernel.module->print(stream, OpPrintingFlags().assumeVerified());
  SetVector<StringRef> slowOps;
  kernel.walk([&](Operation *scalar) {
    if (isComputedPerElement(scalar))
      slowOps.insert(scalar->getName().getStringRef());
  });
  if (!slowOps.empty())
    generated.step.notes.push_back("not vectorised, one library call an element: " +
                                   llvm::join(slowOps, ", "));
  return generated;
}

} // namespace sphere::cpu
