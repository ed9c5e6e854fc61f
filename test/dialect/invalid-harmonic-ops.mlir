// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @as_complex_without_pairs(%x: tensor<4x8xf32>) {
  // expected-error @below {{expects a last axis of 2}}
  %0 = sphere.as_complex %x : tensor<4x8xf32> -> tensor<4xcomplex<f32>>
  return
}

// -----

func.func @sht_off_grid(%x: tensor<8x4xf32>) {
  // expected-error @below {{expects the input shape to end in 4x8}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> : tensor<8x4xf32> -> tensor<4x4xcomplex<f32>>
  return
}

// -----

func.func @sht_real_result(%x: tensor<4x8xf32>) {
  // expected-error @below {{must be}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> : tensor<4x8xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @sht_default_truncation(%x: tensor<4x8xf32>) {
  // expected-error @below {{computes 'tensor<4x4xcomplex<f32>>'}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> : tensor<4x8xf32> -> tensor<4x5xcomplex<f32>>
  return
}

// -----

func.func @unknown_norm(%x: tensor<4x8xf32>) {
  // expected-error @+2 {{expected one of [ortho, four_pi, schmidt]}}
  // expected-error @below {{failed to parse}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> norm typo : tensor<4x8xf32> -> tensor<4x4xcomplex<f32>>
  return
}

// -----

func.func @clause_twice(%x: tensor<4x8xf32>) {
  // expected-error @below {{has the clause 'lmax' twice}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> lmax 4 lmax 4
      : tensor<4x8xf32> -> tensor<4x4xcomplex<f32>>
  return
}

// -----

func.func @exact_on_gauss(%x: tensor<4x8xf32>) {
  // expected-error @below {{takes 'exact' only on equiangular and cell_centred grids}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> exact : tensor<4x8xf32> -> tensor<4x4xcomplex<f32>>
  return
}

// -----

func.func @no_degrees(%x: tensor<4x8xf32>) {
  // expected-error @below {{expects a number of degrees from 1 to 32768, but got 0}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> lmax 0 : tensor<4x8xf32> -> tensor<0x4xcomplex<f32>>
  return
}

// -----

func.func @negative_orders(%x: tensor<4x8xf32>) {
  // expected-error @below {{expects a number of orders from 1 to 65536, but got -1}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> mmax -1
      : tensor<4x8xf32> -> tensor<4x4xcomplex<f32>>
  return
}

// -----

func.func @three_components(%x: tensor<3x4x8xf32>) {
  // expected-error @below {{expects an axis of 2 components}}
  %0 = sphere.sht %x on <legendre_gauss, 4 x 8> vector
      : tensor<3x4x8xf32> -> tensor<3x4x4xcomplex<f32>>
  return
}

// -----

func.func @recurrence_too_long(%x: tensor<17x4xcomplex<f32>>) {
  // expected-error @below {{can use the recurrence for at most 16 degrees on 4 rings}}
  %0 = sphere.isht %x on <legendre_gauss, 4 x 8> functions recurrence
      : tensor<17x4xcomplex<f32>> -> tensor<4x8xf32>
  return
}

// -----

func.func @isht_rank(%x: tensor<4xcomplex<f32>>) {
  // expected-error @below {{expects coefficients of shape [..., degrees, orders]}}
  %0 = sphere.isht %x on <legendre_gauss, 4 x 8> : tensor<4xcomplex<f32>> -> tensor<4x8xf32>
  return
}

// -----

func.func @isht_exact(%x: tensor<4x4xcomplex<f32>>) {
  // expected-error @below {{exact}}
  %0 = sphere.isht %x on <legendre_gauss, 4 x 8> exact : tensor<4x4xcomplex<f32>> -> tensor<4x8xf32>
  return
}

// -----

func.func @spectral_conv_channels(%x: tensor<3x4x8xf32>, %y: tensor<2x2x1x4xcomplex<f32>>) {
  // expected-error @below {{a weight [groups, channels / groups, outputs / groups, degrees]}}
  %0 = sphere.spectral_conv %x, %y from <legendre_gauss, 4 x 8> to <legendre_gauss, 4 x 8>
      : tensor<3x4x8xf32>, tensor<2x2x1x4xcomplex<f32>> -> tensor<2x4x8xf32>
  return
}

// -----

func.func @spectral_conv_bias(%x: tensor<2x4x8xf32>, %y: tensor<1x2x1x4xcomplex<f32>>, %z: tensor<2x4x4xcomplex<f32>>) {
  // expected-error @below {{expects a bias of shape 1x2x4x4}}
  %0 = sphere.spectral_conv %x, %y, %z from <legendre_gauss, 4 x 8> to <legendre_gauss, 4 x 8>
      : tensor<2x4x8xf32>, tensor<1x2x1x4xcomplex<f32>>, tensor<2x4x4xcomplex<f32>> -> tensor<1x4x8xf32>
  return
}

// -----

func.func @spectral_conv_precision(%x: tensor<2x4x8xf32>, %y: tensor<1x2x1x4xcomplex<f64>>) {
  // expected-error @below {{one element type}}
  %0 = sphere.spectral_conv %x, %y from <legendre_gauss, 4 x 8> to <legendre_gauss, 4 x 8>
      : tensor<2x4x8xf32>, tensor<1x2x1x4xcomplex<f64>> -> tensor<1x4x8xf32>
  return
}

// -----

func.func @odd_grid(%x: tensor<5x5xf32>) {
  // expected-error @below {{expects a signal that ends in 2 equal, even extents, but got}}
  %0 = sphere.s2_fft %x real : tensor<5x5xf32> -> tensor<4x2xf32>
  return
}

// -----

func.func @unequal_grid(%x: tensor<4x4x6x2xf32>) {
  // expected-error @below {{expects a signal that ends in 3 equal, even extents and then 2}}
  %0 = sphere.so3_fft %x : tensor<4x4x6x2xf32> -> tensor<10x2xf32>
  return
}

// -----

func.func @s2_fft_past_grid(%x: tensor<4x4xf32>) {
  // expected-error @below {{expects a bandwidth of at most 2, which is that of its grid, but got 3}}
  %0 = sphere.s2_fft %x real bandwidth 3 : tensor<4x4xf32> -> tensor<9x2xf32>
  return
}

// -----

func.func @s2_ifft_below_spectrum(%x: tensor<9x2xf32>) {
  // expected-error @below {{expects a bandwidth of at least 3, which is that of its spectrum, but got 2}}
  %0 = sphere.s2_ifft %x real bandwidth 2 : tensor<9x2xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @bandwidth_limit(%x: tensor<10x2xf32>) {
  // expected-error @below {{expects a bandwidth from 1 to 512, but got 513}}
  %0 = sphere.so3_ifft %x real bandwidth 513 : tensor<10x2xf32> -> tensor<4x4x4xf32>
  return
}

// -----

func.func @spectrum_without_pairs(%x: tensor<10x3xf32>) {
  // expected-error @below {{expects a spectrum of shape [length, ..., 2]}}
  %0 = sphere.so3_ifft %x real : tensor<10x3xf32> -> tensor<4x4x4xf32>
  return
}

// -----

func.func @impossible_so3_length(%x: tensor<11x2xf32>) {
  // expected-error @below {{impossible length 11: bandwidth 2 has 10 entries, and the next bandwidth has 35}}
  %0 = sphere.so3_ifft %x real : tensor<11x2xf32> -> tensor<4x4x4xf32>
  return
}

// -----

func.func @impossible_s2_length(%x: tensor<8x1x1x2xf32>, %y: tensor<8x1x1x2xf32>) {
  // expected-error @below {{impossible length 8: bandwidth 2 has 4 entries, and the next bandwidth has 9}}
  %0 = sphere.s2_mm %x, %y : tensor<8x1x1x2xf32>, tensor<8x1x1x2xf32> -> tensor<10x1x1x2xf32>
  return
}

// -----

func.func @empty_spectrum(%x: tensor<0x2xf32>) {
  // expected-error @below {{expects a bandwidth from 1 to 8192, but got 0}}
  %0 = sphere.s2_ifft %x real : tensor<0x2xf32> -> tensor<0x0xf32>
  return
}

// -----

func.func @product_features(%x: tensor<10x1x3x2xf32>, %y: tensor<10x2x1x2xf32>) {
  // expected-error @below {{expects shapes [length, batch, inputs, 2] and [length, inputs, outputs, 2]}}
  %0 = sphere.so3_mm %x, %y : tensor<10x1x3x2xf32>, tensor<10x2x1x2xf32> -> tensor<10x1x1x2xf32>
  return
}

// -----

func.func @point_of_two_angles(%x: tensor<1xf32>) {
  // expected-error @below {{expects each point to be 3 finite angles}}
  %0 = sphere.so3_rft %x bandwidth 2 points [[0.5, 1]] : tensor<1xf32> -> tensor<10x2xf32>
  return
}

// -----

func.func @weights_and_points(%x: tensor<2xf32>) {
  // expected-error @below {{expects a last axis of 1, with one weight for each point}}
  %0 = sphere.s2_rft %x bandwidth 2 points [[0.5, 1]] : tensor<2xf32> -> tensor<4x2xf32>
  return
}

// -----

func.func @rotation_angles(%x: tensor<2x2x2xf32>) {
  // expected-error @below {{expects the three finite angles}}
  %0 = sphere.so3_rotation %x by [0.5, 1.0] : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  return
}

// -----

func.func @integrate_off_group(%x: tensor<4x4xf32>) {
  // expected-error @below {{expects a signal that ends in 3 equal, even extents}}
  %0 = sphere.so3_integrate %x : tensor<4x4xf32> -> tensor<f32>
  return
}
