#ifndef SPHERE_INTERFACES_TD
#define SPHERE_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Sphere_ModelOpInterface : OpInterface<"ModelOp"> {
  let cppNamespace = "::sphere";
  let description = "An op that users write.";
  let methods = [
    InterfaceMethod<[{
      Checks the operands and attributes, and returns the shape of the result, whose precision
      is the operands'. It does not look at the result, so a builder can call it to learn the type.
    }], "::mlir::FailureOr<::sphere::Shape>", "inferShape">,
    InterfaceMethod<"", "bool", "isResultComplex", (ins), "", "return false;">
  ];
  let verify = "return ::sphere::verifyModelOp($_op);";
  let verifyWithRegions = 1;
}

def Sphere_DiscoOpInterface : OpInterface<"DiscoOp"> {
  let cppNamespace = "::sphere";
  let description = "A DISCO convolution, transposed or not.";
  let methods = [
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getInput">,
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getWeight">,
    InterfaceMethod<"Null without a bias.", "::mlir::TypedValue<::mlir::RankedTensorType>",
                    "getBias">,
    InterfaceMethod<"", "int64_t", "getGroupCount", (ins), "return $_op.getGroups();">,
    InterfaceMethod<"The table, with every default filled in.", "::sphere::FilterAttr",
                    "getFilter">,
    InterfaceMethod<"The grid to which the op resamples its input first, or null.",
      "::sphere::GridAttr", "getThroughAttr">,
    InterfaceMethod<"", "::std::optional<::sphere::Algorithm>", "getAlgorithm">,
    InterfaceMethod<"", "::std::optional<::sphere::Mix>", "getMix">,
    InterfaceMethod<"", "::std::optional<::sphere::Schedule>", "getSchedule">,
    InterfaceMethod<"", "void", "setSchedule",
                    (ins "::std::optional<::sphere::Schedule>":$schedule)>,
    InterfaceMethod<"", "void", "setAlgorithm",
                    (ins "::std::optional<::sphere::Algorithm>":$algorithm)>,
    InterfaceMethod<"", "void", "setMix", (ins "::std::optional<::sphere::Mix>":$mix)>
  ];
}

def Sphere_PrimitiveInterface : OpInterface<"Primitive"> {
  let cppNamespace = "::sphere";
  let description = "An op that kernels are made of. Passes know it only by these methods.";
  let methods = [
    InterfaceMethod<"What the op is like; see Traits.h.", "::sphere::Traits", "getTraits">,
    InterfaceMethod<"How the axes of the operands and the result correspond.",
                    "::sphere::IndexRule", "getIndexRule">,
    InterfaceMethod<"Floating-point operations, with a multiply-add counted as two.", "double",
                    "countOperations">,
    InterfaceMethod<"A few words for `--explain`.", "std::string", "summarise">,
    InterfaceMethod<"The axes that the op indexes by a rule of its own.",
                    "::llvm::SmallVector<::sphere::AxisMap>", "getAxisMaps", (ins), "",
                    "return {};">,
    InterfaceMethod<[{
      Whether the op can run on each term of the operands marked, and give the terms of its result.
      There is no default, since a wrong yes is a wrong number. `sharding/Linearity.cpp` has the rule.
    }], "bool", "isLinearIn", (ins "::llvm::ArrayRef<bool>":$operands)>,
    InterfaceMethod<"Whether the result is the operand's memory, read with other strides.",
      "bool", "isView", (ins), "", "return false;">,
    InterfaceMethod<"The values of its own table that the op reads for all of its last axis.",
      "double", "countTableValues", (ins), "", "return 0;">,
    InterfaceMethod<[{
      Makes the attributes and the region those of `block`. The types are still the global ones.
    }], "void", "restrictTo", (ins "const ::sphere::LocalBlock &":$block), "", "return;">
  ];
  let extraClassDeclaration = [{
    std::optional<Reduction> getCombiner() { return getTraits().combiner; }
  }];
}

#endif
