// Analysis and synthesis of one field in f64, up to degree 2047.
#gauss = #sphere.grid<legendre_gauss, 2048 x 4096>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @sht_large(
    %x: tensor<1x1x2048x4096xf64> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x1x2048x4096xf64> {sphere.name = "y", sphere.sharding = #field}) {
  %c = sphere.sht %x on #gauss : tensor<1x1x2048x4096xf64> -> tensor<1x1x2048x2048xcomplex<f64>>
  %y = sphere.isht %c on #gauss : tensor<1x1x2048x2048xcomplex<f64>> -> tensor<1x1x2048x4096xf64>
  return %y : tensor<1x1x2048x4096xf64>
}
