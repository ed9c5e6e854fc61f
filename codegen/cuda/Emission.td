// The CUDA back end builds a kernel around one main op, its anchor, and computes the pointwise ops
// beside it element by element. It reaches both kinds of op through these interfaces, which are
// attached as external models.

include "mlir/IR/OpBase.td"

def Sphere_ElementSourceInterface : OpInterface<"ElementSource"> {
  let cppNamespace = "::sphere::cuda";
  let description = "A kernel can compute single elements of this op wherever it needs them.";
  let methods = [
    InterfaceMethod<"Emits the code for the elements at `points`, and returns their names in it.",
      "::sphere::cuda::Names", "read",
      (ins "Elements &":$code, "::llvm::ArrayRef<Point>":$points)>
  ];
}

def Sphere_AnchorInterface : OpInterface<"Anchor"> {
  let cppNamespace = "::sphere::cuda";
  let description = "A kernel can be built around this op, which then chooses its template.";
  let methods = [
    InterfaceMethod<"Generates the whole kernel.", "::sphere::GeneratedStep", "generate",
      (ins "Spec &":$spec)>
  ];
}
