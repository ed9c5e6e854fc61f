#ifndef SPHERE_GRADIENT_OPS_TD
#define SPHERE_GRADIENT_OPS_TD

include "dialect/model/ModelOps.td"

def Sphere_GradientOp : Sphere_ModelOp<"gradient"> {
  let section = Sphere_TrainingSection;
  let summary = "Computes the gradient of one value of a graph with respect to an earlier one";
  let description = [{
    The op puts a backward pass inside a graph, much as `torch.autograd.grad` does in PyTorch.
    `sphere.gradient %y by %x` gives `∂L/∂x`, in the type of `x`. `x` may be an argument or any other
    value.

    - Without a `seed`, `y` must be a real scalar, and `L` is `y`.
    - With a `seed`, which has the type of `y`, `L` is `Re Σ conj(seed) y` with the seed held
      constant. So the seed is the [cotangent](glossary.md#cotangent-and-tangent) of `y`, and the
      result is a vector-Jacobian product.

    For a complex `x`, the result is `∂L/∂Re x + i ∂L/∂Im x`, as in PyTorch.

    Ops with the same `y` and the same seed share one backward pass. A gradient is an ordinary value,
    and can be differentiated again. The interpreter does not run this op.
    [Gradients](gradients.md) gives the conventions, and shows how to differentiate a whole graph.

    ```mlir
    func.func @slope(%x: tensor<9x16xf32>) -> tensor<9x16xf32> {
      %square = arith.mulf %x, %x : tensor<9x16xf32>
      %y = sphere.integrate %square on <equiangular, 9 x 16> : tensor<9x16xf32> -> tensor<f32>
      %g = sphere.gradient %y by %x : tensor<f32>, tensor<9x16xf32> -> tensor<9x16xf32>
      return %g : tensor<9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$output, Sphere_Differentiable:$input,
                       Optional<Sphere_Differentiable>:$seed);
  let results = (outs Sphere_Differentiable:$result);
  let assemblyFormat = "$output `by` $input (`seed` $seed^)?" # signature;
  let builders = [OpBuilder<(ins "mlir::Value":$output, "mlir::Value":$input,
                                 CArg<"mlir::Value", "{}">:$seed), [{
    build($_builder, $_state, input.getType(), output, input, seed);
  }]>];
}

def Sphere_KnownOp : Sphere_InternalOp<"known", [
    Pure, DeclareOpInterfaceMethods<Sphere_ModelOpInterface>]> {
  let summary = "Says that an earlier run has already computed a value";
  let description = [{
    `given` must equal `computed`. The result has that value, and the derivatives of `computed`. Once
    those have been built, `given` replaces `computed` everywhere. A backward pass that is compiled on
    its own thus need not repeat the forward one.
  }];
  let arguments = (ins Sphere_WideTensor:$computed, Sphere_WideTensor:$given);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = "$computed `as` $given attr-dict `:` type(operands) `->` type($result)";
}

#endif
