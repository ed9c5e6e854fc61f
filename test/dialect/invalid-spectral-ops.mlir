// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @latitudes_of_another_grid() {
  // expected-error @below {{computes 'tensor<4xf32>', but its result is declared as 'tensor<8xf32>'}}
  %0 = sphere.latitudes on <legendre_gauss, 4 x 8> : tensor<8xf32>
  return
}

// -----

func.func @no_degrees() {
  // expected-error @below {{expects a number of degrees from 1 to 32768, but got 0}}
  %0 = sphere.degrees on <legendre_gauss, 4 x 8> lmax 0 : tensor<0xf32>
  return
}

// -----

func.func @exact_on_a_gauss_grid() {
  // expected-error @below {{takes 'exact' only on equiangular and cell_centred grids}}
  %0 = sphere.orders on <legendre_gauss, 4 x 8> exact : tensor<4xf32>
  return
}

// -----

func.func @laplacian_of_one_axis(%c: tensor<4xcomplex<f32>>) {
  // expected-error @below {{expects coefficients of shape [..., degrees, orders], but got 'tensor<4xcomplex<f32>>'}}
  %0 = sphere.laplacian %c : tensor<4xcomplex<f32>> -> tensor<4xcomplex<f32>>
  return
}

// -----

func.func @no_radius(%c: tensor<4x4xcomplex<f32>>) {
  // expected-error @below {{expects a radius from 1e-12 to 1e12, but got 0.0}}
  %0 = sphere.laplacian %c radius 0.0 : tensor<4x4xcomplex<f32>> -> tensor<4x4xcomplex<f32>>
  return
}

// -----

func.func @misspelt_radius(%c: tensor<4x4xcomplex<f32>>) {
  // expected-error @below {{has no clause 'radios'; expected radius; did you mean 'radius'?}}
  %0 = sphere.horizontal_gradient %c on <legendre_gauss, 4 x 8> radios 2.0 : tensor<4x4xcomplex<f32>> -> tensor<2x4x8xf32>
  return
}

// -----

func.func @winds_of_a_vorticity_alone(%c: tensor<4x4xcomplex<f32>>) {
  // expected-error @below {{expects an axis of 2 before the last two axes, for the vorticity and the divergence}}
  %0 = sphere.winds %c on <legendre_gauss, 4 x 8> : tensor<4x4xcomplex<f32>> -> tensor<2x4x8xf32>
  return
}

// -----

func.func @wind_of_three_components(%x: tensor<3x4x8xf32>) {
  // expected-error @below {{expects an axis of 2 before the last two axes, for the eastward and the northward component}}
  %0 = sphere.vorticity_divergence %x on <legendre_gauss, 4 x 8> : tensor<3x4x8xf32> -> tensor<3x4x4xcomplex<f32>>
  return
}
