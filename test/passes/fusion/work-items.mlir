// RUN: sphere-opt %s --sphere-decompose --sphere-simplify --sphere-fuse | FileCheck %s

// CHECK-LABEL: @one_field_leaves_its_fft_in_a_kernel_of_its_own
// CHECK: sphere.fft
// CHECK: sphere.kernel
// CHECK: sphere.wigner
func.func @one_field_leaves_its_fft_in_a_kernel_of_its_own(%x: tensor<128x256xf32>)
    -> tensor<128x128xcomplex<f32>> {
  %c = sphere.sht %x on <legendre_gauss, 128 x 256> : tensor<128x256xf32> -> tensor<128x128xcomplex<f32>>
  return %c : tensor<128x128xcomplex<f32>>
}

// CHECK-LABEL: @a_small_field_is_one_kernel
// CHECK: sphere.fft
// CHECK-NOT: sphere.kernel
// CHECK: sphere.wigner
func.func @a_small_field_is_one_kernel(%x: tensor<16x32xf32>) -> tensor<16x16xcomplex<f32>> {
  %c = sphere.sht %x on <legendre_gauss, 16 x 32> : tensor<16x32xf32> -> tensor<16x16xcomplex<f32>>
  return %c : tensor<16x16xcomplex<f32>>
}

// CHECK-LABEL: @a_large_sum_keeps_its_rows_at_first
// CHECK: sphere.map_reduce sum axes [1] of [181, 4000]
// CHECK: sphere.kernel
// CHECK: sphere.map_reduce sum axes [0] of [181]
func.func @a_large_sum_keeps_its_rows_at_first(%x: tensor<181x4000xf32>) -> tensor<f32> {
  %y = sphere.reduce sum %x axes [0, 1] : tensor<181x4000xf32> -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @one_long_axis_is_cut
// CHECK: sphere.map_reduce mean axes [1] of [9, 111111]
// CHECK: sphere.kernel
// CHECK: sphere.map_reduce mean axes [0] of [9]
func.func @one_long_axis_is_cut(%x: tensor<999999xf32>) -> tensor<f32> {
  %y = sphere.reduce mean %x axes [0] : tensor<999999xf32> -> tensor<f32>
  return %y : tensor<f32>
}
