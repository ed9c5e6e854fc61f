// Analysis and synthesis of 32 fields on HEALPix with an nside of 128, with 256 degrees.
#grid = #sphere.grid<healpix, 128>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar, azimuth}]>
func.func @sht_healpix(
    %x: tensor<1x32x196608xf32> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x32x196608xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %c = sphere.sht %x on #grid : tensor<1x32x196608xf32> -> tensor<1x32x256x256xcomplex<f32>>
  %y = sphere.isht %c on #grid : tensor<1x32x256x256xcomplex<f32>> -> tensor<1x32x196608xf32>
  return %y : tensor<1x32x196608xf32>
}
