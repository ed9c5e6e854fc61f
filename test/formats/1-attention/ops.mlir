module attributes {sphere.version = 1 : i64} {
  func.func @plain(%arg0: tensor<4x3x4xf64> {sphere.name = "arg0"}, %arg1: tensor<4x5x8xf64> {sphere.name = "arg1"}, %arg2: tensor<6x5x8xf64> {sphere.name = "arg2"}) -> (tensor<6x3x4xf64> {sphere.name = "output0"}) {
    %0 = sphere.attention %arg0, %arg1, %arg2 from <equiangular, 5 x 8> to <legendre_gauss, 3 x 4> : tensor<4x3x4xf64>, tensor<4x5x8xf64>, tensor<6x5x8xf64> -> tensor<6x3x4xf64>
    return %0 : tensor<6x3x4xf64>
  }
}

// -----
module attributes {sphere.version = 1 : i64} {
  func.func @masked(%arg0: tensor<4x3x4xf64> {sphere.name = "arg0"}, %arg1: tensor<4x5x8xf64> {sphere.name = "arg1"}, %arg2: tensor<6x5x8xf64> {sphere.name = "arg2"}, %arg3: tensor<2x3x4x5x8xf64> {sphere.name = "arg3"}) -> (tensor<6x3x4xf64> {sphere.name = "output0"}) {
    %0 = sphere.attention %arg0, %arg1, %arg2, %arg3 from <equiangular, 5 x 8> to <legendre_gauss, 3 x 4> heads 2 scale 7.500000e-01 : tensor<4x3x4xf64>, tensor<4x5x8xf64>, tensor<6x5x8xf64>, tensor<2x3x4x5x8xf64> -> tensor<6x3x4xf64>
    return %0 : tensor<6x3x4xf64>
  }
}

// -----
module attributes {sphere.version = 1 : i64} {
  func.func @default_cutoff(%arg0: tensor<4x5x8xf64> {sphere.name = "arg0"}, %arg1: tensor<4x3x4xf64> {sphere.name = "arg1"}, %arg2: tensor<6x3x4xf64> {sphere.name = "arg2"}) -> (tensor<6x5x8xf64> {sphere.name = "output0"}) {
    %0 = sphere.neighbourhood_attention %arg0, %arg1, %arg2 from <legendre_gauss, 3 x 4> to <equiangular, 5 x 8> : tensor<4x5x8xf64>, tensor<4x3x4xf64>, tensor<6x3x4xf64> -> tensor<6x5x8xf64>
    return %0 : tensor<6x5x8xf64>
  }
}

// -----
module attributes {sphere.version = 1 : i64} {
  func.func @clauses(%arg0: tensor<4x3x4xf64> {sphere.name = "arg0"}, %arg1: tensor<4x5x8xf64> {sphere.name = "arg1"}, %arg2: tensor<6x5x8xf64> {sphere.name = "arg2"}) -> (tensor<6x3x4xf64> {sphere.name = "output0"}) {
    %0 = sphere.neighbourhood_attention %arg0, %arg1, %arg2 from <equiangular, 5 x 8> to <legendre_gauss, 3 x 4> heads 2 scale 7.500000e-01 cutoff 8.750000e-01 : tensor<4x3x4xf64>, tensor<4x5x8xf64>, tensor<6x5x8xf64> -> tensor<6x3x4xf64>
    return %0 : tensor<6x3x4xf64>
  }
}

