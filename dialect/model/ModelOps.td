#ifndef SPHERE_MODEL_OPS_TD
#define SPHERE_MODEL_OPS_TD

include "dialect/ir/Interfaces.td"
include "dialect/sharding/Attributes.td"
include "mlir/IR/SymbolInterfaces.td"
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
                       OptionalAttr<Sphere_MixAttr>:$mix,
                       OptionalAttr<Sphere_ScheduleAttr>:$schedule,
    Sphere_Internal<Sphere_GridAttr>:$through);
  let assemblyFormat = [{
    $input `,` $weight (`,` $bias^)? `from` $from `to` $to `basis` $basis
    `` custom<DiscoClauses>($norm, $cutoff, $groups, $rules, $algorithm, $mix, $schedule)}] # signature;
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
    | `cutoff` | `π / (rings of the centres − 1)` | In radians. The default is that of torch-harmonics up to 0.9.2; later releases take the widest gap between those rings, which differs unless the grid is `equiangular`. At either default, windowed bases almost vanish on all neighbours: prefer several rings |
    | `groups` | 1 | Must divide both channel counts |
    | `rules` | `v09` | `v08` gives the numbers of torch-harmonics 0.8: it adds 1e-9 to the divisor instead of clamping it, omits the quadrature under `none`, and does not normalise Zernike functions |
    | `algorithm` | by cost | `direct` or `fourier`. **An FFT spreads a NaN or an infinity over whole rings: ask for `direct` on masked data** |
    | `mix` | by cost | Mix the channels `before` or `after` the stencil |
    | `schedule` | by cost | Between latitude shards, `halo` fetches the input rings that a rank lacks. `reduce_scatter` is that mode of torch-harmonics: each rank convolves its own rings, and the ranks add up the stencil's results |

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

    The `mode` says how two neighbours `a` and `b` are blended, at the fraction `t` of the way.

    | `mode` | For | Blend |
    |---|---|---|
    | `bilinear`, the default | Scalars | `a + t (b − a)` |
    | `shortest_arc` | Angles in radians | `a + t δ`, where `δ` is `b − a` wrapped into `[−π, π)`. The result is not wrapped again. A missing pole takes the mean direction of its ring, `atan2(Σ sin x, Σ cos x)`. This is `"bilinear-spherical"` of torch-harmonics from 0.9.3 on |
    | `bilinear_spherical` | Models that were trained with it | `(sin((1 − t) ω) a + sin(t ω) b) / sin ω` with `ω = b − a` wherever `sin ω > 1e-4`, and `bilinear` elsewhere. This is `"bilinear-spherical"` of torch-harmonics up to 0.9.2, which is no valid interpolation of scalars or of angles |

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

def Sphere_SquaredErrorOp : Sphere_ModelOp<"squared_error"> {
  let summary = "Area-weighted mean squared error of two fields";
  let description = [{
    Both are `[..., nlat, nlon]`, and not empty. The result is the scalar mean, over the leading
    axes, of `∫ (prediction − target)² / 4π` by the grid's quadrature.

    ```mlir
    func.func @error(%y: tensor<2x3x9x16xf32>, %t: tensor<2x3x9x16xf32>) -> tensor<f32> {
      %loss = sphere.squared_error %y, %t on <equiangular, 9 x 16>
          : tensor<2x3x9x16xf32>, tensor<2x3x9x16xf32> -> tensor<f32>
      return %loss : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$prediction, Sphere_FloatTensor:$target,
                       Sphere_GridAttr:$grid);
  let assemblyFormat = "$prediction `,` $target `on` $grid" # signature;
}

def Sphere_CrossEntropyOp : Sphere_ModelOp<"cross_entropy"> {
  let summary = "Mean cross-entropy of logits and their classes";
  let description = [{
    This is `torch.nn.functional.cross_entropy` with its defaults, but the classes run along `axis`,
    by default the last. The result is the scalar mean of `−Σ_c p_c log softmax(logits)_c` over the
    other axes. No finite logit overflows.

    A target of the logits' shape holds the probabilities `p`. One without the axis holds class
    indices, as whole numbers of the logits' type; any other number among them makes the loss NaN.

    ```mlir
    func.func @classify(%logits: tensor<8x10xf32>, %labels: tensor<8xf32>) -> tensor<f32> {
      %loss = sphere.cross_entropy %logits, %labels : tensor<8x10xf32>, tensor<8xf32> -> tensor<f32>
      return %loss : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$logits, Sphere_FloatTensor:$target,
                       DefaultValuedOptionalAttr<I64Attr, "-1">:$axis);
  let assemblyFormat = "$logits `,` $target (`axis` $axis^)?" # signature;
  let extraClassDeclaration = [{
    int64_t getClassAxis() { return resolveAxis(getAxis(), getRank(getLogits())); }
    int64_t getClassCount() { return getShape(getLogits())[getClassAxis()]; }
    bool hasIndices() { return getRank(getTarget()) < getRank(getLogits()); }
  }];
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

def Sphere_PadOp : Sphere_ModelOp<"pad"> {
  let summary = "Extends or crops the last axes";
  let description = [{
    As in `torch.nn.functional.pad`, the amounts are pairs `low, high` that start from the **last**
    axis, and a negative one crops. Every mode takes any rank. Values are copied bit for bit.

    | `mode` | `0 1 2 3 4` by `[3, 2]` | By `[-2, 3]` | Needs |
    |---|---|---|---|
    | `constant`, the default; `v` is `value`, or 0 | `v v v 0 1 2 3 4 v v` | `2 3 4 v v v` | crops no longer than the axis |
    | `replicate` | `0 0 0 0 1 2 3 4 4 4` | `2 3 4 4 4 4` | an input and a result that are not empty |
    | `reflect` | `3 2 1 0 1 2 3 4 3 2` | `2 3 4 3 2 1` | amounts below the extent; a result that is not empty |
    | `circular` | `2 3 4 0 1 2 3 4 0 1` | `2 3 4 2 3 4` | amounts no larger than what the crop leaves |

    `geodesic` pads a field `[..., nlat, nlon]` by `[west, east, north, south]`. Longitudes wrap, by
    up to 2^20 columns a side, and rows continue over the pole, half a turn away; that needs an even
    `nlon`. `pole_rows [north, south]` says whether each end has a row on the pole, which is not
    repeated: `[true, true]` on `equiangular` and `lobatto` grids, `[false, false]` on
    `legendre_gauss` and `cell_centred`. Beyond a pole, the entries `vector_channels` of axis −3
    change sign: list both components of a wind.

    On a sharded axis every element stays on its rank: the first rank gains the low padding and the
    last rank the high. A rank receives only the elements that it reads and does not hold.

    ```mlir
    func.func @wrap(%x: tensor<3x9x16xf32>) -> tensor<3x11x20xf32> {
      %y = sphere.pad %x [2, 2, 1, 1] mode geodesic pole_rows [true, true] vector_channels [1, 2]
          : tensor<3x9x16xf32> -> tensor<3x11x20xf32>
      return %y : tensor<3x11x20xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, DenseI64ArrayAttr:$amounts,
                       DefaultValuedOptionalAttr<Sphere_PadModeAttr, "PadMode::Constant">:$mode,
                       OptionalAttr<F64Attr>:$value, OptionalAttr<DenseBoolArrayAttr>:$pole_rows,
                       OptionalAttr<DenseI64ArrayAttr>:$vector_channels);
  let assemblyFormat = [{
    $input $amounts (`mode` $mode^)? (`value` $value^)? (`pole_rows` $pole_rows^)?
    (`vector_channels` $vector_channels^)?}] # signature;
  let hasFolder = 1;
  let extraClassDeclaration = [{
    /// The low and the high amount of an axis.
    std::pair<int64_t, int64_t> getAmountsOf(int64_t axis);
  }];
}

def Sphere_ConvOp : Sphere_ModelOp<"conv"> {
  let summary = "Ordinary convolution over the last one, two or three axes";
  let description = [{
    This is `torch.nn.functional.conv1d`, `conv2d` or `conv3d` without padding, which `pad` adds. The
    weight is `[C_out, C_in / groups, k_1, ..., k_d]`, the input `[..., C_in, n_1, ..., n_d]` and the
    optional bias `[C_out]`. `stride` and `dilation` have `d` entries, by default all 1. Each axis of
    the result has `⌊(n − dilation (k − 1) − 1) / stride⌋ + 1` entries.

    ```mlir
    func.func @halve(%x: tensor<2x4x11x18xf32>, %w: tensor<6x2x3x3xf32>) -> tensor<2x6x5x7xf32> {
      %y = sphere.conv %x, %w stride [2, 2] dilation [1, 2] groups 2
          : tensor<2x4x11x18xf32>, tensor<6x2x3x3xf32> -> tensor<2x6x5x7xf32>
      return %y : tensor<2x6x5x7xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_FloatTensor:$weight,
                       Optional<Sphere_FloatTensor>:$bias, OptionalAttr<DenseI64ArrayAttr>:$stride,
                       OptionalAttr<DenseI64ArrayAttr>:$dilation,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$groups);
  let assemblyFormat = [{
    $input `,` $weight (`,` $bias^)? (`stride` $stride^)? (`dilation` $dilation^)?
    (`groups` $groups^)?}] # signature;
  let extraClassDeclaration = [{
    int64_t getSpatialRank() { return getWeight().getType().getRank() - 2; }
    Shape getStrides() { return getStride() ? Shape(*getStride()) : Shape(getSpatialRank(), 1); }
    Shape getDilations() { return getDilation() ? Shape(*getDilation()) : Shape(getSpatialRank(), 1); }
  }];
}

def Sphere_MeshOp : Sphere_Op<"mesh", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Arranges ranks along named axes";
  let description = [{
    Ranks are numbered in row-major order, the last axis fastest. A mesh has at most 8 axes and 16384
    ranks. The option `mesh` overrides the sizes. [Sharding](sharding.md) explains the attribute.

    ```mlir
    sphere.mesh @mesh <polar = 1, azimuth = 1>
    #globe = #sphere.sharding<@mesh, [ {polar}, {azimuth} ]>
    func.func @square(%x: tensor<9x16xf32> {sphere.sharding = #globe}) -> tensor<9x16xf32> {
      %y = arith.mulf %x, %x : tensor<9x16xf32>
      return %y : tensor<9x16xf32>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, Sphere_MeshAxesAttr:$axes);
  let assemblyFormat = "$sym_name $axes attr-dict";
}

def Sphere_ReshardOp : Sphere_ModelOp<"reshard"> {
  let summary = "Pins the sharding of a tensor";
  let description = [{
    The values do not change. The ops that follow start from this sharding. Of two in a row, only
    the second counts.

    ```mlir
    sphere.mesh @mesh <polar = 1>
    func.func @by_channel(%x: tensor<4x9x16xf32>) -> tensor<4x9x16xf32> {
      %y = sphere.reshard %x to <@mesh, [ {polar}, {}, {} ]> : tensor<4x9x16xf32>
      return %y : tensor<4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_ShardingAttr:$sharding);
  let assemblyFormat = [{
    $input `to` $sharding attr-dict `:` type($input) `` custom<SameType>(ref(type($input)), type($result))
  }];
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
  let assemblyFormat = "$input `axis` $axis `from` $start `to` $stop (`step` $step^)?" # signature;
  let hasFolder = 1;
}

def Sphere_ConcatOp : Sphere_ModelOp<"concat", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface, ["getAxisMaps"]>]> {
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
  let arguments = (ins Variadic<Sphere_FloatTensor>:$inputs, I64Attr:$axis,
    Sphere_Internal<I64Attr>:$leader); // The operand whose elements stay on their ranks.
  let assemblyFormat = "$inputs `axis` $axis" # signature;
  let builders = [OpBuilder<(ins "mlir::Type":$type, "mlir::ValueRange":$inputs, "int64_t":$axis), [{
    build($_builder, $_state, type, inputs, $_builder.getI64IntegerAttr(axis), {});
  }]>];
  let hasFolder = 1;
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
  let hasFolder = 1;
}

def Sphere_ReshapeOp : Sphere_ModelOp<"reshape", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface, ["getAxisMaps"]>]> {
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
