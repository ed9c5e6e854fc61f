include "mlir/IR/OpBase.td"

def Sphere_InterpretableInterface : OpInterface<"Interpretable"> {
  let cppNamespace = "::sphere::interpreter";
  let description = [{
    The interpreter can evaluate an op that has this interface. `Evaluate.h` says how an op gets it.
  }];
  let methods = [
    InterfaceMethod<"Fills `result`, which has the shape of the op's result and starts as zeros.",
                    "void", "interpret", (ins "Operands":$operands, "Tensor &":$result)>
  ];
}
