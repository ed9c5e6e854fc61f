module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x108xf32> {sphere.name = "x"}) -> (tensor<2x6x6xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.sht %arg0 on <healpix, 3> iterations 2 : tensor<2x108xf32> -> tensor<2x6x6xcomplex<f32>>
    return %0 : tensor<2x6x6xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x48xf32> {sphere.name = "x"}) -> (tensor<2x62xf32> {sphere.name = "y"}) {
    %0 = sphere.sht %arg0 on <healpix_nested, 2> vector : tensor<2x48xf32> -> tensor<2x4x4xcomplex<f32>>
    %1 = sphere.isht %0 on <reduced_gauss, [8, 11, 12, 12, 11, 8]> vector : tensor<2x4x4xcomplex<f32>> -> tensor<2x62xf32>
    return %1 : tensor<2x62xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x144xf32> {sphere.name = "x"}, %arg1: tensor<1x2x3x3xcomplex<f32>> {sphere.name = "w"}) -> (tensor<3x48xf32> {sphere.name = "y"}) {
    %0 = sphere.spectral_conv %arg0, %arg1 from <octahedral, 3> to <healpix_nested, 2> : tensor<2x144xf32>, tensor<1x2x3x3xcomplex<f32>> -> tensor<3x48xf32>
    return %0 : tensor<3x48xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<5x62xf32> {sphere.name = "x"}) -> (tensor<5xf32> {sphere.name = "y"}) {
    %0 = sphere.integrate %arg0 on <reduced_gauss, [8, 11, 12, 12, 11, 8]> : tensor<5x62xf32> -> tensor<5xf32>
    return %0 : tensor<5xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x144xf32> {sphere.name = "x"}) -> (tensor<2x6x12xf32> {sphere.name = "y"}) {
    %0 = sphere.resample %arg0 from <octahedral, 3> to <cell_centred, 6 x 12, first_longitude 15> mode  bilinear : tensor<2x144xf32> -> tensor<2x6x12xf32>
    return %0 : tensor<2x6x12xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x6x12xf32> {sphere.name = "x"}) -> (tensor<2x3x3xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.sht %arg0 on <cell_centred, 6 x 12, first_longitude 15> : tensor<2x6x12xf32> -> tensor<2x3x3xcomplex<f32>>
    return %0 : tensor<2x3x3xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x6x12xf32> {sphere.name = "x"}) -> (tensor<2x5x8xf32> {sphere.name = "y"}) {
    %0 = sphere.resample %arg0 from <cell_centred, 6 x 12, first_longitude 15> to <equiangular, 5 x 8, first_longitude -180> mode  bilinear : tensor<2x6x12xf32> -> tensor<2x5x8xf32>
    return %0 : tensor<2x5x8xf32>
  }
}
