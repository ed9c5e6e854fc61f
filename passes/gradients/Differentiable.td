include "mlir/IR/OpBase.td"

def Sphere_DifferentiableInterface : OpInterface<"Differentiable"> {
  let cppNamespace = "::sphere";
  let description = "An op that a backward pass can go through.";
  let methods = [
    InterfaceMethod<"One term of the cotangent of the receiver; null if there is no derivative.",
      "::mlir::Value", "pullBack", (ins "::sphere::Pull &":$pull)>
  ];
}
