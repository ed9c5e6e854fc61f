// RUN: sphere-opt %s --sphere-choose-algorithms --sphere-decompose --sphere-simplify --sphere-fuse \
// RUN:   | FileCheck %s --implicit-check-not=sphere.kernel
#grid = #sphere.grid<equiangular, 9 x 16>
!x = tensor<2x3x9x16xf32>
!w = tensor<3x3x4xf32>

// CHECK-LABEL: @stencil_mix_bias_and_activation
// CHECK: sphere.kernel(%arg0, %arg1, %arg2) tiled [0, 2] streamed 2
// CHECK: sphere.fft
// CHECK: sphere.banded
// CHECK: sphere.contract
// CHECK: sphere.fft adjoint
// CHECK: arith.addf
// CHECK: math.tanh
func.func @stencil_mix_bias_and_activation(%x: !x, %w: !w, %b: tensor<3xf32>) -> !x {
  %0 = sphere.disco_conv %x, %w, %b from #grid to #grid basis <morlet, 2> algorithm fourier mix after : !x, !w, tensor<3xf32> -> !x
  %1 = math.tanh %0 : !x
  return %1 : !x
}

// CHECK-LABEL: @a_resample_feeds_the_stencil_across_groups
// CHECK: sphere.kernel({{.*}} streamed 3
// CHECK: sphere.gather
// CHECK: sphere.reshape
// CHECK: sphere.banded
func.func @a_resample_feeds_the_stencil_across_groups(%x: tensor<2x3x5x8xf32>, %w: tensor<3x1x4xf32>) -> !x {
  %0 = sphere.resample %x from <equiangular, 5 x 8> to #grid : tensor<2x3x5x8xf32> -> !x
  %1 = sphere.disco_conv %0, %w from #grid to #grid basis <morlet, 2> groups 3 algorithm direct : !x, tensor<3x1x4xf32> -> !x
  return %1 : !x
}

// CHECK-LABEL: @features_stay_inside_when_rings_are_summed
// CHECK: sphere.kernel({{.*}} -> tensor<2x3x9x16xf32> {
// CHECK: sphere.banded
// CHECK: sphere.contract
// CHECK: sphere.kernel(
// CHECK: sphere.map_reduce
func.func @features_stay_inside_when_rings_are_summed(%x: !x, %w: !w) -> tensor<2x3xf32> {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 2> algorithm direct mix after : !x, !w -> !x
  %1 = sphere.integrate %0 on #grid : !x -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @weights_and_each_stencil_get_a_kernel
// CHECK: sphere.kernel(%arg1)
// CHECK: math.exp
// CHECK: sphere.kernel({{.*}} streamed 2 : ({{.*}}) -> tensor<2x3x9x2x9xf32>
// CHECK: sphere.kernel({{.*}} streamed 2 : ({{.*}}) -> tensor<2x3x9x16xf32>
func.func @weights_and_each_stencil_get_a_kernel(%x: !x, %w: !w) -> !x {
  %e = math.exp %w : !w
  %0 = sphere.disco_conv %x, %e from #grid to #grid basis <morlet, 2> algorithm fourier : !x, !w -> !x
  %1 = sphere.disco_conv %0, %w from #grid to #grid basis <morlet, 2> algorithm fourier : !x, !w -> !x
  return %1 : !x
}

// CHECK-LABEL: @a_returned_argument_is_copied
// CHECK: sphere.kernel(%arg0)
func.func @a_returned_argument_is_copied(%x: !x) -> !x {
  return %x : !x
}

// CHECK-LABEL: @shared_features_are_made_twice
// CHECK-COUNT-2: sphere.kernel({{.*}} streamed 2 : ({{.*}}) -> tensor<2x3x9x16xf32>
func.func @shared_features_are_made_twice(%x: !x, %v: !w, %w: !w) -> (!x, !x) {
  %0 = sphere.disco_conv %x, %v from #grid to #grid basis <morlet, 2> algorithm fourier mix after : !x, !w -> !x
  %1 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 2> algorithm fourier mix after : !x, !w -> !x
  return %0, %1 : !x, !x
}

// CHECK-LABEL: @a_shared_mix_is_made_twice
// CHECK-COUNT-2: sphere.kernel({{.*}} streamed 2 : ({{.*}}) -> tensor<2x3x9x16xf32>
func.func @a_shared_mix_is_made_twice(%x: !x, %w: !w) -> (!x, !x) {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 2> algorithm direct mix before : !x, !w -> !x
  %1 = sphere.disco_conv %x, %w from #grid to #grid basis <harmonic, 2> algorithm direct mix before : !x, !w -> !x
  return %0, %1 : !x, !x
}
