// What a primitive offers to the CUDA back end: a pointwise op its elements, and an anchor a whole
// kernel. Ops get these as external models.

include "mlir/IR/OpBase.td"

def Sphere_ElementSourceInterface : OpInterface<"ElementSource"> {
  let cppNamespace = "::sphere::cuda";
  let methods = [
    InterfaceMethod<"", "::sphere::cuda::Names", "read",
      (ins "Elements &":$code, "::llvm::ArrayRef<Point>":$points)>
  ];
}

def Sphere_AnchorInterface : OpInterface<"Anchor"> {
  let cppNamespace = "::sphere::cuda";
  let methods = [InterfaceMethod<"", "::sphere::GeneratedStep", "generate",
    (ins "Spec &":$spec)>];
}
