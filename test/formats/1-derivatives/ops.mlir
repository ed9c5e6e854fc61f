module attributes {sphere.version = 1 : i64} {
  func.func @main() -> (tensor<9xf64> {sphere.name = "latitudes"}, tensor<16xf64> {sphere.name = "longitudes"}, tensor<9xf64> {sphere.name = "weights"}, tensor<8xf64> {sphere.name = "degrees"}, tensor<5xf64> {sphere.name = "orders"}) {
    %0 = sphere.latitudes on <legendre_gauss, 9 x 16> : tensor<9xf64>
    %1 = sphere.longitudes on <legendre_gauss, 9 x 16> : tensor<16xf64>
    %2 = sphere.weights on <legendre_gauss, 9 x 16> : tensor<9xf64>
    %3 = sphere.degrees on <equiangular, 9 x 16> exact : tensor<8xf64>
    %4 = sphere.orders on <legendre_gauss, 9 x 16> lmax 7 mmax 5 : tensor<5xf64>
    return %0, %1, %2, %3, %4 : tensor<9xf64>, tensor<16xf64>, tensor<9xf64>, tensor<8xf64>, tensor<5xf64>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x7x6xcomplex<f64>> {sphere.name = "c"}) -> (tensor<2x7x6xcomplex<f64>> {sphere.name = "laplacian"}, tensor<2x7x6xcomplex<f64>> {sphere.name = "inverse"}, tensor<2x2x9x16xf64> {sphere.name = "slopes"}, tensor<2x9x16xf64> {sphere.name = "wind"}) {
    %0 = sphere.laplacian %arg0 radius 2.500000e+00 : tensor<2x7x6xcomplex<f64>> -> tensor<2x7x6xcomplex<f64>>
    %1 = sphere.laplacian %arg0 inverse : tensor<2x7x6xcomplex<f64>> -> tensor<2x7x6xcomplex<f64>>
    %2 = sphere.horizontal_gradient %arg0 on <equiangular, 9 x 16> radius 2.500000e+00 : tensor<2x7x6xcomplex<f64>> -> tensor<2x2x9x16xf64>
    %3 = sphere.winds %arg0 on <legendre_gauss, 9 x 16> radius 2.500000e+00 : tensor<2x7x6xcomplex<f64>> -> tensor<2x9x16xf64>
    return %0, %1, %2, %3 : tensor<2x7x6xcomplex<f64>>, tensor<2x7x6xcomplex<f64>>, tensor<2x2x9x16xf64>, tensor<2x9x16xf64>
  }
}

// -----

module attributes {sphere.version = 1 : i64} {
  func.func @main(%arg0: tensor<2x9x16xf32> {sphere.name = "wind"}) -> (tensor<2x7x6xcomplex<f32>> {sphere.name = "c"}) {
    %0 = sphere.vorticity_divergence %arg0 on <equiangular, 9 x 16> radius 2.500000e+00 lmax 7 mmax 6 exact : tensor<2x9x16xf32> -> tensor<2x7x6xcomplex<f32>>
    return %0 : tensor<2x7x6xcomplex<f32>>
  }
}
