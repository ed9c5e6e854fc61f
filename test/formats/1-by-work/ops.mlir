module attributes {sphere.version = 1 : i64} {
  sphere.mesh @mesh <polar = 3>
  func.func @synthesis(%arg0: tensor<9x9xcomplex<f32>> {sphere.name = "c", sphere.sharding = #sphere.sharding<@mesh, [{}, {polar by work}]>}) -> (tensor<9x18xf32> {sphere.name = "y"}) {
    %0 = sphere.isht %arg0 on <legendre_gauss, 9 x 18> : tensor<9x9xcomplex<f32>> -> tensor<9x18xf32>
    return %0 : tensor<9x18xf32>
  }
}
