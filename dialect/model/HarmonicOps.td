#ifndef SPHERE_HARMONIC_OPS_TD
#define SPHERE_HARMONIC_OPS_TD

include "dialect/model/ModelOps.td"

/// An op with a complex operand or result.
class Sphere_ComplexOp<string mnemonic, Type resultType, list<string> overrides = []>
    : Sphere_Op<mnemonic, [Pure, DeclareOpInterfaceMethods<Sphere_ModelOpInterface, overrides>]> {
  let results = (outs resultType:$result);
  string signature = " attr-dict `:` type(operands) `->` type($result)";
}

def Sphere_AsRealOp : Sphere_ComplexOp<"as_real", Sphere_FloatTensor> {
  let summary = "Views a complex tensor as pairs of reals";
  let description = [{
    The result has a last axis of 2: the real and the imaginary part. With `as_complex`, this is how
    the other ops work on coefficients. Neither moves any data.

    ```mlir
    func.func @damp(%c: tensor<9x9xcomplex<f32>>, %by_degree: tensor<9xf32>) -> tensor<9x9xcomplex<f32>> {
      %0 = sphere.as_real %c : tensor<9x9xcomplex<f32>> -> tensor<9x9x2xf32>
      %1 = sphere.einsum "lmp,l->lmp" %0, %by_degree : tensor<9x9x2xf32>, tensor<9xf32> -> tensor<9x9x2xf32>
      %2 = sphere.as_complex %1 : tensor<9x9x2xf32> -> tensor<9x9xcomplex<f32>>
      return %2 : tensor<9x9xcomplex<f32>>
    }
    ```
  }];
  let arguments = (ins Sphere_ComplexTensor:$input);
  let assemblyFormat = "$input" # signature;
}

def Sphere_AsComplexOp : Sphere_ComplexOp<"as_complex", Sphere_ComplexTensor, ["isResultComplex"]> {
  let summary = "Views pairs of reals as a complex tensor";
  let description = [{
    The last axis of the input has extent 2.
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
}

def Sphere_ShtOp : Sphere_ComplexOp<"sht", Sphere_ComplexTensor, ["isResultComplex"]> {
  let summary = "Spherical harmonic analysis of a scalar or a vector field";
  let description = [{
    Maps a real field `[..., nlat, nlon]` to coefficients `[..., L, M]`, for the degrees `l < L` and the
    orders `0 ≤ m < M`. Entries with `m > l` or `2m > nlon` are zero. This is `RealSHT` of
    torch-harmonics, and with `vector` its `RealVectorSHT`: the field `[..., 2, nlat, nlon]` then has a
    **southward** and an eastward component, and the result `[..., 2, L, M]` the spheroidal `S` and the
    toroidal `T`. On the unit sphere, the divergence has the coefficients `−l(l+1) S` and the vorticity
    `l(l+1) T`.

    | Clause | Default | Meaning |
    |---|---|---|
    | `vector` | | See above |
    | `lmax`, `mmax` | As many degrees as the grid resolves, and as many orders, but at most `nlon/2 + 1`; with neither given, the smaller for both | `L` and `M`, which are independent. More than the grid resolves gives a warning |
    | `norm` | `ortho` | `four_pi` multiplies the coefficients by `√(4π)`, and `schmidt` by `√(4π/(2l+1))`, as torch-harmonics does. That is not the convention of geodesy |
    | `no_phase` | | Omits the Condon-Shortley phase `(−1)^m` |
    | `exact` | | On `equiangular` and `cell_centred` grids, interpolates in latitude before the quadrature, which resolves twice the degrees at several times the cost |
    | `rules` | `v09` | `v08` repeats a fault of torch-harmonics 0.8 in vector transforms under `schmidt` |
    | `functions` | by size | Takes the Legendre functions from a `table`, or from a `recurrence` in the kernel, for at most four degrees a ring |

    | Grid of `H` rings | Resolves `L` up to | With `exact` |
    |---|---|---|
    | `legendre_gauss` | `H` | |
    | `lobatto` | `H − 1` | |
    | `equiangular` | `⌊(H+1)/2⌋` | `H − 1` |
    | `cell_centred` | `⌊(H+1)/2⌋` | `H` |
    | `equiangular_north_pole` | `⌊H/2⌋` | |
    | `equiangular_trapezoidal` | 1 | |

    Within those limits, and for `2(M − 1) < nlon`, analysis inverts synthesis.

    ```mlir
    func.func @low_pass(%x: tensor<3x17x32xf32>) -> tensor<3x17x32xf32> {
      %c = sphere.sht %x on <equiangular, 17 x 32> lmax 12 exact
          : tensor<3x17x32xf32> -> tensor<3x12x12xcomplex<f32>>
      %y = sphere.isht %c on <equiangular, 17 x 32> : tensor<3x12x12xcomplex<f32>> -> tensor<3x17x32xf32>
      return %y : tensor<3x17x32xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_GridAttr:$grid, UnitAttr:$vector,
                       OptionalAttr<Sphere_HarmonicNormAttr>:$norm, UnitAttr:$no_phase,
                       OptionalAttr<Sphere_RulesAttr>:$rules, OptionalAttr<Sphere_FunctionsAttr>:$functions,
                       OptionalAttr<I64Attr>:$lmax, OptionalAttr<I64Attr>:$mmax, UnitAttr:$exact);
  let assemblyFormat = [{
    $input `on` $grid `` custom<AnalysisClauses>($vector, $norm, $no_phase, $rules, $functions, $lmax, $mmax, $exact)}] # signature;
}

def Sphere_IshtOp : Sphere_ComplexOp<"isht", Sphere_FloatTensor> {
  let summary = "Spherical harmonic synthesis of a scalar or a vector field";
  let description = [{
    The way back from `sht`, onto any grid, with its clauses `vector`, `norm`, `no_phase`, `rules` and
    `functions`. `L` and `M` are those of the input. It ignores the entries with `m > l` or `2m > nlon`,
    and of a scalar field's, the imaginary parts at `m = 0` and `2m = nlon`.
  }];
  let arguments = (ins Sphere_ComplexTensor:$input, Sphere_GridAttr:$grid, UnitAttr:$vector,
                       OptionalAttr<Sphere_HarmonicNormAttr>:$norm, UnitAttr:$no_phase,
                       OptionalAttr<Sphere_RulesAttr>:$rules, OptionalAttr<Sphere_FunctionsAttr>:$functions);
  let assemblyFormat = [{
    $input `on` $grid `` custom<SynthesisClauses>($vector, $norm, $no_phase, $rules, $functions)}] # signature;
}

def Sphere_SpectralConvOp : Sphere_ComplexOp<"spectral_conv", Sphere_FloatTensor> {
  let summary = "Mixes the channels of each degree";
  let description = [{
    Analyses `[..., C_in, nlat, nlon]` on `from`, multiplies by the complex weight
    `[groups, C_in / groups, C_out / groups, L]` and synthesises on `to`, with `M = L`.
    This is `SpectralConvS2` of torch-harmonics, with the same parameters. Its optional
    complex bias `[1, C_in, L, L]` is added to the coefficients **times the integral of that channel**.

    ```mlir
    func.func @mix(%x: tensor<4x12x24xf32>, %w: tensor<1x4x6x12xcomplex<f32>>) -> tensor<6x12x24xf32> {
      %y = sphere.spectral_conv %x, %w from <legendre_gauss, 12 x 24> to <legendre_gauss, 12 x 24>
          : tensor<4x12x24xf32>, tensor<1x4x6x12xcomplex<f32>> -> tensor<6x12x24xf32>
      return %y : tensor<6x12x24xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_ComplexTensor:$weight,
                       Optional<Sphere_ComplexTensor>:$bias, Sphere_GridAttr:$from, Sphere_GridAttr:$to);
  let assemblyFormat = "$input `,` $weight (`,` $bias^)? `from` $from `to` $to" # signature;
}

class Sphere_GroupFftOp<string mnemonic> : Sphere_ModelOp<mnemonic> {
  let arguments = (ins Sphere_FloatTensor:$input, OptionalAttr<I64Attr>:$bandwidth, UnitAttr:$real,
                       UnitAttr:$for_grad, OptionalAttr<Sphere_FunctionsAttr>:$functions);
  let assemblyFormat = [{
    $input `` custom<GroupFftClauses>($bandwidth, $real, $for_grad, $functions)}] # signature;
}

def Sphere_S2FftOp : Sphere_GroupFftOp<"s2_fft"> {
  let summary = "Fourier transform on the sphere, as in s2cnn";
  let description = [{
    Maps `[..., 2b, 2b, 2]`, or with `real` `[..., 2b, 2b]`, to a spectrum of `bandwidth` degrees, by
    default and at most `b`. [Harmonic analysis on SO(3)](so3.md) defines this op and the ones below.

    ```mlir
    func.func @low_pass(%x: tensor<3x16x16xf32>) -> tensor<3x16x16xf32> {
      %f = sphere.s2_fft %x real bandwidth 4 : tensor<3x16x16xf32> -> tensor<16x3x2xf32>
      %y = sphere.s2_ifft %f real bandwidth 8 : tensor<16x3x2xf32> -> tensor<3x16x16xf32>
      return %y : tensor<3x16x16xf32>
    }
    ```
  }];
}

def Sphere_S2IfftOp : Sphere_GroupFftOp<"s2_ifft"> {
  let summary = "The inverse of `s2_fft`, onto a grid of at least the spectrum's `bandwidth`";
  let description = [{
    With `real`, it gives only the real part.
  }];
}

def Sphere_So3FftOp : Sphere_GroupFftOp<"so3_fft"> {
  let summary = "Fourier transform on SO(3), as in s2cnn";
  let description = [{
    Maps `[..., 2b, 2b, 2b, 2]`, or with `real` `[..., 2b, 2b, 2b]`, to a spectrum of any `bandwidth`.
  }];
}

def Sphere_So3IfftOp : Sphere_GroupFftOp<"so3_ifft"> {
  let summary = "The inverse of `so3_fft`, onto a grid of any `bandwidth`";
  let description = [{
    With `real`, it gives only the real part.
  }];
}

class Sphere_GroupProductOp<string mnemonic> : Sphere_ModelOp<mnemonic> {
  let arguments = (ins Sphere_FloatTensor:$lhs, Sphere_FloatTensor:$rhs);
  let assemblyFormat = "$lhs `,` $rhs" # signature;
}

def Sphere_S2MmOp : Sphere_GroupProductOp<"s2_mm"> {
  let summary = "Correlates two spectra on the sphere into one on SO(3)";
  let description = [{
    The operands are `[b², batch, inputs, 2]` and `[b², inputs, outputs, 2]`.
  }];
}

def Sphere_So3MmOp : Sphere_GroupProductOp<"so3_mm"> {
  let summary = "Correlates two spectra on SO(3)";
  let description = [{
    The operands are `[length, batch, inputs, 2]` and `[length, inputs, outputs, 2]`.
  }];
}

class Sphere_PointTransformOp<string mnemonic> : Sphere_ModelOp<mnemonic> {
  let arguments = (ins Sphere_FloatTensor:$input, I64Attr:$bandwidth, ArrayAttr:$points);
  let assemblyFormat = "$input `bandwidth` $bandwidth `points` $points" # signature;
}

def Sphere_S2RftOp : Sphere_PointTransformOp<"s2_rft"> {
  let summary = "The spectrum of a kernel of weighted points on the sphere";
  let description = [{
    The input is `[..., points]`, and each point is `[beta, alpha]`.

    ```mlir
    func.func @correlate(%x: tensor<5x2x16x16xf32>, %kernel: tensor<2x3x2xf32>) -> tensor<5x3x8x8x8xf32> {
      %f = sphere.s2_fft %x real bandwidth 4 : tensor<5x2x16x16xf32> -> tensor<16x5x2x2xf32>
      %k = sphere.s2_rft %kernel bandwidth 4 points [[0.1, 0.0], [0.1, 3.14]]
          : tensor<2x3x2xf32> -> tensor<16x2x3x2xf32>
      %g = sphere.s2_mm %f, %k : tensor<16x5x2x2xf32>, tensor<16x2x3x2xf32> -> tensor<84x5x3x2xf32>
      %y = sphere.so3_ifft %g real : tensor<84x5x3x2xf32> -> tensor<5x3x8x8x8xf32>
      return %y : tensor<5x3x8x8x8xf32>
    }
    ```
  }];
}

def Sphere_So3RftOp : Sphere_PointTransformOp<"so3_rft"> {
  let summary = "The spectrum of a kernel of weighted rotations";
  let description = [{
    The input is `[..., points]`, and each point is `[beta, alpha, gamma]`.
  }];
}

def Sphere_So3RotationOp : Sphere_ModelOp<"so3_rotation"> {
  let summary = "Rotates the band-limited part of a real signal on SO(3)";
  let description = [{
    The angles are `[alpha, beta, gamma]`, unlike those of a point.

    ```mlir
    func.func @invariant(%x: tensor<2x8x8x8xf32>) -> tensor<2xf32> {
      %0 = sphere.so3_rotation %x by [0.7, 2.1, -1.3] : tensor<2x8x8x8xf32> -> tensor<2x8x8x8xf32>
      %1 = sphere.so3_integrate %0 : tensor<2x8x8x8xf32> -> tensor<2xf32>
      return %1 : tensor<2xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, DenseF64ArrayAttr:$angles);
  let assemblyFormat = "$input `by` $angles" # signature;
}

def Sphere_So3IntegrateOp : Sphere_ModelOp<"so3_integrate"> {
  let summary = "The mean of a real signal over SO(3)";
  let description = [{
    Removes the last three axes.
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
}

#endif
