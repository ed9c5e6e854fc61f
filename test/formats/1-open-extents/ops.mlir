module attributes {sphere.version = 1 : i64} {
  func.func @batch(%arg0: tensor<?x2x4x8xf64> {sphere.name = "x"}, %arg1: tensor<4x8xf64> {sphere.name = "land"}) -> (tensor<?xf64> {sphere.name = "y"}) {
    %0 = sphere.broadcast %arg1 axes [2, 3] : tensor<4x8xf64> -> tensor<?x1x4x8xf64>
    %1 = sphere.concat %arg0, %0 axis 1 : tensor<?x2x4x8xf64>, tensor<?x1x4x8xf64> -> tensor<?x3x4x8xf64>
    %2 = sphere.reshape %1 : tensor<?x3x4x8xf64> -> tensor<?x4x8xf64>
    %cst = arith.constant dense<0.000000e+00> : tensor<?x4x8xf64>
    %3 = arith.maximumf %2, %cst : tensor<?x4x8xf64>
    %4 = sphere.integrate %3 on <legendre_gauss, 4 x 8> : tensor<?x4x8xf64> -> tensor<?xf64>
    return %4 : tensor<?xf64>
  }
}
