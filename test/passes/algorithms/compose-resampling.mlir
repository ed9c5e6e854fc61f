// RUN: sphere-opt %s --sphere-choose-algorithms | FileCheck %s
#coarse = #sphere.grid<legendre_gauss, 45 x 90>
#fine = #sphere.grid<equiangular, 91 x 180>
!coarse = tensor<16x45x90xf32>
!fine = tensor<16x91x180xf32>
!result = tensor<2x91x180xf32>

// CHECK-LABEL: @a_decoder_is_one_stencil
// CHECK-NEXT: sphere.disco_conv_transpose {{.*}} from <legendre_gauss, 45 x 90>
// CHECK-DAG: through = {{.*}}<equiangular, 91 x 180>
// CHECK-DAG: resample and disco_conv as one
// CHECK-NEXT: return
func.func @a_decoder_is_one_stencil(%x: !coarse, %w: tensor<2x16x9xf32>) -> !result {
  %0 = sphere.resample %x from #coarse to #fine : !coarse -> !fine
  %y = sphere.disco_conv %0, %w from #fine to #fine basis <morlet, 3> cutoff 0.07 : !fine, tensor<2x16x9xf32> -> !result
  return %y : !result
}

// CHECK-LABEL: @a_field_that_is_needed_anyway_stays
// CHECK: sphere.resample
// CHECK-NOT: as one
// CHECK: return
func.func @a_field_that_is_needed_anyway_stays(%x: !coarse, %w: tensor<2x16x9xf32>) -> (!fine, !result) {
  %0 = sphere.resample %x from #coarse to #fine : !coarse -> !fine
  %y = sphere.disco_conv %0, %w from #fine to #fine basis <morlet, 3> cutoff 0.07 : !fine, tensor<2x16x9xf32> -> !result
  return %0, %y : !fine, !result
}

// CHECK-LABEL: @a_blend_of_angles_is_no_stencil
// CHECK: sphere.resample {{.*}} mode shortest_arc
// CHECK-NOT: as one
// CHECK: return
func.func @a_blend_of_angles_is_no_stencil(%x: !coarse, %w: tensor<2x16x9xf32>) -> !result {
  %0 = sphere.resample %x from #coarse to #fine mode shortest_arc : !coarse -> !fine
  %y = sphere.disco_conv %0, %w from #fine to #fine basis <morlet, 3> cutoff 0.07 : !fine, tensor<2x16x9xf32> -> !result
  return %y : !result
}
