// FourCastNet 3's encoder: 5 variables on 13 levels. The cutoff is pi / 360.
#era5 = #sphere.grid<equiangular, 721 x 1440>
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @encoder(
    %x: tensor<13x5x721x1440xf32> {sphere.name = "x", sphere.sharding = #field},
    %w: tensor<45x1x9xf32> {sphere.name = "w"})
    -> (tensor<13x45x360x720xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %y = sphere.disco_conv %x, %w from #era5 to #gauss basis <harmonic, 3 x 3> norm mean
      cutoff 0.008726646259971648 groups 5
      : tensor<13x5x721x1440xf32>, tensor<45x1x9xf32> -> tensor<13x45x360x720xf32>
  return %y : tensor<13x45x360x720xf32>
}
