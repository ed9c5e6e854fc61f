// The local convolution with one group a channel. The cutoff is 4 pi / 359.
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @disco_depthwise(
    %x: tensor<1x64x360x720xf32> {sphere.name = "x", sphere.sharding = #field},
    %w: tensor<64x1x9xf32> {sphere.name = "w"})
    -> (tensor<1x64x360x720xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %y = sphere.disco_conv %x, %w from #gauss to #gauss basis <harmonic, 3 x 3> norm mean
      cutoff 0.03500381786729574 groups 64
      : tensor<1x64x360x720xf32>, tensor<64x1x9xf32> -> tensor<1x64x360x720xf32>
  return %y : tensor<1x64x360x720xf32>
}
