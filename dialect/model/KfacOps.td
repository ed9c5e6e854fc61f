#ifndef SPHERE_KFAC_OPS_TD
#define SPHERE_KFAC_OPS_TD

include "dialect/model/HarmonicOps.td"

def Sphere_KfacFactorOp : Sphere_ModelOp<"kfac_factor"> {
  let summary = "A Kronecker factor of a linear layer or a convolution";
  let description = [{
    Of a layer's input it gives `A = (1/N) Σ ω_t a aᵀ`, and with `errors`, of the gradient at the layer's
    output, `G = (N/T) Σ e eᵀ`. The sum runs over the `N` samples and the `T` positions. `axis`, by
    default 1, is that of the channels. The samples are axis 0, unless the channels are, and all other axes
    are positions.

    With `kernel`, `a` is the patch that a `conv` of that size, `stride` and `dilation` reads along the
    axes after the channels, in the order of its weight. `bias` appends a 1 to `a`. Each of the `groups`
    has a factor of its own. The optional second operand is `ω`, which the op scales to a mean of 1. It
    has the extents of the first axes of positions, and no negative entry.

    The result is `[groups, d (d + 1) / 2]`: *packed*, the lower triangle column by column. Entry
    `r ≥ c` is at `r + c (2d − c − 1) / 2`.

    ```mlir
    func.func @of_patches(%x: tensor<8x4x11x18xf32>) -> tensor<2x190xf32> {
      %a = sphere.kfac_factor %x kernel [3, 3] stride [2, 2] groups 2 bias
          : tensor<8x4x11x18xf32> -> tensor<2x190xf32>
      return %a : tensor<2x190xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Optional<Sphere_FloatTensor>:$position_weights,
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
    /// The shape of the input, with the number of windows along the axes of the kernel.
    Shape getWindowCounts();
  }];
}

def Sphere_KfacDiscoFactorOp : Sphere_ModelOp<"kfac_disco_factor"> {
  let summary = "The Kronecker factor of the input of a DISCO convolution";
  let description = [{
    This is `kfac_factor` of the layer's features, which are not stored: feature `c K + k` is basis
    function `k` applied to channel `c` of the group. The grids and clauses are the layer's, but for `mix`
    and `schedule`; `transposed` stands for `disco_conv_transpose`. `ω` has one entry for each ring of `to`.

    ```mlir
    func.func @of_features(%x: tensor<8x2x9x16xf32>) -> tensor<1x190xf32> {
      %a = sphere.kfac_disco_factor %x from <equiangular, 9 x 16> to <equiangular, 9 x 16>
          basis <morlet, 3 x 3> cutoff 0.8 bias : tensor<8x2x9x16xf32> -> tensor<1x190xf32>
      return %a : tensor<1x190xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Optional<Sphere_FloatTensor>:$position_weights,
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
  let summary = "Damped inverses of packed symmetric matrices";
  let description = [{
    Gives `(M + γ I)⁻¹`, packed, for each row `M` of the first operand and entry `γ` of the second. It
    computes in `f64`, by a Cholesky factorisation, or with `eigen` from the eigenvalues of `M`. An inverse
    that does not exist has an entry that is not finite: that of a matrix that is not finite, or without `eigen`, of one
    that is not positive definite. Each rank inverts the rows that it holds.

    ```mlir
    func.func @invert(%a: tensor<2x190xf32>, %damping: tensor<2xf32>) -> tensor<2x190xf32> {
      %inverse = sphere.kfac_inverse %a, %damping : tensor<2x190xf32>, tensor<2xf32> -> tensor<2x190xf32>
      return %inverse : tensor<2x190xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_FloatTensor:$damping, UnitAttr:$eigen);
  let assemblyFormat = "$input `,` $damping (`eigen` $eigen^)?" # signature;
}

def Sphere_KfacUnpackOp : Sphere_ModelOp<"kfac_unpack", [
    DeclareOpInterfaceMethods<Sphere_PrimitiveInterface>]> {
  let summary = "Writes packed symmetric matrices out in full";
  let description = [{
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
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
}

#endif
