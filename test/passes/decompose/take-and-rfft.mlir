// RUN: sphere-opt %s --split-input-file --sphere-decompose | FileCheck %s

// CHECK-LABEL: @a_take_is_one_gather_of_any_type
// CHECK-NEXT: sphere.gather {{.*}} axis 1 fill 2.5{{.*}} : tensor<2x5xbf16> -> tensor<2x4xbf16>
// CHECK-NEXT: return
func.func @a_take_is_one_gather_of_any_type(%x: tensor<2x5xbf16>) -> tensor<2x4xbf16> {
  %y = sphere.take %x axis -1 at [4, 3, -1, 0] fill 2.5 : tensor<2x5xbf16> -> tensor<2x4xbf16>
  return %y : tensor<2x4xbf16>
}

// -----

// CHECK-LABEL: @the_real_transforms_are_the_fft_and_its_adjoint
// CHECK: sphere.fft %{{.*}} : tensor<3x8xf32> -> tensor<3x2x5xf32>
// CHECK: arith.constant dense<{{\[\[}}1.250000e-01, 2.500000e-01, 2.500000e-01, 2.500000e-01, 1.250000e-01], [0.000000e+00, 2.500000e-01, 2.500000e-01, 2.500000e-01, 0.000000e+00]]>
// CHECK: sphere.fft adjoint %{{.*}} : tensor<3x2x5xf32> -> tensor<3x8xf32>
func.func @the_real_transforms_are_the_fft_and_its_adjoint(%x: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %c = sphere.rfft %x : tensor<3x8xf32> -> tensor<3x5xcomplex<f32>>
  %y = sphere.irfft %c points 8 : tensor<3x5xcomplex<f32>> -> tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}
