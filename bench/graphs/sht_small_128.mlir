// Analysis and synthesis of one field in f64, up to degree 127.
#gauss = #sphere.grid<legendre_gauss, 128 x 256>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @sht_small_128(
    %x: tensor<1x1x128x256xf64> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x1x128x256xf64> {sphere.name = "y", sphere.sharding = #field}) {
  %c = sphere.sht %x on #gauss : tensor<1x1x128x256xf64> -> tensor<1x1x128x128xcomplex<f64>>
  %y = sphere.isht %c on #gauss : tensor<1x1x128x128xcomplex<f64>> -> tensor<1x1x128x256xf64>
  return %y : tensor<1x1x128x256xf64>
}
