#ifndef SPHERE_MODEL_OPS_TD
#define SPHERE_MODEL_OPS_TD

include "dialect/Attributes.td"
include "dialect/Interfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Sphere_ModelOp<string mnemonic, list<Trait> traits = []>
    : Sphere_Op<mnemonic, !listconcat(traits, [
        Pure, DeclareOpInterfaceMethods<Sphere_ModelOpInterface>])> {
  let results = (outs Sphere_FloatTensor:$result);
  string signature = " attr-dict `:` type(operands) `->` type($result)";
}

class Sphere_DiscoOp<string mnemonic> : Sphere_ModelOp<mnemonic, [Sphere_DiscoOpInterface]> {
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_FloatTensor:$weight,
                       Optional<Sphere_FloatTensor>:$bias,
                       Sphere_GridAttr:$from, Sphere_GridAttr:$to, Sphere_BasisAttr:$basis,
                       OptionalAttr<Sphere_NormAttr>:$norm, OptionalAttr<F64Attr>:$cutoff,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$groups,
                       OptionalAttr<Sphere_RulesAttr>:$rules,
                       OptionalAttr<Sphere_AlgorithmAttr>:$algorithm,
                       OptionalAttr<Sphere_MixAttr>:$mix);
  let assemblyFormat = [{
    $input `,` $weight (`,` $bias^)? `from` $from `to` $to `basis` $basis
    `` custom<DiscoClauses>($norm, $cutoff, $groups, $rules, $algorithm, $mix)}] # signature;
  let extraClassDeclaration = [{
    FilterAttr getFilter();
  }];
}

def Sphere_DiscoConvOp : Sphere_DiscoOp<"disco_conv"> {
  let summary = "Discrete-continuous convolution";
  let description = [{
    Centres a filter on each point of `to` and integrates it against the input on `from`. The
    filter is a learned combination of the basis functions on a cap of radius `1.001 cutoff`.
    This is `DiscreteContinuousConvS2` of torch-harmonics, with the same parameters.

    The input is `[..., C_in, nlat, nlon]`, the weight `[C_out, C_in / groups, K]` and the optional
    bias `[C_out]`. The longitudes of `from` must be a whole multiple of those of `to`.

    | Clause | Default | Meaning |
    |---|---|---|
    | `norm` | `nodal`; `mean` under `rules v08` | Divides each function, per output ring, by: nothing (`none`); the integral of its magnitude (`nodal`); the mean of that over all rings (`mean`); the area of its support (`support`); as `nodal`, after removing the mean of anisotropic functions (`modal`); `(1 − cos cutoff) / 4` (`geometric`) |
    | `cutoff` | `π / (rings of the centres − 1)` | In radians. At the default, windowed bases almost vanish on all neighbours: prefer several rings |
    | `groups` | 1 | Must divide both channel counts |
    | `rules` | `v09` | `v08` gives the numbers of torch-harmonics 0.8: it adds 1e-9 to the divisor instead of clamping it, omits the quadrature under `none`, and does not normalise Zernike functions |
    | `algorithm` | by cost | `direct` or `fourier`. **An FFT spreads a NaN or an infinity over whole rings: ask for `direct` on masked data** |
    | `mix` | by cost | Mix the channels `before` or `after` the stencil |

    A sample can fall exactly on the edge of a piecewise linear lobe. Under `support` and `modal`,
    rounding then decides whether it counts, so agreement with torch-harmonics is not assured there.

    ```mlir
    func.func @encode(%x: tensor<2x4x17x32xf32>, %w: tensor<6x2x9xf32>, %b: tensor<6xf32>)
        -> tensor<2x6x8x16xf32> {
      %y = sphere.disco_conv %x, %w, %b from <equiangular, 17 x 32> to <legendre_gauss, 8 x 16>
          basis <morlet, 3 x 3> norm mean cutoff 0.5 groups 2
          : tensor<2x4x17x32xf32>, tensor<6x2x9xf32>, tensor<6xf32> -> tensor<2x6x8x16xf32>
      return %y : tensor<2x6x8x16xf32>
    }
    ```
  }];
}

def Sphere_DiscoConvTransposeOp : Sphere_DiscoOp<"disco_conv_transpose"> {
  let summary = "Transposed discrete-continuous convolution";
  let description = [{
    Centres a filter on each point of `from` and adds them up on `to`, whose longitudes must be a
    whole multiple of those of `from`. This is `DiscreteContinuousConvTransposeS2` of
    torch-harmonics. Shapes and clauses are those of `disco_conv`. It normalises per ring of its
    own output, so it is not the gradient of `disco_conv`.

    ```mlir
    func.func @decode(%x: tensor<4x8x16xf32>, %w: tensor<2x4x2xf32>) -> tensor<2x17x32xf32> {
      %y = sphere.disco_conv_transpose %x, %w from <legendre_gauss, 8 x 16>
          to <equiangular, 17 x 32> basis <piecewise_linear, 3>
          : tensor<4x8x16xf32>, tensor<2x4x2xf32> -> tensor<2x17x32xf32>
      return %y : tensor<2x17x32xf32>
    }
    ```
  }];
}

def Sphere_ResampleOp : Sphere_ModelOp<"resample"> {
  let summary = "Interpolates a field from one grid onto another";
  let description = [{
    Blends the two nearest rings, then the two nearest longitudes, with no low-pass filter. A pole
    that `from` lacks takes the mean of its nearest ring. The input is `[..., nlat, nlon]`.

    `mode bilinear`, the default, blends as `a + t (b − a)`. `mode bilinear_spherical` reproduces
    torch-harmonics: `(sin((1 − t) ω) a + sin(t ω) b) / sin ω` with `ω = b − a` wherever
    `sin ω > 1e-4`. That is no valid interpolation of scalars, so use it only for models that were
    trained with it.

    ```mlir
    func.func @refine(%x: tensor<3x8x16xf32>) -> tensor<3x17x32xf32> {
      %y = sphere.resample %x from <legendre_gauss, 8 x 16> to <equiangular, 17 x 32>
          : tensor<3x8x16xf32> -> tensor<3x17x32xf32>
      return %y : tensor<3x17x32xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_GridAttr:$from, Sphere_GridAttr:$to,
                       OptionalAttr<Sphere_ResampleModeAttr>:$mode);
  let assemblyFormat = "$input `from` $from `to` $to (`mode` $mode^)?" # signature;
}

def Sphere_IntegrateOp : Sphere_ModelOp<"integrate"> {
  let summary = "Integrates a field over the unit sphere";
  let description = [{
    Removes the last two axes by the grid's quadrature. With `mean`, divides by the area 4π.

    ```mlir
    func.func @average(%x: tensor<3x9x16xf32>) -> tensor<3xf32> {
      %y = sphere.integrate %x on <equiangular, 9 x 16> mean : tensor<3x9x16xf32> -> tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_GridAttr:$grid, UnitAttr:$mean);
  let assemblyFormat = "$input `on` $grid (`mean` $mean^)?" # signature;
}

def Sphere_LinearOp : Sphere_ModelOp<"linear"> {
  let summary = "Applies a matrix along one axis";
  let description = [{
    The weight is `[out, in]` and the optional bias `[out]`. The default `axis`, −1, gives
    `torch.nn.Linear`; the channel axis gives a 1 x 1 convolution. In every op, a negative axis
    counts from the end.

    ```mlir
    func.func @mix(%x: tensor<2x4x9x16xf32>, %w: tensor<6x4xf32>) -> tensor<2x6x9x16xf32> {
      %y = sphere.linear %x, %w axis 1 : tensor<2x4x9x16xf32>, tensor<6x4xf32> -> tensor<2x6x9x16xf32>
      return %y : tensor<2x6x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_FloatTensor:$weight,
                       Optional<Sphere_FloatTensor>:$bias,
                       DefaultValuedOptionalAttr<I64Attr, "-1">:$axis);
  let assemblyFormat = "$input `,` $weight (`,` $bias^)? (`axis` $axis^)?" # signature;
}

def Sphere_EinsumOp : Sphere_ModelOp<"einsum"> {
  let summary = "Sums products of any number of tensors";
  let description = [{
    The equation is that of `numpy.einsum`, with `...`, repeated letters and an optional `->`.
    Axes with the same label must have the same extent: an extent of 1 is not broadcast.

    ```mlir
    func.func @scale(%x: tensor<4x9x16xf32>, %s: tensor<4xf32>) -> tensor<4x9x16xf32> {
      %y = sphere.einsum "c...,c->c..." %x, %s : tensor<4x9x16xf32>, tensor<4xf32> -> tensor<4x9x16xf32>
      return %y : tensor<4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Sphere_FloatTensor>:$inputs, StrAttr:$equation);
  let assemblyFormat = "$equation $inputs" # signature;
}

def Sphere_SliceOp : Sphere_ModelOp<"slice"> {
  let summary = "Takes evenly spaced entries along one axis";
  let description = [{
    Keeps `start`, `start + step`, ... below `stop`, where `0 ≤ start ≤ stop ≤ extent` and the
    step is positive.

    ```mlir
    func.func @odd(%x: tensor<6x9x16xf32>) -> tensor<3x9x16xf32> {
      %y = sphere.slice %x axis 0 from 1 to 6 step 2 : tensor<6x9x16xf32> -> tensor<3x9x16xf32>
      return %y : tensor<3x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, I64Attr:$axis, I64Attr:$start, I64Attr:$stop,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$step);
  let assemblyFormat = "$input `axis` $axis `from` $start `to` $stop (`step` $step^)?"
                       # signature;
}

def Sphere_ConcatOp : Sphere_ModelOp<"concat",
                                     [DeclareOpInterfaceMethods<Sphere_PrimitiveInterface>]> {
  let summary = "Joins tensors along one axis";
  let description = [{
    All other extents must agree.

    ```mlir
    func.func @join(%a: tensor<2x16xf32>, %b: tensor<3x16xf32>) -> tensor<5x16xf32> {
      %y = sphere.concat %a, %b axis 0 : tensor<2x16xf32>, tensor<3x16xf32> -> tensor<5x16xf32>
      return %y : tensor<5x16xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Sphere_FloatTensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = "$inputs `axis` $axis" # signature;
}

def Sphere_ReduceOp : Sphere_ModelOp<"reduce"> {
  let summary = "Removes axes by `sum`, `mean`, `product`, `max` or `min`";
  let description = [{
    Every point counts equally; `integrate` weighs by area. Sums and products accumulate in f64.
    A NaN propagates. `max` and `min` need at least one entry.

    ```mlir
    func.func @peak(%x: tensor<3x9x16xf32>) -> tensor<3xf32> {
      %y = sphere.reduce max %x axes [1, 2] : tensor<3x9x16xf32> -> tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_ReductionAttr:$kind,
                       DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$kind $input `axes` $axes" # signature;
}

def Sphere_BroadcastOp : Sphere_ModelOp<"broadcast"> {
  let summary = "Repeats a tensor along new axes";
  let description = [{
    Axis `i` of the input becomes axis `axes[i]` of the result, with the same extent. Elementwise
    ops need equal shapes, so this is how a scalar or a value per channel meets a field. It can
    also permute axes.

    ```mlir
    func.func @per_channel(%s: tensor<4xf32>) -> tensor<2x4x9x16xf32> {
      %y = sphere.broadcast %s axes [1] : tensor<4xf32> -> tensor<2x4x9x16xf32>
      return %y : tensor<2x4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$input `axes` $axes" # signature;
}

def Sphere_ReshapeOp : Sphere_ModelOp<"reshape",
                                      [DeclareOpInterfaceMethods<Sphere_PrimitiveInterface>]> {
  let summary = "Gives the same row-major elements another shape";
  let description = [{
    ```mlir
    func.func @split(%x: tensor<6x16xf32>) -> tensor<2x3x16xf32> {
      %y = sphere.reshape %x : tensor<6x16xf32> -> tensor<2x3x16xf32>
      return %y : tensor<2x3x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
  let hasFolder = 1;
}

#endif
