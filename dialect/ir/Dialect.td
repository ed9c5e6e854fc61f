// This file defines the dialect, and the classes and types that all its ops build on.

#ifndef SPHERE_DIALECT_TD
#define SPHERE_DIALECT_TD

include "dialect/ir/Sections.td"
include "mlir/IR/OpBase.td"

def Sphere_Dialect : Dialect {
  let name = "sphere";
  let summary = "Operators on the sphere";
  let cppNamespace = "::sphere";
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::math::MathDialect"
  ];
  let extraClassDeclaration = [{
    void registerAttributes();
  }];
}

// Every op appears in the op reference, under its `section`, unless it is a `Sphere_InternalOp`.
// Its summary also documents its method in Python and C++, so it must make sense alone. Its
// description is Markdown, with links that are relative to docs/reference/.
class Sphere_Op<string mnemonic, list<Trait> traits = []> : Op<Sphere_Dialect, mnemonic, traits> {
  Sphere_Section section = Sphere_OtherSection;
}

// This is an op that only passes create, and that users never write.
class Sphere_InternalOp<string mnemonic, list<Trait> traits = []> : Sphere_Op<mnemonic, traits>;

// This marks an attribute of a model op that only passes set. Hosts do not offer it.
class Sphere_Internal<Attr attribute> : OptionalAttr<attribute>;

def Sphere_FloatTensor : Type<StaticShapeTensorOf<[F32, F64, BF16, F16]>.predicate,
    "a tensor of f32, f64, bf16 or f16 with a static shape", "::mlir::RankedTensorType">;

// These are the types in which sphere computes. Those of 16 bits are only stored and moved.
def Sphere_WideTensor : Type<StaticShapeTensorOf<[F32, F64]>.predicate,
    "a tensor of f32 or f64 with a static shape", "::mlir::RankedTensorType">;

def Sphere_ComplexTensor : Type<StaticShapeTensorOf<[Complex<F32>, Complex<F64>]>.predicate,
    "a tensor of complex<f32> or complex<f64> with a static shape", "::mlir::RankedTensorType">;

def Sphere_Differentiable : AnyTypeOf<[Sphere_FloatTensor, Sphere_ComplexTensor],
                                      "a tensor of real or complex floats with a static shape",
                                      "::mlir::RankedTensorType">;

def Sphere_Tensor : Type<StaticShapeTensorOf<[F32, F64, BF16, F16, I1]>.predicate,
    "a tensor of f32, f64, bf16, f16 or i1 with a static shape", "::mlir::RankedTensorType">;

#endif
