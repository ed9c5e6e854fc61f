// A transposed convolution that doubles the resolution. The cutoff is 2 pi / 179.
#coarse = #sphere.grid<legendre_gauss, 180 x 360>
#gauss = #sphere.grid<legendre_gauss, 360 x 720>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @disco_up(
    %x: tensor<1x32x180x360xf32> {sphere.name = "x", sphere.sharding = #field},
    %w: tensor<32x32x9xf32> {sphere.name = "w"})
    -> (tensor<1x32x360x720xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %y = sphere.disco_conv_transpose %x, %w from #coarse to #gauss basis <harmonic, 3 x 3> norm mean
      cutoff 0.03510159389485802
      : tensor<1x32x180x360xf32>, tensor<32x32x9xf32> -> tensor<1x32x360x720xf32>
  return %y : tensor<1x32x360x720xf32>
}
