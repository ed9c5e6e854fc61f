module attributes {sphere.version = 1 : i64} {
  func.func @damp(%arg0: tensor<9x9xcomplex<f32>>, %arg1: tensor<9xf32>) -> tensor<9x9xcomplex<f32>> {
    %0 = sphere.as_real %arg0 : tensor<9x9xcomplex<f32>> -> tensor<9x9x2xf32>
    %1 = sphere.einsum "lmp,l->lmp" %0, %arg1 : tensor<9x9x2xf32>, tensor<9xf32> -> tensor<9x9x2xf32>
    %2 = sphere.as_complex %1 : tensor<9x9x2xf32> -> tensor<9x9xcomplex<f32>>
    return %2 : tensor<9x9xcomplex<f32>>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @per_channel(%arg0: tensor<4xf32>) -> tensor<2x4x9x16xf32> {
    %0 = sphere.broadcast %arg0 axes [1] : tensor<4xf32> -> tensor<2x4x9x16xf32>
    return %0 : tensor<2x4x9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @join(%arg0: tensor<2x16xf32>, %arg1: tensor<3x16xf32>) -> tensor<5x16xf32> {
    %0 = sphere.concat %arg0, %arg1 axis 0 : tensor<2x16xf32>, tensor<3x16xf32> -> tensor<5x16xf32>
    return %0 : tensor<5x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @halve(%arg0: tensor<2x4x11x18xf32>, %arg1: tensor<6x2x3x3xf32>) -> tensor<2x6x5x7xf32> {
    %0 = sphere.conv %arg0, %arg1 stride [2, 2] dilation [1, 2] groups 2 : tensor<2x4x11x18xf32>, tensor<6x2x3x3xf32> -> tensor<2x6x5x7xf32>
    return %0 : tensor<2x6x5x7xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @classify(%arg0: tensor<8x10xf32>, %arg1: tensor<8xf32>) -> tensor<f32> {
    %0 = sphere.cross_entropy %arg0, %arg1 : tensor<8x10xf32>, tensor<8xf32> -> tensor<f32>
    return %0 : tensor<f32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @encode(%arg0: tensor<2x4x17x32xf32>, %arg1: tensor<6x2x9xf32>, %arg2: tensor<6xf32>) -> tensor<2x6x8x16xf32> {
    %0 = sphere.disco_conv %arg0, %arg1, %arg2 from <equiangular, 17 x 32> to <legendre_gauss, 8 x 16> basis <morlet, 3 x 3> norm mean cutoff 5.000000e-01 groups 2 : tensor<2x4x17x32xf32>, tensor<6x2x9xf32>, tensor<6xf32> -> tensor<2x6x8x16xf32>
    return %0 : tensor<2x6x8x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @decode(%arg0: tensor<4x8x16xf32>, %arg1: tensor<2x4x2xf32>) -> tensor<2x17x32xf32> {
    %0 = sphere.disco_conv_transpose %arg0, %arg1 from <legendre_gauss, 8 x 16> to <equiangular, 17 x 32> basis <piecewise_linear, 3 x 1> : tensor<4x8x16xf32>, tensor<2x4x2xf32> -> tensor<2x17x32xf32>
    return %0 : tensor<2x17x32xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @scale(%arg0: tensor<4x9x16xf32>, %arg1: tensor<4xf32>) -> tensor<4x9x16xf32> {
    %0 = sphere.einsum "c...,c->c..." %arg0, %arg1 : tensor<4x9x16xf32>, tensor<4xf32> -> tensor<4x9x16xf32>
    return %0 : tensor<4x9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @average(%arg0: tensor<3x9x16xf32>) -> tensor<3xf32> {
    %0 = sphere.integrate %arg0 on <equiangular, 9 x 16> mean : tensor<3x9x16xf32> -> tensor<3xf32>
    return %0 : tensor<3xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @of_features(%arg0: tensor<8x2x9x16xf32>) -> tensor<1x190xf32> {
    %0 = sphere.kfac_disco_factor %arg0 from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 3 x 3> cutoff 8.000000e-01 bias : tensor<8x2x9x16xf32> -> tensor<1x190xf32>
    return %0 : tensor<1x190xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @of_patches(%arg0: tensor<8x4x11x18xf32>) -> tensor<2x190xf32> {
    %0 = sphere.kfac_factor %arg0 kernel [3, 3] stride [2, 2] groups 2 bias : tensor<8x4x11x18xf32> -> tensor<2x190xf32>
    return %0 : tensor<2x190xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @invert(%arg0: tensor<2x190xf32>, %arg1: tensor<2xf32>) -> tensor<2x190xf32> {
    %0 = sphere.kfac_inverse %arg0, %arg1 : tensor<2x190xf32>, tensor<2xf32> -> tensor<2x190xf32>
    return %0 : tensor<2x190xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @precondition(%arg0: tensor<2x6xf32>, %arg1: tensor<2x3x19xf32>, %arg2: tensor<2x190xf32>) -> tensor<2x3x19xf32> {
    %0 = sphere.kfac_unpack %arg0 : tensor<2x6xf32> -> tensor<2x3x3xf32>
    %1 = sphere.kfac_unpack %arg2 : tensor<2x190xf32> -> tensor<2x19x19xf32>
    %2 = sphere.einsum "gop,gpq,gqi->goi" %0, %arg1, %1 : tensor<2x3x3xf32>, tensor<2x3x19xf32>, tensor<2x19x19xf32> -> tensor<2x3x19xf32>
    return %2 : tensor<2x3x19xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @mix(%arg0: tensor<2x4x9x16xf32>, %arg1: tensor<6x4xf32>) -> tensor<2x6x9x16xf32> {
    %0 = sphere.linear %arg0, %arg1 axis 1 : tensor<2x4x9x16xf32>, tensor<6x4xf32> -> tensor<2x6x9x16xf32>
    return %0 : tensor<2x6x9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  sphere.mesh @mesh <polar = 1, azimuth = 1>
  func.func @square(%arg0: tensor<9x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{polar}, {azimuth}]>}) -> tensor<9x16xf32> {
    %0 = arith.mulf %arg0, %arg0 : tensor<9x16xf32>
    return %0 : tensor<9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @wrap(%arg0: tensor<3x9x16xf32>) -> tensor<3x11x20xf32> {
    %0 = sphere.pad %arg0 [2, 2, 1, 1] mode  geodesic pole_rows [true, true] vector_channels [1, 2] : tensor<3x9x16xf32> -> tensor<3x11x20xf32>
    return %0 : tensor<3x11x20xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @peak(%arg0: tensor<3x9x16xf32>) -> tensor<3xf32> {
    %0 = sphere.reduce  max %arg0 axes [1, 2] : tensor<3x9x16xf32> -> tensor<3xf32>
    return %0 : tensor<3xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @refine(%arg0: tensor<3x8x16xf32>) -> tensor<3x17x32xf32> {
    %0 = sphere.resample %arg0 from <legendre_gauss, 8 x 16> to <equiangular, 17 x 32> : tensor<3x8x16xf32> -> tensor<3x17x32xf32>
    return %0 : tensor<3x17x32xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @split(%arg0: tensor<6x16xf32>) -> tensor<2x3x16xf32> {
    %0 = sphere.reshape %arg0 : tensor<6x16xf32> -> tensor<2x3x16xf32>
    return %0 : tensor<2x3x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  sphere.mesh @mesh <polar = 1>
  func.func @by_channel(%arg0: tensor<4x9x16xf32>) -> tensor<4x9x16xf32> {
    %0 = sphere.reshard %arg0 to <@mesh, [{polar}, {}, {}]> : tensor<4x9x16xf32>
    return %0 : tensor<4x9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @low_pass(%arg0: tensor<3x16x16xf32>) -> tensor<3x16x16xf32> {
    %0 = sphere.s2_fft %arg0 real bandwidth 4 : tensor<3x16x16xf32> -> tensor<16x3x2xf32>
    %1 = sphere.s2_ifft %0 real bandwidth 8 : tensor<16x3x2xf32> -> tensor<3x16x16xf32>
    return %1 : tensor<3x16x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @correlate(%arg0: tensor<5x2x16x16xf32>, %arg1: tensor<2x3x2xf32>) -> tensor<5x3x8x8x8xf32> {
    %0 = sphere.s2_fft %arg0 real bandwidth 4 : tensor<5x2x16x16xf32> -> tensor<16x5x2x2xf32>
    %1 = sphere.s2_rft %arg1 bandwidth 4 points [[1.000000e-01, 0.000000e+00], [1.000000e-01, 3.140000e+00]] : tensor<2x3x2xf32> -> tensor<16x2x3x2xf32>
    %2 = sphere.s2_mm %0, %1 : tensor<16x5x2x2xf32>, tensor<16x2x3x2xf32> -> tensor<84x5x3x2xf32>
    %3 = sphere.so3_ifft %2 real : tensor<84x5x3x2xf32> -> tensor<5x3x8x8x8xf32>
    return %3 : tensor<5x3x8x8x8xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @low_pass(%arg0: tensor<3x17x32xf32>) -> tensor<3x17x32xf32> {
    %0 = sphere.sht %arg0 on <equiangular, 17 x 32> lmax 12 exact : tensor<3x17x32xf32> -> tensor<3x12x12xcomplex<f32>>
    %1 = sphere.isht %0 on <equiangular, 17 x 32> : tensor<3x12x12xcomplex<f32>> -> tensor<3x17x32xf32>
    return %1 : tensor<3x17x32xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @odd(%arg0: tensor<6x9x16xf32>) -> tensor<3x9x16xf32> {
    %0 = sphere.slice %arg0 axis 0 from 1 to 6 step 2 : tensor<6x9x16xf32> -> tensor<3x9x16xf32>
    return %0 : tensor<3x9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @invariant(%arg0: tensor<2x8x8x8xf32>) -> tensor<2xf32> {
    %0 = sphere.so3_rotation %arg0 by [7.000000e-01, 2.100000e+00, -1.300000e+00] : tensor<2x8x8x8xf32> -> tensor<2x8x8x8xf32>
    %1 = sphere.so3_integrate %0 : tensor<2x8x8x8xf32> -> tensor<2xf32>
    return %1 : tensor<2xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @mix(%arg0: tensor<4x12x24xf32>, %arg1: tensor<1x4x6x12xcomplex<f32>>) -> tensor<6x12x24xf32> {
    %0 = sphere.spectral_conv %arg0, %arg1 from <legendre_gauss, 12 x 24> to <legendre_gauss, 12 x 24> : tensor<4x12x24xf32>, tensor<1x4x6x12xcomplex<f32>> -> tensor<6x12x24xf32>
    return %0 : tensor<6x12x24xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @error(%arg0: tensor<2x3x9x16xf32>, %arg1: tensor<2x3x9x16xf32>) -> tensor<f32> {
    %0 = sphere.squared_error %arg0, %arg1 on <equiangular, 9 x 16> : tensor<2x3x9x16xf32>, tensor<2x3x9x16xf32> -> tensor<f32>
    return %0 : tensor<f32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @layer(%arg0: tensor<8x90x180xf32>, %arg1: tensor<8x8x9xf32>, %arg2: tensor<8xf32>) -> tensor<8x90x180xf32> {
    %0 = sphere.disco_conv %arg0, %arg1, %arg2 from <legendre_gauss, 90 x 180> to <legendre_gauss, 90 x 180> basis <harmonic, 3 x 3> norm mean cutoff 1.400000e-01 : tensor<8x90x180xf32>, tensor<8x8x9xf32>, tensor<8xf32> -> tensor<8x90x180xf32>
    %cst = arith.constant dense<0.000000e+00> : tensor<8x90x180xf32>
    %1 = arith.maximumf %0, %cst : tensor<8x90x180xf32>
    return %1 : tensor<8x90x180xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @twice(%arg0: tensor<4xf32> {sphere.name = "x"}) -> (tensor<4xf32> {sphere.name = "y"}) {
    %0 = arith.addf %arg0, %arg0 : tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  sphere.mesh @mesh <polar = 2, azimuth = 2>
  func.func @layer(%arg0: tensor<8x90x180xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}, {azimuth}]>}, %arg1: tensor<8x8x9xf32>) -> (tensor<8x90x180xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}, {azimuth}]>}) {
    %0 = sphere.disco_conv %arg0, %arg1 from <legendre_gauss, 90 x 180> to <legendre_gauss, 90 x 180> basis <harmonic, 3 x 3> cutoff 1.400000e-01 : tensor<8x90x180xf32>, tensor<8x8x9xf32> -> tensor<8x90x180xf32>
    return %0 : tensor<8x90x180xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @descend(%arg0: tensor<9x16xf32>) -> tensor<9x16xf32> {
    %0 = math.cos %arg0 : tensor<9x16xf32>
    %1 = sphere.integrate %0 on <equiangular, 9 x 16> : tensor<9x16xf32> -> tensor<f32>
    %2 = sphere.gradient %1 by %arg0 : tensor<f32>, tensor<9x16xf32> -> tensor<9x16xf32>
    %3 = arith.subf %arg0, %2 : tensor<9x16xf32>
    return %3 : tensor<9x16xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @count(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32> {sphere.updates = 1 : i64}) {
    %0 = arith.addf %arg1, %arg0 : tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}
// -----
module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<1x2x4x4x4xf32>, %arg1: tensor<2x3x2xf32>) -> tensor<3x4xf32> {
    %0 = sphere.so3_fft %arg0 real bandwidth 2 : tensor<1x2x4x4x4xf32> -> tensor<10x1x2x2xf32>
    %1 = sphere.so3_rft %arg1 bandwidth 2 points [[2.500000e-01, 0.000000e+00, 0.000000e+00], [2.500000e-01, 1.000000e+00, -1.000000e+00]] : tensor<2x3x2xf32> -> tensor<10x2x3x2xf32>
    %2 = sphere.so3_mm %0, %1 : tensor<10x1x2x2xf32>, tensor<10x2x3x2xf32> -> tensor<10x1x3x2xf32>
    %3 = sphere.so3_ifft %2 real bandwidth 2 : tensor<10x1x3x2xf32> -> tensor<1x3x4x4x4xf32>
    %4 = sphere.einsum "bcijk->ck" %3 : tensor<1x3x4x4x4xf32> -> tensor<3x4xf32>
    return %4 : tensor<3x4xf32>
  }
}
