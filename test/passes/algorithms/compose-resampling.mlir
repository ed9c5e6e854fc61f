// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-choose-algorithms --sphere-decompose | FileCheck %s
#coarse = #sphere.grid<legendre_gauss, 45 x 90>
#fine = #sphere.grid<equiangular, 91 x 180>
!coarse = tensor<16x45x90xf32>
!fine = tensor<16x91x180xf32>
!result = tensor<2x91x180xf32>

// CHECK: #[[COMPOSED:.*]] = #sphere.filter<{{.*}}through = <equiangular, 91 x 180>>
// CHECK-LABEL: @a_decoder_is_one_stencil
// CHECK-NOT: sphere.gather
// CHECK: sphere.banded {{.*}}adjoint{{.*}} by #[[COMPOSED]] {{.*}}resample and disco_conv as one
func.func @a_decoder_is_one_stencil(%x: !coarse, %w: tensor<2x16x9xf32>) -> !result {
  %0 = sphere.resample %x from #coarse to #fine : !coarse -> !fine
  %y = sphere.disco_conv %0, %w from #fine to #fine basis <morlet, 3> cutoff 0.07 : !fine, tensor<2x16x9xf32> -> !result
  return %y : !result
}

// CHECK-LABEL: @a_field_that_is_needed_anyway_stays
// CHECK: sphere.gather
// CHECK-NOT: as one
// CHECK: return
func.func @a_field_that_is_needed_anyway_stays(%x: !coarse, %w: tensor<2x16x9xf32>) -> (!fine, !result) {
  %0 = sphere.resample %x from #coarse to #fine : !coarse -> !fine
  %y = sphere.disco_conv %0, %w from #fine to #fine basis <morlet, 3> cutoff 0.07 : !fine, tensor<2x16x9xf32> -> !result
  return %0, %y : !fine, !result
}

// CHECK-LABEL: @a_blend_of_angles_is_no_stencil
// CHECK: math.atan2
// CHECK: math.floor
// CHECK-NOT: as one
// CHECK: return
func.func @a_blend_of_angles_is_no_stencil(%x: !coarse, %w: tensor<2x16x9xf32>) -> !result {
  %0 = sphere.resample %x from #coarse to #fine mode shortest_arc : !coarse -> !fine
  %y = sphere.disco_conv %0, %w from #fine to #fine basis <morlet, 3> cutoff 0.07 : !fine, tensor<2x16x9xf32> -> !result
  return %y : !result
}

// -----
#grid = #sphere.grid<equiangular, 5 x 8>
func.func @longitudes_must_nest(%x: tensor<1x5x8xf32>, %w: tensor<1x1x9xf32>) -> tensor<1x5x8xf32> {
  // expected-error @+1 {{cannot be composed with a resampling to #sphere.grid<equiangular, 5 x 12>}}
  %y = sphere.disco_conv_transpose %x, %w from #grid to #grid basis <morlet, 3> {sphere.through = #sphere.grid<equiangular, 5 x 12>} : tensor<1x5x8xf32>, tensor<1x1x9xf32> -> tensor<1x5x8xf32>
  return %y : tensor<1x5x8xf32>
}
