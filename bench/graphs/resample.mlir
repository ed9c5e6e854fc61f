// From the latent grid to ERA5's.
#era5 = #sphere.grid<equiangular, 721 x 1440>
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @resample(
    %x: tensor<1x64x360x720xf32> {sphere.name = "x", sphere.sharding = #field})
    -> (tensor<1x64x721x1440xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %y = sphere.resample %x from #gauss to #era5
      : tensor<1x64x360x720xf32> -> tensor<1x64x721x1440xf32>
  return %y : tensor<1x64x721x1440xf32>
}
