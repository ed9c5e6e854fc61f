// A filter 25 rings across. The cutoff is 12 pi / 359.
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @disco_wide(
    %x: tensor<1x16x360x720xf32> {sphere.name = "x", sphere.sharding = #field},
    %w: tensor<16x16x9xf32> {sphere.name = "w"})
    -> (tensor<1x16x360x720xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %y = sphere.disco_conv %x, %w from #gauss to #gauss basis <harmonic, 3 x 3> norm mean
      cutoff 0.10501145360188724
      : tensor<1x16x360x720xf32>, tensor<16x16x9xf32> -> tensor<1x16x360x720xf32>
  return %y : tensor<1x16x360x720xf32>
}
