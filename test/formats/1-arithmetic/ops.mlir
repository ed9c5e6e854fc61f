module attributes {sphere.version = 1 : i64} {
  func.func @shift(%arg0: tensor<9x16xf32> {sphere.name = "x"}, %arg1: tensor<f32> {sphere.name = "offset"}) -> (tensor<9x16xf32> {sphere.name = "y"}) {
    %0 = sphere.add %arg0, %arg1 : tensor<9x16xf32>, tensor<f32>
    return %0 : tensor<9x16xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @rest(%arg0: tensor<9x16xf32> {sphere.name = "x"}) -> (tensor<9x16xf32> {sphere.name = "y"}) {
    %0 = sphere.sub 1.000000e+00, %arg0 : tensor<9x16xf32>
    return %0 : tensor<9x16xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @times_i(%arg0: tensor<9x9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9x9xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.mul (0.000000e+00, 1.000000e+00), %arg0 : tensor<9x9xcomplex<f32>>
    return %0 : tensor<9x9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @ratio(%arg0: tensor<9xcomplex<f32>> {sphere.name = "a"}, %arg1: tensor<9xcomplex<f32>> {sphere.name = "b"}) -> (tensor<9xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.div %arg0, %arg1 : tensor<9xcomplex<f32>>
    return %0 : tensor<9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @euler(%arg0: tensor<f64> {sphere.name = "dt"}, %arg1: tensor<3x9x9xcomplex<f64>> {sphere.name = "tendency"}, %arg2: tensor<3x9x9xcomplex<f64>> {sphere.name = "now"}) -> (tensor<3x9x9xcomplex<f64>> {sphere.name = "next"}) {
    %0 = sphere.fma %arg0, %arg1, %arg2 : tensor<f64>, tensor<3x9x9xcomplex<f64>>, tensor<3x9x9xcomplex<f64>>
    return %0 : tensor<3x9x9xcomplex<f64>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @opposite(%arg0: tensor<9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.neg %arg0 : tensor<9xcomplex<f32>>
    return %0 : tensor<9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @mirror(%arg0: tensor<9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.conj %arg0 : tensor<9xcomplex<f32>>
    return %0 : tensor<9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @phase(%arg0: tensor<9xf32> {sphere.name = "angle"}) -> (tensor<9xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.complex 0.000000e+00, %arg0 : tensor<9xf32>
    %1 = sphere.exp %0 : tensor<9xcomplex<f32>>
    return %1 : tensor<9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @amplitude(%arg0: tensor<9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9xf32> {sphere.name = "y"}) {
    %0 = sphere.abs %arg0 : tensor<9xcomplex<f32>>
    return %0 : tensor<9xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @cosines(%arg0: tensor<9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9xf32> {sphere.name = "y"}) {
    %0 = sphere.real %arg0 : tensor<9xcomplex<f32>>
    return %0 : tensor<9xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @sines(%arg0: tensor<9xcomplex<f32>> {sphere.name = "c"}) -> (tensor<9xf32> {sphere.name = "y"}) {
    %0 = sphere.imag %arg0 : tensor<9xcomplex<f32>>
    return %0 : tensor<9xf32>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @promote(%arg0: tensor<9xf32> {sphere.name = "x"}) -> (tensor<9xcomplex<f32>> {sphere.name = "y"}) {
    %0 = sphere.complex %arg0, 0.000000e+00 : tensor<9xf32>
    return %0 : tensor<9xcomplex<f32>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  sphere.mesh @mesh <polar = 2>
  func.func @linear(%arg0: tensor<2x5x8xcomplex<f64>> {sphere.name = "c"}, %arg1: tensor<3x3xcomplex<f64>> {sphere.name = "w"}, %arg2: tensor<3xf64> {sphere.name = "s"}) -> (tensor<3xcomplex<f64>> {sphere.name = "y"}) {
    %0 = sphere.reshard %arg0 to <@mesh, [{}, {polar}, {}]> : tensor<2x5x8xcomplex<f64>>
    %1 = sphere.slice %0 axis 0 from 1 to 2 : tensor<2x5x8xcomplex<f64>> -> tensor<1x5x8xcomplex<f64>>
    %2 = sphere.concat %1, %0 axis 0 : tensor<1x5x8xcomplex<f64>>, tensor<2x5x8xcomplex<f64>> -> tensor<3x5x8xcomplex<f64>>
    %3 = sphere.integrate %2 on <equiangular, 5 x 8> : tensor<3x5x8xcomplex<f64>> -> tensor<3xcomplex<f64>>
    %cst = arith.constant dense<[(1.000000e+00,2.000000e+00), (0.000000e+00,-1.000000e+00), (5.000000e-01,0.000000e+00)]> : tensor<3xcomplex<f64>>
    %4 = sphere.linear %3, %arg1, %cst : tensor<3xcomplex<f64>>, tensor<3x3xcomplex<f64>>, tensor<3xcomplex<f64>> -> tensor<3xcomplex<f64>>
    %5 = sphere.einsum "i,i->i" %4, %arg2 : tensor<3xcomplex<f64>>, tensor<3xf64> -> tensor<3xcomplex<f64>>
    return %5 : tensor<3xcomplex<f64>>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @blob(%arg0: tensor<2xf32> {sphere.name = "x"}) -> (tensor<2xf32> {sphere.name = "y"}) {
    %cst = arith.constant dense_resource<bias> : tensor<2xf32>
    %0 = arith.addf %arg0, %cst : tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
{-# dialect_resources: { builtin: { bias: "0x040000000000803F00000040" } } #-}
