// These model ops transform fields into spherical harmonics and signals into spectra on SO(3), and
// compute on the results.

#ifndef SPHERE_HARMONIC_OPS_TD
#define SPHERE_HARMONIC_OPS_TD

include "dialect/model/ModelOps.td"

// This is a model op with a complex operand or result.
class Sphere_ComplexOp<string mnemonic, Type resultType, list<string> overrides = []>
    : Sphere_Op<mnemonic, [Pure, DeclareOpInterfaceMethods<Sphere_ModelOpInterface, overrides>]> {
  let results = (outs resultType:$result);
  string signature = " attr-dict `:` type(operands) `->` type($result)";
}

def Sphere_AsRealOp : Sphere_ComplexOp<"as_real", Sphere_FloatTensor> {
  let section = Sphere_HarmonicSection;
  let summary = "Views a complex tensor as a real one, with a last axis for the two parts";
  let description = [{
    This op lets one that takes only real tensors, such as `math.tanh`, work on both parts at once.
    [`as_complex`](#sphereas_complex) goes back. Neither op moves any data.

    The input is `[...]`, and the result is `[..., 2]`: the real part and then the imaginary part, as
    from `torch.view_as_real`. The example limits both parts to the range from −1 to 1.

    ```mlir
    func.func @squash(%c: tensor<9x9xcomplex<f32>>) -> tensor<9x9xcomplex<f32>> {
      %0 = sphere.as_real %c : tensor<9x9xcomplex<f32>> -> tensor<9x9x2xf32>
      %1 = math.tanh %0 : tensor<9x9x2xf32>
      %2 = sphere.as_complex %1 : tensor<9x9x2xf32> -> tensor<9x9xcomplex<f32>>
      return %2 : tensor<9x9xcomplex<f32>>
    }
    ```
  }];
  let arguments = (ins Sphere_ComplexTensor:$input);
  let assemblyFormat = "$input" # signature;
}

def Sphere_AsComplexOp : Sphere_ComplexOp<"as_complex", Sphere_ComplexTensor, ["isResultComplex"]> {
  let section = Sphere_HarmonicSection;
  let summary = "Views a real tensor whose last axis holds two parts as a complex one";
  let description = [{
    This op undoes [`as_real`](#sphereas_real), as `torch.view_as_complex` does. The input is
    `[..., 2]`, with the real part and then the imaginary part, and the result is `[...]`.

    ```mlir
    func.func @join(%parts: tensor<9x9x2xf32>) -> tensor<9x9xcomplex<f32>> {
      %c = sphere.as_complex %parts : tensor<9x9x2xf32> -> tensor<9x9xcomplex<f32>>
      return %c : tensor<9x9xcomplex<f32>>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
}

def Sphere_RfftOp : Sphere_ComplexOp<"rfft", Sphere_ComplexTensor, ["isResultComplex"]> {
  let section = Sphere_HarmonicSection;
  let summary = "Computes the Fourier coefficients of a real tensor along its last axis";
  let description = [{
    On a field, this gives the zonal wavenumbers of each [ring](glossary.md#ring). The op maps
    `[..., N]` to the complex `[..., ⌊N/2⌋ + 1]`, with `c_m = Σ_p x_p exp(−2πi m p / N)`. It matches
    `numpy.fft.rfft`. `N` may be any number from 1 to 65536.

    ```mlir
    func.func @zonal(%x: tensor<9x16xf32>) -> tensor<9x9xcomplex<f32>> {
      %c = sphere.rfft %x : tensor<9x16xf32> -> tensor<9x9xcomplex<f32>>
      return %c : tensor<9x9xcomplex<f32>>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
}

def Sphere_IrfftOp : Sphere_ComplexOp<"irfft", Sphere_FloatTensor> {
  let section = Sphere_HarmonicSection;
  let summary = "Builds a real tensor from its Fourier coefficients along the last axis";
  let description = [{
    This op undoes [`rfft`](#sphererfft), and so divides by the number `N` of `points`. It maps the
    complex `[..., ⌊N/2⌋ + 1]` to `[..., N]`, and matches `numpy.fft.irfft`. The coefficients of a
    real signal are real at the orders 0 and `N/2`, so their imaginary parts count as 0.

    ```mlir
    func.func @rings(%c: tensor<9x9xcomplex<f32>>) -> tensor<9x17xf32> {
      %x = sphere.irfft %c points 17 : tensor<9x9xcomplex<f32>> -> tensor<9x17xf32>
      return %x : tensor<9x17xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_ComplexTensor:$input, I64Attr:$points);
  let assemblyFormat = "$input `points` $points" # signature;
}

def Sphere_ShtOp : Sphere_ComplexOp<"sht", Sphere_ComplexTensor, ["isResultComplex"]> {
  let section = Sphere_HarmonicSection;
  let summary = "Computes the spherical harmonic coefficients of a scalar or a vector field";
  let description = [{
    This is analysis, the sphere's counterpart of a Fourier transform. It splits a real field `x`
    into the [spherical harmonics](glossary.md#spherical-harmonics) `Y`, by integrating it against
    each of them with the grid's quadrature:

    $$
    c_{lm} = \int x \, \overline{Y_{lm}} \, d\Omega
    $$

    The input is `[..., nlat, nlon]`. The result is complex and `[..., L, M]`, for the
    [degrees](glossary.md#degree-and-order) `l < L` and the orders `0 ≤ m < M`. Negative orders are
    left out, since for a real field they follow from the others. Entries with `m > l` or
    `2m > nlon` are zero. The op matches `RealSHT` of torch-harmonics. Phases count from longitude 0,
    whatever the grid's first longitude is.

    On a [ring grid](#grid), the input is `[..., P]`, and all orders count, also on rings that
    are too short to tell them apart. The op then matches `map2alm` of healpy, if you give
    `iterations 3` as that does.

    With `vector`, the input is a field of tangent vectors, such as a wind. It is
    `[..., 2, nlat, nlon]`, with a **southward** and then an eastward component. The result is
    `[..., 2, L, M]`, with the spheroidal coefficients `S` and then the toroidal ones `T`. On the
    unit sphere, the field's divergence has the coefficients `−l(l+1) S`, and its vorticity has
    `l(l+1) T`. This form matches `RealVectorSHT`.

    | Clause | Default | Meaning |
    |---|---|---|
    | `vector` | Off | Transforms a vector field, as above. |
    | `lmax` | What the grid resolves | The number of degrees `L`, so the highest degree is `lmax − 1`. With neither `lmax` nor `mmax`, `L` is also at most `nlon/2 + 1`. |
    | `mmax` | `L`, but at most `nlon/2 + 1` | The number of orders `M`, which need not equal `L`. |
    | `norm` | `ortho` | The scale of the coefficients. Under `ortho` the harmonics are orthonormal. `four_pi` multiplies the coefficients by `√(4π)`, and `schmidt` by `√(4π/(2l+1))`. That follows torch-harmonics, and is not the convention of geodesy. |
    | `no_phase` | Off | Leaves the Condon-Shortley phase `(−1)^m` out of the harmonics. |
    | `exact` | Off | Interpolates in latitude before the quadrature, which resolves twice as many degrees at several times the cost. Only `equiangular` and `cell_centred` grids allow it. |
    | `iterations` | 0 | How often, up to 32 times, to correct the result by `c ← c + sht(x − isht(c))`. Each time costs two more transforms. It is for HEALPix, whose quadrature is not exact. |
    | `rules` | `v09` | The release of torch-harmonics whose numbers to give. `v08` repeats a fault that release 0.8 has in vector transforms under `schmidt`. |
    | `functions` | Chosen by size | Where the Legendre functions come from. `table` computes them once and stores them, which is fastest for many fields. `recurrence` computes them in every call and needs almost no memory, but requires `L ≤ 4 nlat`. |

    A grid *resolves* `L` degrees if `sht` recovers that many from a field that `isht` made of them.
    The orders are recovered if `2(M − 1) < nlon`. Asking for more than the grid resolves gives a
    warning.

    | Grid of `H` rings | Largest `L` that it resolves | With `exact` |
    |---|---|---|
    | `legendre_gauss` | `H` | |
    | `lobatto` | `H − 1` | |
    | `equiangular` | `⌊(H+1)/2⌋` | `H − 1` |
    | `cell_centred` | `⌊(H+1)/2⌋` | `H` |
    | `equiangular_north_pole` | `⌊H/2⌋` | |
    | `equiangular_trapezoidal` | 1 | |
    | `octahedral`, `reduced_gauss` | `⌈H/2⌉`, if the rings are long enough for it | |
    | `healpix`, `healpix_nested` | `2 nside`, to [a few digits](../explanation/grids.md#ring-grids) | |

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
                       OptionalAttr<I64Attr>:$lmax, OptionalAttr<I64Attr>:$mmax, UnitAttr:$exact,
                       OptionalAttr<I64Attr>:$iterations);
  let assemblyFormat = [{
    $input `on` $grid `` custom<AnalysisClauses>($vector, $norm, $no_phase, $rules, $functions, $lmax, $mmax, $exact, $iterations)}] # signature;
}

def Sphere_IshtOp : Sphere_ComplexOp<"isht", Sphere_FloatTensor> {
  let section = Sphere_HarmonicSection;
  let summary = "Builds a scalar or a vector field from its spherical harmonic coefficients";
  let description = [{
    This is synthesis, the way back from [`sht`](#spheresht). It adds up the harmonics at each point
    of a grid, which need not be the grid that the coefficients came from:

    $$
    x = \operatorname{Re} \sum_l \Bigl( c_{l0} \, Y_{l0} + 2 \sum_{m > 0} c_{lm} \, Y_{lm} \Bigr)
    $$

    The factor 2 stands for the negative orders, and does not apply to the order with `2m = nlon`.
    The op matches `InverseRealSHT` of torch-harmonics, or with `vector` its `InverseRealVectorSHT`.

    The input is complex and `[..., L, M]`, which sets the numbers of degrees and orders. The result
    is `[..., nlat, nlon]`. With `vector`, both have an axis of 2 before their last two. The clauses
    `vector`, `norm`, `no_phase`, `rules` and `functions` mean what they do for `sht`.

    Entries with `m > l` or `2m > nlon` are ignored. For a scalar field, so are the imaginary parts
    at `m = 0` and at `2m = nlon`. On a [ring grid](#grid), no order is ignored or has a factor of
    its own, and the op matches `alm2map` of healpy.

    ```mlir
    func.func @draw(%c: tensor<8x8xcomplex<f32>>) -> tensor<33x64xf32> {
      %x = sphere.isht %c on <equiangular, 33 x 64> : tensor<8x8xcomplex<f32>> -> tensor<33x64xf32>
      return %x : tensor<33x64xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_ComplexTensor:$input, Sphere_GridAttr:$grid, UnitAttr:$vector,
                       OptionalAttr<Sphere_HarmonicNormAttr>:$norm, UnitAttr:$no_phase,
                       OptionalAttr<Sphere_RulesAttr>:$rules, OptionalAttr<Sphere_FunctionsAttr>:$functions);
  let assemblyFormat = [{
    $input `on` $grid `` custom<SynthesisClauses>($vector, $norm, $no_phase, $rules, $functions)}] # signature;
}

def Sphere_SpectralConvOp : Sphere_ComplexOp<"spectral_conv", Sphere_FloatTensor> {
  let section = Sphere_HarmonicSection;
  let summary = "Convolves a field globally, by mixing the channels of each spherical harmonic degree";
  let description = [{
    This is the layer of a spherical Fourier neural operator (SFNO). Unlike a DISCO filter, its
    filter reaches around the whole sphere. The op analyses the input on the grid `from`, multiplies
    the coefficients `c` of each degree by a learned matrix, and synthesises the result on `to`:

    $$
    c'_{olm} = \sum_i W_{iol} \, c_{ilm}
    $$

    It matches `SpectralConvS2` of torch-harmonics, and takes its parameters as they are.

    The input is `[..., C_in, nlat, nlon]` on `from`, and the result is `[..., C_out, nlat, nlon]` on
    `to`. The weight `W` is complex and `[groups, C_in / groups, C_out / groups, L]`. Its shape sets
    the number of groups, and the number `L` of both degrees and orders.

    The bias is complex and `[1, C_in, L, L]`. It is not a plain offset: it is **multiplied by the
    integral of its input channel**, and added to `c` before the channels are mixed. Its phases count
    from the first longitude of `from`.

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
  let section = Sphere_So3Section;
  let summary = "Computes the spectrum of a signal on the sphere, in the conventions of s2cnn";
  let description = [{
    This is the first step of a convolution from the sphere to SO(3). The op sums over the grid:

    $$
    F^l_m = \sum_{\beta, \alpha} w \, \overline{D^l_{m0}} \, x
    $$

    The input is a complex signal `[..., 2b, 2b, 2]` on the grid of bandwidth `b`. The result is
    `[B², ..., 2]`, where `B` is the bandwidth of the spectrum. The op matches `s2_fft` of s2cnn. For
    the conventions of torch-harmonics, use [`sht`](#spheresht).

    | Clause | Default | Meaning |
    |---|---|---|
    | `bandwidth` | `b` | The bandwidth `B` of the result, which is at most `b`. |
    | `real` | Off | The signal is real, and so has no last axis of 2. |
    | `for_grad` | Off | Uses the factor `2l + 1` in place of `w`, which makes the op the [adjoint](glossary.md#adjoint) of `s2_ifft`. |
    | `functions` | Chosen by size | Whether the Wigner functions come from a `table` or a `recurrence`, as for `sht`. |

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
  let section = Sphere_So3Section;
  let summary = "Builds a signal on the sphere from its spectrum, in the conventions of s2cnn";
  let description = [{
    This is the inverse of [`s2_fft`](#spheres2_fft). At each point of the grid, it computes

    $$
    x = \sum_{l, m} (2l + 1) \, D^l_{m0} \, F^l_m
    $$

    The input is a spectrum `[B², ..., 2]`, and the result is a complex signal `[..., 2b, 2b, 2]`.

    | Clause | Default | Meaning |
    |---|---|---|
    | `bandwidth` | `B` | The bandwidth `b` of the grid, which is at least `B`. |
    | `real` | Off | Gives only the real part, with no last axis of 2. |
    | `for_grad` | Off | Uses the factor `w` in place of `2l + 1`, which makes the op the adjoint of `s2_fft`. |
    | `functions` | Chosen by size | As for `s2_fft`. |

    ```mlir
    func.func @draw(%f: tensor<16x3x2xf32>) -> tensor<3x8x8xf32> {
      %x = sphere.s2_ifft %f real : tensor<16x3x2xf32> -> tensor<3x8x8xf32>
      return %x : tensor<3x8x8xf32>
    }
    ```
  }];
}

def Sphere_So3FftOp : Sphere_GroupFftOp<"so3_fft"> {
  let section = Sphere_So3Section;
  let summary = "Computes the spectrum of a signal on the rotation group SO(3)";
  let description = [{
    This is the first step of a convolution on SO(3). The op sums over the grid:

    $$
    F^l_{mn} = \sum_{\beta, \alpha, \gamma} w \, \overline{D^l_{mn}} \, x
    $$

    The input is a complex signal `[..., 2b, 2b, 2b, 2]`, or with `real` a real one
    `[..., 2b, 2b, 2b]`. The result is `[B (4B² − 1) / 3, ..., 2]`. The op matches `so3_fft` of s2cnn.

    The clauses `bandwidth`, `real`, `for_grad` and `functions` are those of
    [`s2_fft`](#spheres2_fft), except that the bandwidth `B` may exceed `b`. That gives a warning,
    because the grid does not resolve the further degrees.

    ```mlir
    func.func @analyse(%x: tensor<2x8x8x8xf32>) -> tensor<35x2x2xf32> {
      %f = sphere.so3_fft %x real bandwidth 3 : tensor<2x8x8x8xf32> -> tensor<35x2x2xf32>
      return %f : tensor<35x2x2xf32>
    }
    ```
  }];
}

def Sphere_So3IfftOp : Sphere_GroupFftOp<"so3_ifft"> {
  let section = Sphere_So3Section;
  let summary = "Builds a signal on the rotation group SO(3) from its spectrum";
  let description = [{
    This is the inverse of [`so3_fft`](#sphereso3_fft). At each point of the grid, it computes

    $$
    x = \sum_{l, m, n} (2l + 1) \, D^l_{mn} \, F^l_{mn}
    $$

    The input is a spectrum `[B (4B² − 1) / 3, ..., 2]`. The result is a complex signal
    `[..., 2b, 2b, 2b, 2]`, or with `real` only its real part, `[..., 2b, 2b, 2b]`.

    The clauses `bandwidth`, `real`, `for_grad` and `functions` are those of
    [`s2_ifft`](#spheres2_ifft), except that the grid's bandwidth `b` may be below `B`. The higher
    degrees are then dropped.

    ```mlir
    func.func @synthesise(%f: tensor<35x2x2xf32>) -> tensor<2x8x8x8xf32> {
      %x = sphere.so3_ifft %f real bandwidth 4 : tensor<35x2x2xf32> -> tensor<2x8x8x8xf32>
      return %x : tensor<2x8x8x8xf32>
    }
    ```
  }];
}

class Sphere_GroupProductOp<string mnemonic> : Sphere_ModelOp<mnemonic> {
  let arguments = (ins Sphere_FloatTensor:$lhs, Sphere_FloatTensor:$rhs);
  let assemblyFormat = "$lhs `,` $rhs" # signature;
}

def Sphere_S2MmOp : Sphere_GroupProductOp<"s2_mm"> {
  let section = Sphere_So3Section;
  let summary = "Correlates a signal on the sphere with a filter, as a product of their spectra";
  let description = [{
    A correlation says how well a signal matches a filter under each rotation, so its result lives on
    SO(3). From the spectra `x` of the signals and `y` of the filters, the op computes the spectrum
    of that result for each sample `p` and each output channel `o`:

    $$
    z^l_{mn}[p, o] = \sum_i x^l_m[p, i] \, \overline{y^l_n[i, o]}
    $$

    The operands are `[b², batch, inputs, 2]` and `[b², inputs, outputs, 2]`. The result is
    `[b (4b² − 1) / 3, batch, outputs, 2]`. The op matches `s2_mm` of s2cnn.

    ```mlir
    func.func @product(%x: tensor<16x5x2x2xf32>, %y: tensor<16x2x3x2xf32>) -> tensor<84x5x3x2xf32> {
      %z = sphere.s2_mm %x, %y : tensor<16x5x2x2xf32>, tensor<16x2x3x2xf32> -> tensor<84x5x3x2xf32>
      return %z : tensor<84x5x3x2xf32>
    }
    ```
  }];
}

def Sphere_So3MmOp : Sphere_GroupProductOp<"so3_mm"> {
  let section = Sphere_So3Section;
  let summary = "Correlates a signal on SO(3) with a filter, as a product of their spectra";
  let description = [{
    This is [`s2_mm`](#spheres2_mm) for the later layers of a network, whose inputs are already on
    SO(3). For each degree it is a matrix product:

    $$
    z^l_{mn}[p, o] = \sum_{i, k} x^l_{mk}[p, i] \, \overline{y^l_{nk}[i, o]}
    $$

    The operands are `[length, batch, inputs, 2]` and `[length, inputs, outputs, 2]`, where `length`
    is `b (4b² − 1) / 3`. The result is `[length, batch, outputs, 2]`. The op matches `so3_mm` of
    s2cnn.

    ```mlir
    func.func @product(%x: tensor<35x5x2x2xf32>, %y: tensor<35x2x3x2xf32>) -> tensor<35x5x3x2xf32> {
      %z = sphere.so3_mm %x, %y : tensor<35x5x2x2xf32>, tensor<35x2x3x2xf32> -> tensor<35x5x3x2xf32>
      return %z : tensor<35x5x3x2xf32>
    }
    ```
  }];
}

class Sphere_PointTransformOp<string mnemonic> : Sphere_ModelOp<mnemonic> {
  let arguments = (ins Sphere_FloatTensor:$input, I64Attr:$bandwidth, ArrayAttr:$points);
  let assemblyFormat = "$input `bandwidth` $bandwidth `points` $points" # signature;
}

def Sphere_S2RftOp : Sphere_PointTransformOp<"s2_rft"> {
  let section = Sphere_So3Section;
  let summary = "Computes the spectrum of a filter that consists of weighted points on the sphere";
  let description = [{
    A layer of s2cnn learns one weight `x_t` for each of a few fixed points `t`, and calls those
    weights its kernel. This op turns them into the spectrum that [`s2_mm`](#spheres2_mm) needs:

    $$
    F^l_m = 2b \sum_t x_t \, \overline{D^l_{m0}(t)}
    $$

    `points` lists each point as `[beta, alpha]`, its colatitude and its longitude in radians. The
    input is real and `[..., points]`. The result is `[b², ..., 2]`, where `b` is the `bandwidth`. The
    op matches `s2_rft` of s2cnn. The example is a whole convolution from the sphere to SO(3).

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
  let section = Sphere_So3Section;
  let summary = "Computes the spectrum of a filter that consists of weighted rotations";
  let description = [{
    This is [`s2_rft`](#spheres2_rft) for a filter on SO(3). It turns one weight `x_t` for each
    rotation `t` into the spectrum that [`so3_mm`](#sphereso3_mm) needs:

    $$
    F^l_{mn} = \sum_t x_t \, \overline{D^l_{mn}(t)}
    $$

    `points` lists each rotation as `[beta, alpha, gamma]`, in radians. The input is real and
    `[..., points]`. The result is `[b (4b² − 1) / 3, ..., 2]`, where `b` is the `bandwidth`. The op
    matches `so3_rft` of s2cnn. It warns if several rotations have `beta = 0`, where `alpha` and
    `gamma` turn about the same axis.

    ```mlir
    func.func @filter(%kernel: tensor<2x3x2xf32>) -> tensor<35x2x3x2xf32> {
      %k = sphere.so3_rft %kernel bandwidth 3 points [[0.1, 0.0, 0.0], [0.1, 3.14, -3.14]]
          : tensor<2x3x2xf32> -> tensor<35x2x3x2xf32>
      return %k : tensor<35x2x3x2xf32>
    }
    ```
  }];
}

def Sphere_So3RotationOp : Sphere_ModelOp<"so3_rotation"> {
  let section = Sphere_So3Section;
  let summary = "Rotates a real signal on the rotation group SO(3)";
  let description = [{
    For the rotation `R = Rz(alpha) Ry(beta) Rz(gamma)`, the op computes `y(Q) = x(R⁻¹ Q)`, which
    is useful for checking that a network is equivariant. The angles are in radians and in the
    order `[alpha, beta, gamma]`, which is **not** the order of the points of `so3_rft`. The op
    matches `so3_rotation` of s2cnn.

    The input and the result are `[..., 2b, 2b, 2b]`. The op works on the spectrum, so it keeps only
    the degrees below `b`, even if all angles are zero.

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
  let section = Sphere_So3Section;
  let summary = "Computes the mean of a real signal over all rotations";
  let description = [{
    The op computes `Σ w x` over the grid. Rotating a signal does not change its mean, so an
    equivariant network that ends in this op is invariant. It matches `so3_integrate` of s2cnn.

    The input is `[..., 2b, 2b, 2b]`, and the result is `[...]`.

    ```mlir
    func.func @pool(%x: tensor<5x3x8x8x8xf32>) -> tensor<5x3xf32> {
      %y = sphere.so3_integrate %x : tensor<5x3x8x8x8xf32> -> tensor<5x3xf32>
      return %y : tensor<5x3xf32>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let assemblyFormat = "$input" # signature;
}

#endif
