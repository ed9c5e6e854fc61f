module attributes {sphere.version = 1 : i64} {
  func.func @pick(%arg0: tensor<6x9x16xf32> {sphere.name = "x"}) -> (tensor<4x9x16xf32> {sphere.name = "y"}) {
    %0 = sphere.take %arg0 axis 0 at [5, 0, -1, 5] fill 0.000000e+00 : tensor<6x9x16xf32> -> tensor<4x9x16xf32>
    return %0 : tensor<4x9x16xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @zonal(%arg0: tensor<9x16xf32> {sphere.name = "x"}) -> (tensor<9x9xcomplex<f32>> {sphere.name = "c"}) {
    %0 = sphere.rfft %arg0 : tensor<9x16xf32> -> tensor<9x9xcomplex<f32>>
    return %0 : tensor<9x9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @rings(%arg0: tensor<9x9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9x17xf32> {sphere.name = "x"}) {
    %0 = sphere.irfft %arg0 points 17 : tensor<9x9xcomplex<f32>> -> tensor<9x17xf32>
    return %0 : tensor<9x17xf32>
  }
}
