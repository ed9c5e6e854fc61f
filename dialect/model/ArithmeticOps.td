// These model ops do the arithmetic that MLIR's `arith` cannot: it refuses complex numbers, and wants
// all operands to have one type. MLIR's `complex` dialect works on single numbers only.

#ifndef SPHERE_ARITHMETIC_OPS_TD
#define SPHERE_ARITHMETIC_OPS_TD

include "dialect/model/ModelOps.td"

// `outcome` is a case of the enum `Outcome` in Arithmetic.h. Each of the `terms` is an operand or a
// number.
class Sphere_ArithmeticOp<string mnemonic, list<string> terms, string outcome>
    : Sphere_Op<mnemonic, [Pure, Sphere_ArithmeticInterface,
                           DeclareOpInterfaceMethods<Sphere_ModelOpInterface, ["isResultComplex"]>]> {
  let section = Sphere_ArithmeticSection;
  let results = (outs Sphere_Differentiable:$result);
  let hasCustomAssemblyFormat = 1;
  // The op reference shows this in place of an `assemblyFormat`.
  string syntax = !interleave(terms, ", ") # " : OPERAND_TYPES";
  let extraClassDefinition = [{
    mlir::ParseResult $cppClass::parse(mlir::OpAsmParser &parser, mlir::OperationState &state) {
      return parseArithmetic(parser, state, Outcome::}] # outcome # [{);
    }
    void $cppClass::print(mlir::OpAsmPrinter &printer) { printArithmetic(printer, *this); }
    bool $cppClass::isResultComplex() { return givesComplex(*this, Outcome::}] # outcome # [{); }
    mlir::FailureOr<Shape> $cppClass::inferShape() {
      return inferArithmeticShape(*this, }] # !size(terms) # [{);
    }
  }];
}

class Sphere_FunctionOp<string mnemonic, string outcome = "LikeTerms">
    : Sphere_ArithmeticOp<mnemonic, ["%input"], outcome> {
  let arguments = (ins Sphere_Differentiable:$input);
}

class Sphere_CombinationOp<string mnemonic, list<string> terms = ["TERM", "TERM"],
                           string outcome = "LikeTerms">
    : Sphere_ArithmeticOp<mnemonic, terms, outcome> {
  let arguments = (ins Variadic<Sphere_Differentiable>:$inputs,
    // `literals` has an entry for each term: `unit` for an operand, or the parts of a number.
    Sphere_Internal<ArrayAttr>:$literals);
}

def Sphere_AddOp : Sphere_CombinationOp<"add"> {
  let summary = "Adds two tensors, each of which may be complex or a scalar";
  let description = [{
    The op computes `a + b`.

    ```mlir
    func.func @shift(%x: tensor<9x16xf32>, %offset: tensor<f32>) -> tensor<9x16xf32> {
      %y = sphere.add %x, %offset : tensor<9x16xf32>, tensor<f32>
      return %y : tensor<9x16xf32>
    }
    ```
  }];
}

def Sphere_SubOp : Sphere_CombinationOp<"sub"> {
  let summary = "Subtracts one tensor from another, each of which may be complex or a scalar";
  let description = [{
    The op computes `a − b`.

    ```mlir
    func.func @rest(%x: tensor<9x16xf32>) -> tensor<9x16xf32> {
      %y = sphere.sub 1.0, %x : tensor<9x16xf32>
      return %y : tensor<9x16xf32>
    }
    ```
  }];
}

def Sphere_MulOp : Sphere_CombinationOp<"mul"> {
  let summary = "Multiplies two tensors, each of which may be complex or a scalar";
  let description = [{
    The op computes `a b`. A real factor scales both parts of a complex one. To scale along only some
    axes, such as the degrees, use [`einsum`](#sphereeinsum).

    ```mlir
    func.func @times_i(%c: tensor<9x9xcomplex<f32>>) -> tensor<9x9xcomplex<f32>> {
      %y = sphere.mul (0.0, 1.0), %c : tensor<9x9xcomplex<f32>>
      return %y : tensor<9x9xcomplex<f32>>
    }
    ```
  }];
}

def Sphere_DivOp : Sphere_CombinationOp<"div"> {
  let summary = "Divides one tensor by another, each of which may be complex or a scalar";
  let description = [{
    The op computes `a / b`. For a complex `b`, it multiplies `a` by `1 / b`, which it finds without
    overflow in `|b|²`. A complex `b` that is zero or infinite gives NaN.

    ```mlir
    func.func @ratio(%a: tensor<9xcomplex<f32>>, %b: tensor<9xcomplex<f32>>) -> tensor<9xcomplex<f32>> {
      %y = sphere.div %a, %b : tensor<9xcomplex<f32>>
      return %y : tensor<9xcomplex<f32>>
    }
    ```
  }];
}

def Sphere_MulAddOp : Sphere_CombinationOp<"fma", ["TERM", "TERM", "TERM"]> {
  let summary = "Multiplies two tensors and adds a third, each of which may be complex or a scalar";
  let description = [{
    The op computes `a b + c`, which is one stage of a time step. It is short for `mul` and `add`, and
    so may round twice, unlike `math.fma`.

    ```mlir
    !state = tensor<3x9x9xcomplex<f64>>
    func.func @euler(%dt: tensor<f64>, %tendency: !state, %now: !state) -> !state {
      %next = sphere.fma %dt, %tendency, %now : tensor<f64>, !state, !state
      return %next : !state
    }
    ```
  }];
}

def Sphere_NegateOp : Sphere_FunctionOp<"neg"> {
  let summary = "Negates a real or complex tensor";
  let description = [{
    The op computes `−z`.

    ```mlir
    func.func @opposite(%c: tensor<9xcomplex<f32>>) -> tensor<9xcomplex<f32>> {
      %y = sphere.neg %c : tensor<9xcomplex<f32>>
      return %y : tensor<9xcomplex<f32>>
    }
    ```
  }];
}

def Sphere_ConjugateOp : Sphere_FunctionOp<"conj"> {
  let summary = "Takes the complex conjugate of each element";
  let description = [{
    The op negates the imaginary parts. A real tensor stays as it is.

    ```mlir
    func.func @mirror(%c: tensor<9xcomplex<f32>>) -> tensor<9xcomplex<f32>> {
      %y = sphere.conj %c : tensor<9xcomplex<f32>>
      return %y : tensor<9xcomplex<f32>>
    }
    ```
  }];
}

def Sphere_ExponentialOp : Sphere_FunctionOp<"exp"> {
  let summary = "Takes the exponential of each element of a real or complex tensor";
  let description = [{
    For `z = x + i y`, the op computes `exp(x) (cos y + i sin y)`.

    ```mlir
    func.func @phase(%angle: tensor<9xf32>) -> tensor<9xcomplex<f32>> {
      %z = sphere.complex 0.0, %angle : tensor<9xf32>
      %y = sphere.exp %z : tensor<9xcomplex<f32>>
      return %y : tensor<9xcomplex<f32>>
    }
    ```
  }];
}

def Sphere_ModulusOp : Sphere_FunctionOp<"abs", "Real"> {
  let summary = "Takes the modulus of each element, which gives a real tensor";
  let description = [{
    For `z = x + i y`, the op computes `√(x² + y²)`, without overflow or underflow in the squares. Its
    gradient at zero is zero, as in PyTorch.

    ```mlir
    func.func @amplitude(%c: tensor<9xcomplex<f32>>) -> tensor<9xf32> {
      %y = sphere.abs %c : tensor<9xcomplex<f32>>
      return %y : tensor<9xf32>
    }
    ```
  }];
}

def Sphere_RealPartOp : Sphere_FunctionOp<"real", "Real"> {
  let summary = "Takes the real part of each element";
  let description = [{
    The result is a real tensor of the same shape. A real tensor stays as it is.

    ```mlir
    func.func @cosines(%c: tensor<9xcomplex<f32>>) -> tensor<9xf32> {
      %y = sphere.real %c : tensor<9xcomplex<f32>>
      return %y : tensor<9xf32>
    }
    ```
  }];
}

def Sphere_ImagPartOp : Sphere_FunctionOp<"imag", "Real"> {
  let summary = "Takes the imaginary part of each element";
  let description = [{
    The result is a real tensor of the same shape. For a real tensor, it is zero.

    ```mlir
    func.func @sines(%c: tensor<9xcomplex<f32>>) -> tensor<9xf32> {
      %y = sphere.imag %c : tensor<9xcomplex<f32>>
      return %y : tensor<9xf32>
    }
    ```
  }];
}

def Sphere_FromPartsOp : Sphere_CombinationOp<"complex", ["TERM", "TERM"], "Complex"> {
  let summary = "Makes a complex tensor from its real and its imaginary part";
  let description = [{
    The op computes `a + i b`, as `torch.complex` does. Both terms must be real.

    ```mlir
    func.func @promote(%x: tensor<9xf32>) -> tensor<9xcomplex<f32>> {
      %y = sphere.complex %x, 0.0 : tensor<9xf32>
      return %y : tensor<9xcomplex<f32>>
    }
    ```
  }];
}

def Sphere_SplatOp : Sphere_InternalOp<"splat"> {
  let summary = "Stands for a constant of one number, until its open extents are fixed";
  let description = [{
    MLIR cannot parse `arith.constant dense<0.0>` with a `?` in its type, so the driver respells such
    constants as this op. `number` is the text between the angle brackets.
  }];
  let arguments = (ins StrAttr:$number);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$number attr-dict `:` type($result)";
}

#endif
