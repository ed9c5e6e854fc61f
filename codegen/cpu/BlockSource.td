// What a primitive offers to the CPU back end. Primitives.cpp has the external models.

include "mlir/IR/OpBase.td"

def Sphere_BlockSourceInterface : OpInterface<"BlockSource"> {
  let cppNamespace = "::sphere::cpu";
  let description = "A primitive whose blocks a CPU kernel can make. BlockEmitter.h has the forms.";
  let methods = [
    InterfaceMethod<"", "::sphere::cpu::Rows", "read", (ins "BlockEmitter &":$blocks, "const Box &":$box)>,
    InterfaceMethod<"", "::sphere::cpu::Memory", "locate", (ins "BlockEmitter &":$blocks, "const Box &":$box)>,
    InterfaceMethod<"", "void", "store",
      (ins "BlockEmitter &":$blocks, "const Box &":$box, "const Memory &":$destination)>,
    InterfaceMethod<"Why this instance has no code, or nothing.", "::llvm::StringRef", "findObstacle">
  ];
}
