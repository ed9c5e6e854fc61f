// These model ops are what a spectral model needs beside the transforms: the coordinates of a grid
// and of its coefficients, and the derivatives on the sphere.

#ifndef SPHERE_SPECTRAL_OPS_TD
#define SPHERE_SPECTRAL_OPS_TD

include "dialect/model/HarmonicOps.td"

// This op has no operands, so its result says in which precision it is wanted.
class Sphere_CoordinateOp<string mnemonic> : Sphere_ModelOp<mnemonic> {
  let section = Sphere_CoordinateSection;
  let arguments = (ins Sphere_GridAttr:$grid);
  let assemblyFormat = "`on` $grid attr-dict `:` type($result)";
  let extraClassDeclaration = "std::vector<double> listValues();";
}

class Sphere_WavenumberOp<string mnemonic> : Sphere_CoordinateOp<mnemonic> {
  let arguments = (ins Sphere_GridAttr:$grid, OptionalAttr<I64Attr>:$lmax, OptionalAttr<I64Attr>:$mmax,
                       UnitAttr:$exact);
  let assemblyFormat = [{
    `on` $grid `` custom<TruncationClauses>($lmax, $mmax, $exact) attr-dict `:` type($result)
  }];
}

def Sphere_LatitudesOp : Sphere_CoordinateOp<"latitudes"> {
  let summary = "Gives the latitude of each ring of a grid, in radians";
  let description = [{
    The result is `[nlat]`. It runs from north to south, between `π/2` and `−π/2`. On a ring grid
    it is `[P]`, with a latitude for each point. The example computes the Coriolis parameter of the Earth, `2Ω sin φ`.

    ```mlir
    func.func @coriolis() -> tensor<64xf64> {
      %latitudes = sphere.latitudes on <legendre_gauss, 64 x 128> : tensor<64xf64>
      %sines = math.sin %latitudes : tensor<64xf64>
      %twice_omega = arith.constant dense<1.4584e-4> : tensor<64xf64>
      %f = arith.mulf %twice_omega, %sines : tensor<64xf64>
      return %f : tensor<64xf64>
    }
    ```
  }];
}

def Sphere_LongitudesOp : Sphere_CoordinateOp<"longitudes"> {
  let summary = "Gives the longitude of each point of a grid's rings, in radians";
  let description = [{
    The result is `[nlon]`, and holds the grid's first longitude plus `2π p / nlon` for the point `p`.
    On a ring grid it is `[P]`, with a longitude for each point. The example makes a field of it.

    ```mlir
    func.func @longitude_field() -> tensor<9x16xf32> {
      %longitudes = sphere.longitudes on <equiangular, 9 x 16> : tensor<16xf32>
      %field = sphere.broadcast %longitudes axes [1] : tensor<16xf32> -> tensor<9x16xf32>
      return %field : tensor<9x16xf32>
    }
    ```
  }];
}

def Sphere_WeightsOp : Sphere_CoordinateOp<"weights"> {
  let summary = "Gives the quadrature weight of each ring of a grid";
  let description = [{
    The result is `[nlat]`. The weights integrate over the sine of the latitude, so they add up to 2.
    On a `legendre_gauss` grid they are the Gaussian weights. A point of the unit sphere stands for
    the area `2π / nlon` times the weight of its ring. On a ring grid the result is `[P]`, and a point
    stands for `2π` times its own weight.

    ```mlir
    func.func @gaussian_weights() -> tensor<64xf64> {
      %weights = sphere.weights on <legendre_gauss, 64 x 128> : tensor<64xf64>
      return %weights : tensor<64xf64>
    }
    ```
  }];
}

def Sphere_DegreesOp : Sphere_WavenumberOp<"degrees"> {
  let summary = "Gives the degree of each row of spherical harmonic coefficients";
  let description = [{
    The result is `[L]`, and holds `0, 1, ..., L − 1`. That is the axis before the last of what
    [`sht`](#spheresht) gives on the same grid, with the same clauses `lmax`, `mmax` and `exact`. The
    example computes the factors `exp(−l)` of a filter.

    ```mlir
    func.func @filter() -> tensor<43xf64> {
      %l = sphere.degrees on <legendre_gauss, 64 x 128> lmax 43 : tensor<43xf64>
      %exponents = arith.negf %l : tensor<43xf64>
      %factors = math.exp %exponents : tensor<43xf64>
      return %factors : tensor<43xf64>
    }
    ```
  }];
}

def Sphere_OrdersOp : Sphere_WavenumberOp<"orders"> {
  let summary = "Gives the order of each column of spherical harmonic coefficients";
  let description = [{
    The result is `[M]`, and holds `0, 1, ..., M − 1`. That is the last axis of what
    [`sht`](#spheresht) gives on the same grid, with the same clauses `lmax`, `mmax` and `exact`.

    ```mlir
    func.func @zonal_wavenumbers() -> tensor<43xf32> {
      %m = sphere.orders on <legendre_gauss, 64 x 128> lmax 43 : tensor<43xf32>
      return %m : tensor<43xf32>
    }
    ```
  }];
}

def Sphere_LaplacianOp : Sphere_ComplexOp<"laplacian", Sphere_ComplexTensor, ["isResultComplex"]> {
  let section = Sphere_DerivativeSection;
  let summary = "Applies the Laplacian, or its inverse, to spherical harmonic coefficients";
  let description = [{
    The op multiplies the coefficients of the degree `l` by `−l(l+1) / a²`, where `a` is the `radius`.
    The input and the result are complex and `[..., L, M]`, in any norm.

    With `inverse` it divides by that factor, which solves Poisson's equation. No field has a Laplacian
    with a mean, so the degree 0 is multiplied by 0 instead. The example finds the stream function of a
    vorticity on the Earth.

    ```mlir
    func.func @stream_function(%vorticity: tensor<43x43xcomplex<f64>>) -> tensor<43x43xcomplex<f64>> {
      %psi = sphere.laplacian %vorticity inverse radius 6.37122e6
          : tensor<43x43xcomplex<f64>> -> tensor<43x43xcomplex<f64>>
      return %psi : tensor<43x43xcomplex<f64>>
    }
    ```
  }];
  let arguments = (ins Sphere_ComplexTensor:$input, OptionalAttr<F64Attr>:$radius, UnitAttr:$inverse);
  let assemblyFormat = "$input `` custom<LaplacianClauses>($radius, $inverse)" # signature;
}

class Sphere_VectorSynthesisOp<string mnemonic> : Sphere_ComplexOp<mnemonic, Sphere_FloatTensor> {
  let section = Sphere_DerivativeSection;
  let arguments = (ins Sphere_ComplexTensor:$input, Sphere_GridAttr:$grid, OptionalAttr<F64Attr>:$radius);
  let assemblyFormat = "$input `on` $grid `` custom<RadiusClause>($radius)" # signature;
}

def Sphere_HorizontalGradientOp : Sphere_VectorSynthesisOp<"horizontal_gradient"> {
  let summary = "Builds the eastward and northward derivatives of a field from its coefficients";
  let description = [{
    For a field `x` on a sphere of the `radius` `a`, at the longitude `λ` and the latitude `φ`, this is

    $$
    \nabla x = \Bigl( \frac{1}{a \cos\varphi} \frac{\partial x}{\partial \lambda}, \;
                      \frac{1}{a} \frac{\partial x}{\partial \varphi} \Bigr)
    $$

    The input is complex and `[..., L, M]`, and the result is `[..., 2, nlat, nlon]`. For the
    derivative of a loss by a tensor, see [`gradient`](#spheregradient).

    ```mlir
    func.func @slopes(%height: tensor<64x128xf32>) -> tensor<2x64x128xf32> {
      %c = sphere.sht %height on <legendre_gauss, 64 x 128> : tensor<64x128xf32> -> tensor<64x64xcomplex<f32>>
      %slopes = sphere.horizontal_gradient %c on <legendre_gauss, 64 x 128> radius 6.37122e6
          : tensor<64x64xcomplex<f32>> -> tensor<2x64x128xf32>
      return %slopes : tensor<2x64x128xf32>
    }
    ```
  }];
}

def Sphere_VorticityDivergenceOp
    : Sphere_ComplexOp<"vorticity_divergence", Sphere_ComplexTensor, ["isResultComplex"]> {
  let section = Sphere_DerivativeSection;
  let summary = "Computes the coefficients of the vorticity and the divergence of a wind";
  let description = [{
    The input is `[..., 2, nlat, nlon]`, with the eastward wind `u` and then the northward wind `v`.
    The result is complex and `[..., 2, L, M]`, with the coefficients of the vorticity `ζ` and then
    those of the divergence `δ`. If the sphere has the `radius` `a`, these are

    $$
    \zeta = \frac{1}{a \cos\varphi} \Bigl( \frac{\partial v}{\partial \lambda}
            - \frac{\partial (u \cos\varphi)}{\partial \varphi} \Bigr), \qquad
    \delta = \frac{1}{a \cos\varphi} \Bigl( \frac{\partial u}{\partial \lambda}
            + \frac{\partial (v \cos\varphi)}{\partial \varphi} \Bigr)
    $$

    The vorticity is positive where the flow turns anticlockwise, seen from above. The input may be any
    vector field, such as a flux. The clauses `lmax`, `mmax`, `exact` and `iterations` mean what they do for
    [`sht`](#spheresht).

    ```mlir
    func.func @t42(%wind: tensor<2x64x128xf64>) -> tensor<2x43x43xcomplex<f64>> {
      %c = sphere.vorticity_divergence %wind on <legendre_gauss, 64 x 128> radius 6.37122e6 lmax 43
          : tensor<2x64x128xf64> -> tensor<2x43x43xcomplex<f64>>
      return %c : tensor<2x43x43xcomplex<f64>>
    }
    ```
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_GridAttr:$grid, OptionalAttr<F64Attr>:$radius,
                       OptionalAttr<I64Attr>:$lmax, OptionalAttr<I64Attr>:$mmax, UnitAttr:$exact,
                       OptionalAttr<I64Attr>:$iterations);
  let assemblyFormat = [{
    $input `on` $grid `` custom<WindClauses>($radius, $lmax, $mmax, $exact, $iterations)}] # signature;
}

def Sphere_WindsOp : Sphere_VectorSynthesisOp<"winds"> {
  let summary = "Builds a wind from the coefficients of its vorticity and its divergence";
  let description = [{
    This op undoes [`vorticity_divergence`](#spherevorticity_divergence). The input is complex and
    `[..., 2, L, M]`, with the vorticity and then the divergence. The result is `[..., 2, nlat, nlon]`,
    with the eastward and then the northward wind. No wind has a mean vorticity or divergence, so the
    degree 0 is multiplied by 0. The wind grows in proportion to the `radius`.

    ```mlir
    func.func @blow(%c: tensor<2x43x43xcomplex<f64>>) -> tensor<2x64x128xf64> {
      %wind = sphere.winds %c on <legendre_gauss, 64 x 128> radius 6.37122e6
          : tensor<2x43x43xcomplex<f64>> -> tensor<2x64x128xf64>
      return %wind : tensor<2x64x128xf64>
    }
    ```
  }];
}

#endif
