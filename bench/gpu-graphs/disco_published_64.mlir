// A layer for which torch-harmonics publishes its time on an H100.
#grid = #sphere.grid<equiangular, 360 x 720>
func.func @disco_published(%x: tensor<1x64x360x720xf32>, %w: tensor<64x64x9xf32>)
    -> tensor<1x64x360x720xf32> {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <harmonic, 3 x 3> norm mean cutoff 0.03
      : tensor<1x64x360x720xf32>, tensor<64x64x9xf32> -> tensor<1x64x360x720xf32>
  return %y : tensor<1x64x360x720xf32>
}
