#ifndef SPHERE_GRADIENT_OPS_TD
#define SPHERE_GRADIENT_OPS_TD

include "dialect/model/ModelOps.td"

def Sphere_Differentiable : AnyTypeOf<[Sphere_FloatTensor, Sphere_ComplexTensor],
                                      "tensor of f32 or f64, real or complex",
                                      "::mlir::RankedTensorType">;

def Sphere_GradientOp : Sphere_ModelOp<"gradient"> {
  let summary = "The derivative of one value by an earlier one";
  let description = [{
    Gives `∂L/∂x` in the type of `x`, which is an argument or any other value. `L` is the first operand
    `y` if that is a real scalar. With a `seed` of the type of `y`, it is `Re Σ conj(seed) y` with the
    seed held constant. For a complex `x` the result is `∂L/∂Re x + i ∂L/∂Im x`, as in PyTorch.

    Ops with the same `y` and seed share one backward pass. A gradient can be differentiated again.
    The interpreter does not run this op. [Gradients](gradients.md) has more.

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

#endif
