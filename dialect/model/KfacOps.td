// These model ops compute and invert the factors of K-FAC.

#ifndef SPHERE_KFAC_OPS_TD
#define SPHERE_KFAC_OPS_TD

include "dialect/model/HarmonicOps.td"

def Sphere_KfacFactorOp : Sphere_ModelOp<"kfac_factor"> {
  let section = Sphere_KfacSection;
  let summary = "Computes a K-FAC factor of a linear layer or a convolution";
  let description = [{
    A layer has two factors. `A` holds the second moments of the features `a` that the layer's weight
    multiplies, and `G` those of the errors `e`, which are the gradient of the loss at the layer's
    output:

    $$
    A = \frac{1}{N} \sum \omega_t \, a \, a^\top \qquad G = \frac{N}{T} \sum e \, e^\top
    $$

    Pass the layer's input to get `A`, or pass the errors with the clause `errors` to get `G`. The
    sums run over the `N` samples and the `T` positions `t`. The samples lie along axis 0, unless
    the channels do, and then there is one sample. All other axes but the channels are positions.

    The optional second operand holds `ω`, the weights of the positions, which the op scales to a
    mean of 1. Its shape is that of the first axes of the positions, and no entry may be negative.

    | Clause | Default | Meaning |
    |---|---|---|
    | `axis` | 1 | The axis of the channels. |
    | `kernel` | None | The size of the window of a [`conv`](#sphereconv), for each axis after the channels. `a` is then the patch under that window, in the order of the convolution's weight. |
    | `stride`, `dilation` | All 1 | Those of that convolution. |
    | `groups` | 1 | The number of groups of channels. Each has a factor of its own. |
    | `bias` | Off | Appends a 1 to `a`, for a layer that has a bias. |
    | `errors` | Off | Computes `G`. It cannot be combined with `kernel`, `bias` or `ω`. |

    A factor is a symmetric matrix of `d` rows, where `d` is the length of `a` or `e`, at most 32000.
    The result is `[groups, d (d + 1) / 2]`, and holds each factor *packed*: only the lower triangle
    is stored, column by column. The entry in row `r` and column `c ≤ r` is at
    `r + c (2d − c − 1) / 2`.

    ```mlir
    func.func @of_patches(%x: tensor<8x4x11x18xf32>) -> tensor<2x190xf32> {
      %a = sphere.kfac_factor %x kernel [3, 3] stride [2, 2] groups 2 bias
          : tensor<8x4x11x18xf32> -> tensor<2x190xf32>
      return %a : tensor<2x190xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_WideTensor:$input, Optional<Sphere_WideTensor>:$position_weights,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$axis,
                       OptionalAttr<DenseI64ArrayAttr>:$kernel, OptionalAttr<DenseI64ArrayAttr>:$stride,
                       OptionalAttr<DenseI64ArrayAttr>:$dilation,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$groups, UnitAttr:$bias, UnitAttr:$errors);
  let assemblyFormat = [{
    $input (`,` $position_weights^)? (`axis` $axis^)? (`kernel` $kernel^)? (`stride` $stride^)?
    (`dilation` $dilation^)? (`groups` $groups^)? (`bias` $bias^)? (`errors` $errors^)?}] # signature;
  let extraClassDeclaration = [{
    int64_t getChannelAxis() { return resolveAxis(getAxis(), getRank(getInput())); }
    Shape getTaps() { return getKernel() ? Shape(*getKernel()) : Shape(); }
    Shape getStrides() { return getStride() ? Shape(*getStride()) : Shape(getTaps().size(), 1); }
    Shape getDilations() { return getDilation() ? Shape(*getDilation()) : Shape(getTaps().size(), 1); }
    /// Returns the shape of the input, with the number of windows in place of each convolved extent.
    Shape getWindowCounts();
  }];
}

def Sphere_KfacDiscoFactorOp : Sphere_ModelOp<"kfac_disco_factor"> {
  let section = Sphere_KfacSection;
  let summary = "Computes the K-FAC factor of the input of a DISCO convolution";
  let description = [{
    The weight of a DISCO layer multiplies [features](glossary.md#stencil-features-and-mix), of which
    there are `K` for each input channel. This op takes the layer's input, and computes the factor
    `A` that [`kfac_factor`](#spherekfac_factor) would give for those features, without your having
    to store them. Feature `c K + k` is basis function `k` applied to channel `c` of the group.

    Give it the grids and the basis of the layer, and the layer's `norm`, `cutoff`, `groups`, `rules`
    and `algorithm`. Add `transposed` if the layer is a `disco_conv_transpose`, and `bias` if it has
    a bias. The optional second operand holds the weights `ω`, one for each ring of `to`. The result
    is packed, as that of `kfac_factor` is.

    ```mlir
    func.func @of_features(%x: tensor<8x2x9x16xf32>) -> tensor<1x190xf32> {
      %a = sphere.kfac_disco_factor %x from <equiangular, 9 x 16> to <equiangular, 9 x 16>
          basis <morlet, 3 x 3> cutoff 0.8 bias : tensor<8x2x9x16xf32> -> tensor<1x190xf32>
      return %a : tensor<1x190xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_WideTensor:$input, Optional<Sphere_WideTensor>:$position_weights,
                       Sphere_GridAttr:$from, Sphere_GridAttr:$to, Sphere_BasisAttr:$basis,
                       OptionalAttr<Sphere_NormAttr>:$norm, OptionalAttr<F64Attr>:$cutoff,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$groups,
                       OptionalAttr<Sphere_RulesAttr>:$rules,
                       OptionalAttr<Sphere_AlgorithmAttr>:$algorithm, UnitAttr:$transposed, UnitAttr:$bias);
  let assemblyFormat = [{
    $input (`,` $position_weights^)? `from` $from `to` $to `basis` $basis
    `` custom<DiscoFactorClauses>($norm, $cutoff, $groups, $rules, $algorithm, $transposed, $bias)}] # signature;
  let extraClassDeclaration = [{
    FilterAttr getFilter();
  }];
}

def Sphere_KfacInverseOp : Sphere_ModelOp<"kfac_inverse", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface>]> {
  let section = Sphere_KfacSection;
  let summary = "Inverts packed symmetric matrices, such as K-FAC factors, with damping";
  let description = [{
    For each matrix `M` and its damping `γ`, the op computes `(M + γ I)⁻¹`. The input and the result
    are `[count, d (d + 1) / 2]`, with one [packed](#spherekfac_factor) matrix in each row, and the
    damping is `[count]`. On a mesh, each rank inverts the matrices that it holds.

    The op computes in `f64`. It uses a Cholesky factorisation, or with `eigen` the eigenvalues of
    `M`. A matrix that cannot be inverted causes no error, but its result has an entry that is not
    finite. That happens if the matrix is not finite, and without `eigen` also if it is not positive
    definite.

    ```mlir
    func.func @invert(%a: tensor<2x190xf32>, %damping: tensor<2xf32>) -> tensor<2x190xf32> {
      %inverse = sphere.kfac_inverse %a, %damping : tensor<2x190xf32>, tensor<2xf32> -> tensor<2x190xf32>
      return %inverse : tensor<2x190xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_WideTensor:$input, Sphere_WideTensor:$damping, UnitAttr:$eigen);
  let assemblyFormat = "$input `,` $damping (`eigen` $eigen^)?" # signature;
}

def Sphere_KfacUnpackOp : Sphere_ModelOp<"kfac_unpack", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface>]> {
  let section = Sphere_KfacSection;
  let summary = "Expands packed symmetric matrices, such as K-FAC factors, into full ones";
  let description = [{
    The op turns `[count, d (d + 1) / 2]`, with one [packed](#spherekfac_factor) matrix in each row,
    into `[count, d, d]`, which other ops can multiply by. The example applies the inverses of both
    factors to a gradient.

    ```mlir
    func.func @precondition(%g: tensor<2x6xf32>, %gradient: tensor<2x3x19xf32>, %a: tensor<2x190xf32>)
        -> tensor<2x3x19xf32> {
      %0 = sphere.kfac_unpack %g : tensor<2x6xf32> -> tensor<2x3x3xf32>
      %1 = sphere.kfac_unpack %a : tensor<2x190xf32> -> tensor<2x19x19xf32>
      %2 = sphere.einsum "gop,gpq,gqi->goi" %0, %gradient, %1
          : tensor<2x3x3xf32>, tensor<2x3x19xf32>, tensor<2x19x19xf32> -> tensor<2x3x19xf32>
      return %2 : tensor<2x3x19xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_WideTensor:$input);
  let assemblyFormat = "$input" # signature;
}

#endif
