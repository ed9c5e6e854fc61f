// Analysis and synthesis of 32 fields on ECMWF's grid O320, with 320 degrees.
#grid = #sphere.grid<octahedral, 320>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar, azimuth}]>
func.func @sht_octahedral(
    %x: tensor<1x32x421120xf32> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x32x421120xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %c = sphere.sht %x on #grid : tensor<1x32x421120xf32> -> tensor<1x32x320x320xcomplex<f32>>
  %y = sphere.isht %c on #grid : tensor<1x32x320x320xcomplex<f32>> -> tensor<1x32x421120xf32>
  return %y : tensor<1x32x421120xf32>
}
