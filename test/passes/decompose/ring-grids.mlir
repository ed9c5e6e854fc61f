// RUN: sphere-opt %s --sphere-decompose | FileCheck %s

// Only the longitude stage is new, and the nested order is a permutation at the boundary.
// CHECK-LABEL: @there_and_back
// CHECK: sphere.ring_fft %arg0 on <octahedral, 2> : tensor<2x88xf32> -> tensor<2x4x2x2xf32>
// CHECK: sphere.wigner
// CHECK: sphere.wigner adjoint
// CHECK: sphere.ring_fft adjoint {{.*}} on <healpix, 2>
// CHECK: sphere.interpolate {{.*}} from <healpix, 2> to <healpix_nested, 2>
func.func @there_and_back(%x: tensor<2x88xf32>) -> tensor<2x48xf32> {
  %c = sphere.sht %x on <octahedral, 2> : tensor<2x88xf32> -> tensor<2x2x2xcomplex<f32>>
  %y = sphere.isht %c on <healpix_nested, 2> : tensor<2x2x2xcomplex<f32>> -> tensor<2x48xf32>
  return %y : tensor<2x48xf32>
}

// CHECK-LABEL: @iterated
// CHECK-COUNT-5: sphere.ring_fft
// CHECK-NOT: sphere.ring_fft
func.func @iterated(%x: tensor<48xf32>) -> tensor<4x4xcomplex<f32>> {
  %c = sphere.sht %x on <healpix, 2> iterations 2 : tensor<48xf32> -> tensor<4x4xcomplex<f32>>
  return %c : tensor<4x4xcomplex<f32>>
}
