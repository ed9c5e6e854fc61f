// Analysis and synthesis of 64 channels, up to degree 359.
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @sht_roundtrip(
    %x: tensor<1x64x360x720xf32> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x64x360x720xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %c = sphere.sht %x on #gauss : tensor<1x64x360x720xf32> -> tensor<1x64x360x360xcomplex<f32>>
  %y = sphere.isht %c on #gauss : tensor<1x64x360x360xcomplex<f32>> -> tensor<1x64x360x720xf32>
  return %y : tensor<1x64x360x720xf32>
}
