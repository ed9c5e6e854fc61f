// A filter within one ring.
#degree = #sphere.grid<equiangular, 180 x 360>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @disco_small(
    %x: tensor<1x64x180x360xf32> {sphere.name = "x", sphere.sharding = #field},
    %w: tensor<64x64x9xf32> {sphere.name = "w"})
    -> (tensor<1x64x180x360xf32> {sphere.name = "y", sphere.sharding = #field}) {
  %y = sphere.disco_conv %x, %w from #degree to #degree basis <harmonic, 3 x 3> norm mean
      cutoff 0.017
      : tensor<1x64x180x360xf32>, tensor<64x64x9xf32> -> tensor<1x64x180x360xf32>
  return %y : tensor<1x64x180x360xf32>
}
