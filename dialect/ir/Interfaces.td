// These interfaces let verifiers and passes work on an op without knowing which op it is.

#ifndef SPHERE_INTERFACES_TD
#define SPHERE_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Sphere_ModelOpInterface : OpInterface<"ModelOp"> {
  let cppNamespace = "::sphere";
  let description = "A model op is one that users write in a graph.";
  let methods = [
    InterfaceMethod<[{
      Checks the operands and attributes, and returns the shape of the result, whose precision
      is the operands'. It does not look at the result, so a builder can call it to learn the type.
    }], "::mlir::FailureOr<::sphere::Shape>", "inferShape">,
    InterfaceMethod<"Returns whether the result is a complex tensor.", "bool", "isResultComplex",
                    (ins), "", "return false;">
  ];
  let verify = "return ::sphere::verifyModelOp($_op);";
  let verifyWithRegions = 1;
}

def Sphere_ArithmeticInterface : OpInterface<"Arithmetic"> {
  let cppNamespace = "::sphere";
  let description = "This marks the elementwise ops that take scalars and complex tensors.";
}

def Sphere_DiscoOpInterface : OpInterface<"DiscoOp"> {
  let cppNamespace = "::sphere";
  let description = "This gives passes one view of `disco_conv` and `disco_conv_transpose`.";
  let methods = [
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getInput">,
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getWeight">,
    InterfaceMethod<"Returns the bias, or null if there is none.",
                    "::mlir::TypedValue<::mlir::RankedTensorType>", "getBias">,
    InterfaceMethod<"", "int64_t", "getGroupCount", (ins), "return $_op.getGroups();">,
    InterfaceMethod<"Returns the recipe of the stencil, with every default filled in.",
                    "::sphere::FilterAttr", "getFilter">,
    InterfaceMethod<"Returns the grid onto which the op first resamples its input, or null.",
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

def Sphere_AttentionOpInterface : OpInterface<"AttentionOp"> {
  let cppNamespace = "::sphere";
  let description = "This gives passes one view of `attention` and `neighbourhood_attention`.";
  let methods = [
    InterfaceMethod<"", "int64_t", "getHeadCount", (ins), "return $_op.getHeads();">,
    InterfaceMethod<"Returns the factor of the scores, with the default filled in.", "double",
      "getScoreFactor", (ins), [{
        int64_t channels = getShape($_op.getQuery()).end()[-3] / int64_t($_op.getHeads());
        return $_op.getScaleAttr() ? $_op.getScaleAttr().getValueAsDouble() : 1 / std::sqrt(channels);
      }]>,
    InterfaceMethod<"Returns the points that meet, or null after a diagnostic.",
                    "::sphere::PairsAttr", "getPairs">,
    InterfaceMethod<"", "bool", "hasLogSums", (ins), "return bool($_op.getLogSumsAttr());">
  ];
}

def Sphere_PrimitiveInterface : OpInterface<"Primitive"> {
  let cppNamespace = "::sphere";
  let description = [{
    A primitive is an op that kernels are made of. Fusion, sharding and memory planning know it only
    by these methods.
  }];
  let methods = [
    InterfaceMethod<"Returns the properties of the op that Traits.h describes.",
                    "::sphere::Traits", "getTraits">,
    InterfaceMethod<"Returns which axes of the operands and of the result correspond.",
                    "::sphere::IndexRule", "getIndexRule">,
    InterfaceMethod<"Counts the floating-point operations, with a multiply-add as two.", "double",
                    "countOperations">,
    InterfaceMethod<"Describes the op in a few words for `--explain`.", "std::string", "summarise">,
    InterfaceMethod<"Returns the axes that the op indexes in a way that the index rule cannot say.",
                    "::llvm::SmallVector<::sphere::AxisMap>", "getAxisMaps", (ins), "",
                    "return {};">,
    InterfaceMethod<[{
      Returns whether the op is linear in the marked operands. If those are partial sums, each rank
      can then run the op on its own terms, and so gets a term of the result. There is no default,
      since a mistaken yes gives wrong numbers. `sharding/Linearity.cpp` has each op's answer.
    }], "bool", "isLinearIn", (ins "::llvm::ArrayRef<bool>":$operands)>,
    InterfaceMethod<"Returns whether the result is the operand's memory, read with other strides.",
      "bool", "isView", (ins), "", "return false;">,
    InterfaceMethod<"Counts the values of its table that the op reads to compute its whole last axis.",
      "double", "countTableValues", (ins), "", "return 0;">,
    InterfaceMethod<[{
      Changes the attributes and the region so that the op computes only `block`, which is one
      rank's part. The types are still those of the whole tensors.
    }], "void", "restrictTo", (ins "const ::sphere::LocalBlock &":$block), "", "return;">
  ];
  let extraClassDeclaration = [{
    std::optional<Reduction> getCombiner() { return getTraits().combiner; }
  }];
}

#endif
