// FourCastNet 3's decoder on 2 levels. The cutoff is pi / 360.
#era5 = #sphere.grid<equiangular, 721 x 1440>
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @decoder(
    %x: tensor<2x45x360x720xf32> {sphere.name = "x", sphere.sharding = #field},
    %w: tensor<5x9x9xf32> {sphere.name = "w"})
    -> (tensor<2x5x721x1440xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %fine = sphere.resample %x from #gauss to #era5
      : tensor<2x45x360x720xf32> -> tensor<2x45x721x1440xf32>
  %y = sphere.disco_conv %fine, %w from #era5 to #era5 basis <harmonic, 3 x 3> norm mean
      cutoff 0.008726646259971648 groups 5
      : tensor<2x45x721x1440xf32>, tensor<5x9x9xf32> -> tensor<2x5x721x1440xf32>
  return %y : tensor<2x5x721x1440xf32>
}
