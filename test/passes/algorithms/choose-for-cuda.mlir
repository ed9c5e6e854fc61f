// RUN: sphere-opt %s --sphere-choose-algorithms=cuda | FileCheck %s

#grid = #sphere.grid<equiangular, 360 x 720>

// CHECK-LABEL: @a_layer_that_narrows_much_stores_its_few_features
// CHECK: mix before
func.func @a_layer_that_narrows_much_stores_its_few_features(%x: tensor<256x360x720xf32>, %w: tensor<2x256x9xf32>) -> tensor<2x360x720xf32> {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <harmonic, 3 x 3> cutoff 0.03
      : tensor<256x360x720xf32>, tensor<2x256x9xf32> -> tensor<2x360x720xf32>
  return %y : tensor<2x360x720xf32>
}

// CHECK-LABEL: @a_wide_layer_mixes_slabs_after_the_stencil
// CHECK: algorithm fourier mix after
func.func @a_wide_layer_mixes_slabs_after_the_stencil(%x: tensor<677x360x720xf32>, %w: tensor<512x677x9xf32>) -> tensor<512x360x720xf32> {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <harmonic, 3 x 3> cutoff 0.03
      : tensor<677x360x720xf32>, tensor<512x677x9xf32> -> tensor<512x360x720xf32>
  return %y : tensor<512x360x720xf32>
}
