// Analysis and synthesis of one field in f64, up to degree 179.
#gauss = #sphere.grid<legendre_gauss, 180 x 360>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @sht_small(
    %x: tensor<1x1x180x360xf64> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x1x180x360xf64> {sphere.name = "y", sphere.sharding = #field}) {
  %c = sphere.sht %x on #gauss : tensor<1x1x180x360xf64> -> tensor<1x1x180x180xcomplex<f64>>
  %y = sphere.isht %c on #gauss : tensor<1x1x180x180xcomplex<f64>> -> tensor<1x1x180x360xf64>
  return %y : tensor<1x1x180x360xf64>
}
