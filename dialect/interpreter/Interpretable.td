include "mlir/IR/OpBase.td"

def Sphere_InterpretableInterface : OpInterface<"Interpretable"> {
  let cppNamespace = "::sphere::interpreter";
  let description = "An op that the interpreter can evaluate. `Evaluate.h` says how an op gets this.";
  let methods = [
    InterfaceMethod<"Fills `result`, which has the shape of the op's result and starts as zeros.",
                    "void", "interpret", (ins "Operands":$operands, "Tensor &":$result)>
  ];
}
