// RUN: sphere-opt %s --sphere-prepare-for-cuda | FileCheck %s --implicit-check-not=sphere.fft

// CHECK-LABEL: @an_fft_is_a_dft_and_a_transpose
// CHECK: sphere.dft real %{{.*}} -> tensor<6x9x2xf32>
// CHECK: sphere.map{{.*}} -> tensor<6x2x9xf32>
func.func @an_fft_is_a_dft_and_a_transpose(%x: tensor<6x16xf32>) -> tensor<6x2x9xf32> {
  %y = sphere.fft %x : tensor<6x16xf32> -> tensor<6x2x9xf32>
  return %y : tensor<6x2x9xf32>
}

// CHECK-LABEL: @the_adjoint_is_a_scaling_and_an_inverse
// CHECK: arith.mulf
// CHECK: sphere.dft real inverse %{{.*}} : tensor<6x9x2xf32> -> tensor<6x16xf32>
func.func @the_adjoint_is_a_scaling_and_an_inverse(%x: tensor<6x2x9xf32>) -> tensor<6x16xf32> {
  %y = sphere.fft adjoint %x : tensor<6x2x9xf32> -> tensor<6x16xf32>
  return %y : tensor<6x16xf32>
}

// CHECK-LABEL: @a_long_reduction_has_two_stages
// CHECK: mean axes [1] of [300, 400]
// CHECK: mean axes [0] of [300]
func.func @a_long_reduction_has_two_stages(%x: tensor<300x400xf32>) -> tensor<f32> {
  %y = sphere.map_reduce mean axes [0, 1] of [300, 400](%x[0, 1] : tensor<300x400xf32>) -> tensor<f32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : tensor<f32>
}
