module attributes {sphere.version = 1 : i64} {
  sphere.mesh @mesh <polar = 1, azimuth = 1>
  func.func @forecast(%arg0: tensor<2x2x7x9xf64> {sphere.name = "x", sphere.sharding = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>}, %arg1: tensor<2x2x7x9xf64> {sphere.name = "target", sphere.sharding = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>}, %arg2: tensor<2x2x4xf64> {sphere.name = "w"}, %arg3: tensor<2xf64> {sphere.name = "b"}, %arg4: tensor<7x9xcomplex<f64>> {sphere.name = "map", sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>}) -> tensor<f64> {
    %0 = sphere.disco_conv %arg0, %arg2, %arg3 from <equiangular, 7 x 9> to <equiangular, 7 x 9> basis <harmonic, 2 x 2> cutoff 8.000000e-01 : tensor<2x2x7x9xf64>, tensor<2x2x4xf64>, tensor<2xf64> -> tensor<2x2x7x9xf64>
    %1 = math.tanh %0 : tensor<2x2x7x9xf64>
    %2 = sphere.as_real %arg4 : tensor<7x9xcomplex<f64>> -> tensor<7x9x2xf64>
    %3 = sphere.broadcast %2 axes [2, 3, 1] : tensor<7x9x2xf64> -> tensor<2x2x7x9xf64>
    %4 = arith.mulf %1, %3 : tensor<2x2x7x9xf64>
    %5 = sphere.squared_error %4, %arg1 on <equiangular, 7 x 9> : tensor<2x2x7x9xf64>, tensor<2x2x7x9xf64> -> tensor<f64>
    return %5 : tensor<f64>
  }
}
