// Model ops are the ops that users write in a graph. This file has those for fields, the ordinary
// layers, the losses, sharding and plain tensors.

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

// The operands of this op may be complex, and its result is complex if any of them is.
class Sphere_LinearMapOp<string mnemonic, list<Trait> traits = []>
    : Sphere_Op<mnemonic, !listconcat(traits, [
        Pure, DeclareOpInterfaceMethods<Sphere_ModelOpInterface, ["isResultComplex"]>])> {
  let results = (outs Sphere_Differentiable:$result);
  string signature = " attr-dict `:` type(operands) `->` type($result)";
  let extraClassDefinition = [{
    bool $cppClass::isResultComplex() { return llvm::any_of((*this)->getOperands(), isComplex); }
  }];
}

class Sphere_DiscoOp<string mnemonic> : Sphere_LinearMapOp<mnemonic, [Sphere_DiscoOpInterface]> {
  let arguments = (ins Sphere_Differentiable:$input, Sphere_Differentiable:$weight,
                       Optional<Sphere_Differentiable>:$bias,
                       Sphere_GridAttr:$from, Sphere_GridAttr:$to, Sphere_BasisAttr:$basis,
                       OptionalAttr<Sphere_NormAttr>:$norm, OptionalAttr<F64Attr>:$cutoff,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$groups,
                       OptionalAttr<Sphere_RulesAttr>:$rules,
                       OptionalAttr<Sphere_AlgorithmAttr>:$algorithm,
                       OptionalAttr<Sphere_MixAttr>:$mix,
                       OptionalAttr<Sphere_ScheduleAttr>:$schedule,
    // `through` is the grid onto which the op first resamples its input.
    Sphere_Internal<Sphere_GridAttr>:$through);
  let assemblyFormat = [{
    $input `,` $weight (`,` $bias^)? `from` $from `to` $to `basis` $basis
    `` custom<DiscoClauses>($norm, $cutoff, $groups, $rules, $algorithm, $mix, $schedule)}] # signature;
  let extraClassDeclaration = [{
    FilterAttr getFilter();
  }];
}

def Sphere_DiscoConvOp : Sphere_DiscoOp<"disco_conv"> {
  let section = Sphere_FieldSection;
  let summary = "Convolves a field on the sphere with a learned, local filter (DISCO)";
  let description = [{
    A [DISCO](glossary.md#disco) convolution is to the sphere what `Conv2d` is to an image. It
    centres a [filter](glossary.md#filter-basis-and-cutoff) on each point `p` of the grid `to`, and
    integrates it against the input over the points `s` of the grid `from`:

    $$
    y_o(p) = b_o + \sum_{c,k} W_{ock} \sum_s q(s) \, \psi_k(p, s) \, x_c(s)
    $$

    Here `ψ_k(p, s)` is function `k` of the [basis](#basis), centred on `p`, evaluated at `s` and
    normalised as `norm` says. It is zero where `s` is further than `1.001 cutoff` from `p`. `q` is
    the [quadrature](glossary.md#quadrature) of `from`, scaled to add up to 1. The inner sum is the
    [stencil, and the outer one the mix](glossary.md#stencil-features-and-mix). The op matches
    `DiscreteContinuousConvS2` of torch-harmonics, and takes its parameters as they are.
    [DISCO convolutions](../explanation/disco.md) explains the idea with pictures.

    The input is `[..., C_in, nlat, nlon]` on `from`, and the result is `[..., C_out, nlat, nlon]`
    on `to`. The weight `W` is `[C_out, C_in / groups, K]`, where `K` is the number of basis
    functions, and the bias `b` is `[C_out]`. The number of longitudes of `from` must be a whole
    multiple of that of `to`.

    | Clause | Default | Meaning |
    |---|---|---|
    | `cutoff` | `π / (nlat − 1)`, with the `nlat` of `to` | The radius of the filter, in radians. Set it to span several rings: at the default, the windowed bases `harmonic` and `morlet` almost vanish on all neighbours of the centre. |
    | `norm` | `nodal`, or `mean` under `rules v08` | What each basis function is divided by, as the next table shows. |
    | `groups` | 1 | Splits the channels into this many groups, which are convolved separately. It must divide both `C_in` and `C_out`. |
    | `rules` | `v09` | The release of torch-harmonics whose numbers to give, 0.9 or 0.8. `v08` adds 1e-9 to the divisor of `norm` instead of clamping it there, omits `q` under `norm none`, and does not normalise Zernike functions. |
    | `algorithm` | The cheaper | `direct` sums over the points under the filter, and `fourier` takes an FFT of each ring first. **An FFT spreads a NaN or an infinity over whole rings, so ask for `direct` on masked data.** |
    | `mix` | The cheaper, or `after` on a GPU | Whether the channels are mixed `before` or `after` the stencil. |
    | `schedule` | The cheaper | What ranks send each other when the rings are [sharded](glossary.md#shard-and-sharding). With `halo`, a rank fetches the input rings that it lacks. With `reduce_scatter`, as in the mode of that name in torch-harmonics, each rank applies the stencil to its own rings, and the ranks add up the results. |

    On finite data, the last three clauses change only the cost and the rounding. The default cutoff
    is that of torch-harmonics up to 0.9.2. Later releases take the widest gap between two rings,
    which differs unless the grid is `equiangular`, and is just as narrow for a windowed basis.

    The divisor of `norm` is computed for each basis function and each ring of the output:

    | `norm` | The function is divided by |
    |---|---|
    | `none` | Nothing |
    | `nodal` | The integral of its magnitude |
    | `mean` | That integral, averaged over all rings of the output |
    | `support` | The area of its support |
    | `modal` | The integral of its magnitude, as for `nodal`. A function that is not isotropic first has its mean removed |
    | `geometric` | `(1 − cos cutoff) / 4` |

    A grid point can fall exactly on the edge of a `piecewise_linear` function. Under `support` and
    `modal`, rounding then decides whether the point counts, so the result may differ from that of
    torch-harmonics.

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
  let section = Sphere_FieldSection;
  let summary = "Spreads a field onto another grid with a learned, local filter (transposed DISCO)";
  let description = [{
    A decoder uses this op to go from a coarse grid to a finer one. It centres a filter on each
    point `s` of the grid `from`, scales it by the input there, and adds up all those filters at
    each point `p` of the grid `to`:

    $$
    y_o(p) = b_o + \sum_{c,k} W_{ock} \sum_s q(s) \, \psi_k(s, p) \, x_c(s)
    $$

    The symbols, shapes and clauses are those of [`disco_conv`](#spheredisco_conv). Since the
    filters are now centred on `from`, the default cutoff follows the rings of `from`, and the
    number of longitudes of `to` must be a whole multiple of that of `from`. The op matches
    `DiscreteContinuousConvTransposeS2` of torch-harmonics.

    It is not the gradient of `disco_conv`, because it normalises the basis for each ring of its
    own output.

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

def Sphere_ResampleOp : Sphere_LinearMapOp<"resample"> {
  let section = Sphere_FieldSection;
  let summary = "Interpolates a field from one grid onto another";
  let description = [{
    For each point of the grid `to`, the op blends the two nearest [rings](glossary.md#ring) of the
    grid `from`, and then the two nearest longitudes. It applies no low-pass filter, so going to a
    coarser grid can alias. Longitudes wrap around, and a pole that `from` lacks takes the mean of
    its nearest ring. The op matches `ResampleS2` of torch-harmonics.

    The input is `[..., nlat, nlon]` on `from`, and the result has the same leading axes on `to`. The
    two grids may have different first longitudes. If either is a ring grid, the op blends along each
    of the two rings first, as `get_interp_val` of healpy does, and takes only the mode `bilinear`.
    Between the two orders of one HEALPix grid, it just moves the points.

    The `mode` says how two neighbours `a` and `b` are blended at the fraction `t` of the way from
    `a` to `b`. A complex field takes only `bilinear`.

    | `mode` | Use it for | Blend |
    |---|---|---|
    | `bilinear`, the default | Scalars | `a + t (b − a)` |
    | `shortest_arc` | Angles in radians | `a + t δ`, where `δ` is `b − a` wrapped into `[−π, π)`. The result is not wrapped again. A missing pole takes the mean direction of its ring, `atan2(Σ sin x, Σ cos x)`. This is `"bilinear-spherical"` of torch-harmonics from 0.9.3 on. |
    | `bilinear_spherical` | Models that were trained with it | `(sin((1 − t) ω) a + sin(t ω) b) / sin ω` with `ω = b − a` wherever `sin ω > 1e-4`, and `bilinear` elsewhere. This is `"bilinear-spherical"` of torch-harmonics up to 0.9.2. It is not a valid interpolation, either of scalars or of angles. |

    ```mlir
    func.func @refine(%x: tensor<3x8x16xf32>) -> tensor<3x17x32xf32> {
      %y = sphere.resample %x from <legendre_gauss, 8 x 16> to <equiangular, 17 x 32>
          : tensor<3x8x16xf32> -> tensor<3x17x32xf32>
      return %y : tensor<3x17x32xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, Sphere_GridAttr:$from,
                       Sphere_GridAttr:$to, OptionalAttr<Sphere_ResampleModeAttr>:$mode);
  let assemblyFormat = "$input `from` $from `to` $to (`mode` $mode^)?" # signature;
}

def Sphere_IntegrateOp : Sphere_LinearMapOp<"integrate"> {
  let section = Sphere_FieldSection;
  let summary = "Integrates a field over the unit sphere";
  let description = [{
    The points of a grid crowd together near the poles, so a plain sum would count those regions too
    often. This op weighs each point by the area that it stands for, which is the grid's
    [quadrature](glossary.md#quadrature). With `mean`, it divides the integral by the sphere's area,
    4π, and so gives the global mean.

    The input is `[..., nlat, nlon]`, and the result is `[...]`.

    ```mlir
    func.func @average(%x: tensor<3x9x16xf32>) -> tensor<3xf32> {
      %y = sphere.integrate %x on <equiangular, 9 x 16> mean : tensor<3x9x16xf32> -> tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, Sphere_GridAttr:$grid, UnitAttr:$mean);
  let assemblyFormat = "$input `on` $grid (`mean` $mean^)?" # signature;
}

def Sphere_SquaredErrorOp : Sphere_ModelOp<"squared_error"> {
  let section = Sphere_TrainingSection;
  let summary = "Computes the mean squared error of two fields, weighted by area";
  let description = [{
    This is the usual loss for a model that predicts fields. For each field it computes
    `∫ (prediction − target)² / 4π` by the grid's [quadrature](glossary.md#quadrature), and then it
    takes the mean over all leading axes.

    Both operands have the same shape `[..., nlat, nlon]`, which must not be empty. The result is a
    scalar.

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
  let section = Sphere_TrainingSection;
  let summary = "Computes the mean cross-entropy between logits and the true classes";
  let description = [{
    This is the usual loss for a classifier. With `p_c` the true probability of class `c`, the op
    computes `−Σ_c p_c log softmax(logits)_c`, and takes the mean over all other axes. No finite
    logit overflows. It matches `torch.nn.functional.cross_entropy` with its defaults, except that
    the classes run along `axis`, which is the last axis by default.

    The logits must not be empty, and the result is a scalar. The target takes one of two forms:

    - With the shape of the logits, it holds the probabilities `p`.
    - Without the axis of the classes, it holds class indices. A graph has no integers, so these are
      whole numbers in the logits' type. A number that is not the index of a class makes the loss
      NaN.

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

def Sphere_LinearOp : Sphere_LinearMapOp<"linear"> {
  let section = Sphere_LayerSection;
  let summary = "Multiplies one axis of a tensor by a matrix, and adds an optional bias";
  let description = [{
    Along `axis`, the op computes `y_o = b_o + Σ_i W_oi x_i`. With the default axis, the last one, it
    is `torch.nn.Linear`. Along the channels of a field, it is a 1 x 1 convolution.

    The weight `W` is `[out, in]`, and the bias `b` is `[out]`. The input has `in` entries along the
    axis, and the result has `out`. All other axes stay as they are.

    ```mlir
    func.func @mix(%x: tensor<2x4x9x16xf32>, %w: tensor<6x4xf32>) -> tensor<2x6x9x16xf32> {
      %y = sphere.linear %x, %w axis 1 : tensor<2x4x9x16xf32>, tensor<6x4xf32> -> tensor<2x6x9x16xf32>
      return %y : tensor<2x6x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, Sphere_Differentiable:$weight,
                       Optional<Sphere_Differentiable>:$bias,
                       DefaultValuedOptionalAttr<I64Attr, "-1">:$axis);
  let assemblyFormat = "$input `,` $weight (`,` $bias^)? (`axis` $axis^)?" # signature;
}

def Sphere_PadOp : Sphere_LinearMapOp<"pad"> {
  let section = Sphere_LayerSection;
  let summary = "Extends or crops the last axes of a tensor";
  let description = [{
    Padding lets a [`conv`](#sphereconv) keep the size of its input. The list holds a pair of amounts
    `low, high` for each padded axis, which say how many entries to add before and after it. As in
    `torch.nn.functional.pad`, the first pair is for the **last** axis, and a negative amount crops.
    Unlike there, every mode accepts any number of axes. Values are copied bit for bit.

    The `mode` says where the new entries come from. The table shows what becomes of `0 1 2 3 4`,
    with `v` for the clause `value`, which is 0 by default.

    | `mode` | Padded by `[3, 2]` | Padded by `[-2, 3]` | Constraint |
    |---|---|---|---|
    | `constant`, the default | `v v v 0 1 2 3 4 v v` | `2 3 4 v v v` | The crops are no longer than the axis. |
    | `replicate` | `0 0 0 0 1 2 3 4 4 4` | `2 3 4 4 4 4` | Neither the input nor the result is empty. |
    | `reflect` | `3 2 1 0 1 2 3 4 3 2` | `2 3 4 3 2 1` | The amounts are below the extent of the axis, and the result is not empty. |
    | `circular` | `2 3 4 0 1 2 3 4 0 1` | `2 3 4 2 3 4` | The amounts are no larger than what the crop leaves. |

    The mode `geodesic` pads a field `[..., nlat, nlon]` with its true neighbours on the sphere, by
    the amounts `[west, east, north, south]`. Longitudes wrap around, by up to 2^20 columns on each
    side. Rows continue over the pole and down the other side, half a turn away, which needs an even
    `nlon`. Two clauses belong to this mode alone:

    - `pole_rows [north, south]` is required. It says whether each end of the grid has a row on the
      pole itself, since such a row is not repeated. Write `[true, true]` for `equiangular` and
      `lobatto` grids, and `[false, false]` for `legendre_gauss` and `cell_centred`.
    - `vector_channels` lists the channels, along axis −3, that change sign beyond a pole. List both
      components of a wind.

    On a sharded axis, every element stays on its rank: the first rank gains the low padding, and
    the last rank the high. A rank receives only the elements that it reads and does not hold.

    ```mlir
    func.func @wrap(%x: tensor<3x9x16xf32>) -> tensor<3x11x20xf32> {
      %y = sphere.pad %x [2, 2, 1, 1] mode geodesic pole_rows [true, true] vector_channels [1, 2]
          : tensor<3x9x16xf32> -> tensor<3x11x20xf32>
      return %y : tensor<3x11x20xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, DenseI64ArrayAttr:$amounts,
                       DefaultValuedOptionalAttr<Sphere_PadModeAttr, "PadMode::Constant">:$mode,
                       OptionalAttr<F64Attr>:$value, OptionalAttr<DenseBoolArrayAttr>:$pole_rows,
                       OptionalAttr<DenseI64ArrayAttr>:$vector_channels);
  let assemblyFormat = [{
    $input $amounts (`mode` $mode^)? (`value` $value^)? (`pole_rows` $pole_rows^)?
    (`vector_channels` $vector_channels^)?}] # signature;
  let hasFolder = 1;
  let extraClassDeclaration = [{
    /// Returns how many entries are added before and after `axis`.
    std::pair<int64_t, int64_t> getAmountsOf(int64_t axis);
  }];
}

def Sphere_ConvOp : Sphere_LinearMapOp<"conv"> {
  let section = Sphere_LayerSection;
  let summary = "Applies an ordinary, flat convolution over the last one, two or three axes";
  let description = [{
    The op slides a window of weights over the input, and knows nothing of the sphere. Over one
    axis, it computes `y_o[p] = b_o + Σ_c Σ_j W_oc[j] x_c[p stride + j dilation]`. It matches
    `torch.nn.functional.conv1d`, `conv2d` or `conv3d` without padding; use [`pad`](#spherepad) to
    add that.

    For a convolution over `d` axes, the input is `[..., C_in, n_1, ..., n_d]`, the weight is
    `[C_out, C_in / groups, k_1, ..., k_d]` and the bias is `[C_out]`. The result has `C_out`
    channels, and `⌊(n − dilation (k − 1) − 1) / stride⌋ + 1` entries along each convolved axis.

    | Clause | Default | Meaning |
    |---|---|---|
    | `stride` | All 1 | The step from one window to the next, for each of the `d` axes. |
    | `dilation` | All 1 | The step between the entries of a window, for each of the `d` axes. |
    | `groups` | 1 | Splits the channels into this many groups, which are convolved separately. It must divide both `C_in` and `C_out`. |

    ```mlir
    func.func @halve(%x: tensor<2x4x11x18xf32>, %w: tensor<6x2x3x3xf32>) -> tensor<2x6x5x7xf32> {
      %y = sphere.conv %x, %w stride [2, 2] dilation [1, 2] groups 2
          : tensor<2x4x11x18xf32>, tensor<6x2x3x3xf32> -> tensor<2x6x5x7xf32>
      return %y : tensor<2x6x5x7xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, Sphere_Differentiable:$weight,
                       Optional<Sphere_Differentiable>:$bias, OptionalAttr<DenseI64ArrayAttr>:$stride,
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
  let section = Sphere_ShardingSection;
  let summary = "Declares the ranks that run a graph, arranged along named axes";
  let description = [{
    A [sharding](#sharding) refers to a [mesh](glossary.md#mesh) by its name, and splits tensors
    along the mesh's axes. The op stands at the top of the file, outside the function.

    The number of ranks is the product of the sizes. Ranks are numbered in row-major order, with the
    last axis fastest. A mesh has at most 8 axes and 16384 ranks. The compile option `mesh`
    overrides the sizes, so one graph serves any number of ranks.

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

def Sphere_ReshardOp : Sphere_LinearMapOp<"reshard"> {
  let section = Sphere_ShardingSection;
  let summary = "Fixes how a tensor inside a graph is split among the ranks";
  let description = [{
    The compiler normally chooses the [sharding](#sharding) of every value inside a graph. Use this
    op to choose one yourself. The result has the type and the values of the input, and the ops
    that read it start from the given sharding. Of two `reshard` ops in a row, only the second
    counts.

    ```mlir
    sphere.mesh @mesh <polar = 1>
    func.func @by_channel(%x: tensor<4x9x16xf32>) -> tensor<4x9x16xf32> {
      %y = sphere.reshard %x to <@mesh, [ {polar}, {}, {} ]> : tensor<4x9x16xf32>
      return %y : tensor<4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, Sphere_ShardingAttr:$sharding);
  let assemblyFormat = [{
    $input `to` $sharding attr-dict `:` type($input) `` custom<SameType>(ref(type($input)), type($result))
  }];
}

def Sphere_EinsumOp : Sphere_LinearMapOp<"einsum"> {
  let section = Sphere_TensorSection;
  let summary = "Multiplies tensors and sums over axes, as an equation in Einstein notation says";
  let description = [{
    The equation labels each axis of each operand with a letter, and lists the axes of the result
    after `->`. The op multiplies the operands, of which there may be any number, and sums over the
    letters that the result lacks. So `"ij,jk->ik"` is a matrix product.

    The notation is that of `numpy.einsum`: `...` stands for any further axes, a letter may repeat
    within an operand, and `->` is optional. Unlike there, an extent of 1 is not broadcast, so axes
    with the same label must have the same extent. Real and complex operands may be mixed.

    ```mlir
    func.func @scale(%x: tensor<4x9x16xf32>, %s: tensor<4xf32>) -> tensor<4x9x16xf32> {
      %y = sphere.einsum "c...,c->c..." %x, %s : tensor<4x9x16xf32>, tensor<4xf32> -> tensor<4x9x16xf32>
      return %y : tensor<4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Sphere_Differentiable>:$inputs, StrAttr:$equation);
  let assemblyFormat = "$equation $inputs" # signature;
}

def Sphere_SliceOp : Sphere_LinearMapOp<"slice"> {
  let section = Sphere_TensorSection;
  let summary = "Takes evenly spaced entries along one axis of a tensor";
  let description = [{
    Along `axis`, the clauses `from start to stop` keep the entries `start`, `start + step` and so on
    that lie below `stop`, as `x[start:stop:step]` does in Python. The bounds must satisfy
    `0 ≤ start ≤ stop ≤ extent`. The `step` must be positive, and is 1 by default.

    ```mlir
    func.func @odd(%x: tensor<6x9x16xf32>) -> tensor<3x9x16xf32> {
      %y = sphere.slice %x axis 0 from 1 to 6 step 2 : tensor<6x9x16xf32> -> tensor<3x9x16xf32>
      return %y : tensor<3x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, I64Attr:$axis, I64Attr:$start, I64Attr:$stop,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$step);
  let assemblyFormat = "$input `axis` $axis `from` $start `to` $stop (`step` $step^)?" # signature;
  let hasFolder = 1;
}

def Sphere_TakeOp : Sphere_LinearMapOp<"take"> {
  let section = Sphere_TensorSection;
  let summary = "Takes the entries at listed indices along one axis of a tensor";
  let description = [{
    Entry `i` of the result along `axis` is entry `indices[i]` of the input, as in `numpy.take`. The
    indices count from 0, may come in any order, and may repeat. So the op can pick channels, or
    reverse or roll an axis. Values are copied bit for bit.

    With the clause `fill`, an index may also be −1, which gives that number in place of an entry.
    The op can then spread a tensor over a longer axis.

    ```mlir
    func.func @pick(%x: tensor<6x9x16xf32>) -> tensor<4x9x16xf32> {
      %y = sphere.take %x axis 0 at [5, 0, -1, 5] fill 0.0 : tensor<6x9x16xf32> -> tensor<4x9x16xf32>
      return %y : tensor<4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, I64Attr:$axis, DenseI64ArrayAttr:$indices,
                       OptionalAttr<F64Attr>:$fill);
  let assemblyFormat = "$input `axis` $axis `at` $indices (`fill` $fill^)?" # signature;
}

def Sphere_ConcatOp : Sphere_LinearMapOp<"concat", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface, ["getAxisMaps"]>]> {
  let section = Sphere_TensorSection;
  let summary = "Joins tensors end to end along one axis";
  let description = [{
    The result holds the operands one after the other along `axis`, as that of `torch.cat` does. The
    operands must have the same extents on all other axes.

    ```mlir
    func.func @join(%a: tensor<2x16xf32>, %b: tensor<3x16xf32>) -> tensor<5x16xf32> {
      %y = sphere.concat %a, %b axis 0 : tensor<2x16xf32>, tensor<3x16xf32> -> tensor<5x16xf32>
      return %y : tensor<5x16xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Sphere_Differentiable>:$inputs, I64Attr:$axis,
    // `leader` is the number of the operand whose elements stay on their ranks.
    Sphere_Internal<I64Attr>:$leader);
  let assemblyFormat = "$inputs `axis` $axis" # signature;
  let builders = [OpBuilder<(ins "mlir::Type":$type, "mlir::ValueRange":$inputs, "int64_t":$axis), [{
    build($_builder, $_state, type, inputs, $_builder.getI64IntegerAttr(axis), {});
  }]>];
  let hasFolder = 1;
}

def Sphere_ReduceOp : Sphere_LinearMapOp<"reduce"> {
  let section = Sphere_TensorSection;
  let summary = "Takes the sum, mean, product, maximum or minimum of a tensor over some axes";
  let description = [{
    The listed `axes` are removed from the shape. Every entry counts equally, so for the mean of a
    field use [`integrate`](#sphereintegrate), which weighs the points by their area.

    Sums and products accumulate in `f64`. A NaN among the entries makes the result NaN. `max` and
    `min` need at least one entry. A complex tensor has only a `sum` and a `mean`.

    ```mlir
    func.func @peak(%x: tensor<3x9x16xf32>) -> tensor<3xf32> {
      %y = sphere.reduce max %x axes [1, 2] : tensor<3x9x16xf32> -> tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, Sphere_ReductionAttr:$kind,
                       DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$kind $input `axes` $axes" # signature;
}

def Sphere_BroadcastOp : Sphere_LinearMapOp<"broadcast"> {
  let section = Sphere_TensorSection;
  let summary = "Repeats a tensor along new axes, or reorders its axes";
  let description = [{
    Elementwise ops need operands of equal shape. This op is how one value for each channel, or for
    each ring, gets the shape of a field. The [arithmetic ops](#arithmetic) repeat a scalar unasked.

    The type of the result gives the new shape. Axis `i` of the input becomes axis `axes[i]` of the
    result, and keeps its extent. The values repeat along all other axes. The list may be in any
    order, so `axes [1, 0]` swaps the two axes of a matrix.

    ```mlir
    func.func @per_channel(%s: tensor<4xf32>) -> tensor<2x4x9x16xf32> {
      %y = sphere.broadcast %s axes [1] : tensor<4xf32> -> tensor<2x4x9x16xf32>
      return %y : tensor<2x4x9x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$input `axes` $axes" # signature;
  let hasFolder = 1;
}

def Sphere_ReshapeOp : Sphere_LinearMapOp<"reshape", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface, ["getAxisMaps"]>]> {
  let section = Sphere_TensorSection;
  let summary = "Gives a tensor another shape, and keeps its elements in row-major order";
  let description = [{
    The type of the result gives the new shape, which must have as many elements as the input.

    ```mlir
    func.func @split(%x: tensor<6x16xf32>) -> tensor<2x3x16xf32> {
      %y = sphere.reshape %x : tensor<6x16xf32> -> tensor<2x3x16xf32>
      return %y : tensor<2x3x16xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_Differentiable:$input);
  let assemblyFormat = "$input" # signature;
  let hasFolder = 1;
}

#endif
