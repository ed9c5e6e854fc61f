include "mlir/IR/OpBase.td"

def Sphere_DifferentiableInterface : OpInterface<"Differentiable"> {
  let cppNamespace = "::sphere";
  let description = "A backward pass can go through an op that has this interface.";
  let methods = [
    InterfaceMethod<[{
      Builds what this op adds to the cotangent of `pull.receiver`, which is normally one of its
      operands. Returns null if the op has no derivative by that operand.
    }], "::mlir::Value", "pullBack", (ins "::sphere::Pull &":$pull)>
  ];
}
