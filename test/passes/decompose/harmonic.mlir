// RUN: sphere-opt %s --sphere-decompose | sphere-opt \
// RUN:   | FileCheck %s --implicit-check-not=sphere.fft --implicit-check-not=sphere.wigner \
// RUN:       --implicit-check-not=sphere.column_fft
#gauss = #sphere.grid<legendre_gauss, 6 x 12>

// CHECK-LABEL: @analysis_transforms_only_the_orders_it_keeps
// CHECK: sphere.fft %{{.*}} : {{.*}} -> tensor<3x6x2x4xf32>
// CHECK: sphere.wigner %{{.*}} -> tensor<3x4x2x4xf32>
func.func @analysis_transforms_only_the_orders_it_keeps(%x: tensor<3x6x12xf32>) -> tensor<3x4x6xcomplex<f32>> {
  %c = sphere.sht %x on #gauss lmax 4 mmax 6 : tensor<3x6x12xf32> -> tensor<3x4x6xcomplex<f32>>
  return %c : tensor<3x4x6xcomplex<f32>>
}

// CHECK-LABEL: @a_vector_field_has_two_spins
// CHECK: sphere.wigner adjoint recurs {{.*}} rows [-1, 2]
// CHECK: sphere.fft adjoint
func.func @a_vector_field_has_two_spins(%c: tensor<2x6x6xcomplex<f32>>) -> tensor<2x6x12xf32> {
  %x = sphere.isht %c on #gauss vector functions recurrence : tensor<2x6x6xcomplex<f32>> -> tensor<2x6x12xf32>
  return %x : tensor<2x6x12xf32>
}

// CHECK-LABEL: @exact_analysis_contracts_the_rings
// CHECK: sphere.fft
// CHECK: %[[W:.*]] = sphere.table #sphere.exact_weights{{.*}} -> tensor<2x7x7xf32>
// CHECK: sphere.contract %[[W]]
// CHECK: sphere.wigner
func.func @exact_analysis_contracts_the_rings(%x: tensor<7x12xf32>) -> tensor<6x6xcomplex<f32>> {
  %c = sphere.sht %x on <equiangular, 7 x 12> exact : tensor<7x12xf32> -> tensor<6x6xcomplex<f32>>
  return %c : tensor<6x6xcomplex<f32>>
}

// CHECK-LABEL: @a_convolution_keeps_half_spectra
// CHECK: sphere.fft %{{.*}} : {{.*}} -> tensor<1x5x8x2x3xf32>
// CHECK: sphere.wigner %{{.*}} rows [0, 1]
// CHECK: sphere.table #sphere.points
// CHECK: sphere.wigner adjoint {{.*}} rows [-2, 1] : tensor<1x7x3x5x2x3xf32>
// CHECK: sphere.column_fft adjoint {{.*}} -> tensor<1x7x6x6x2x3xf32>
// CHECK: sphere.fft adjoint
func.func @a_convolution_keeps_half_spectra(%x: tensor<1x5x8x8xf32>, %k: tensor<5x7x1xf32>) -> tensor<1x7x6x6x6xf32> {
  %f = sphere.s2_fft %x real bandwidth 3 : tensor<1x5x8x8xf32> -> tensor<9x1x5x2xf32>
  %g = sphere.s2_rft %k bandwidth 3 points [[0.5, 1]] : tensor<5x7x1xf32> -> tensor<9x5x7x2xf32>
  %h = sphere.s2_mm %f, %g : tensor<9x1x5x2xf32>, tensor<9x5x7x2xf32> -> tensor<35x1x7x2xf32>
  %y = sphere.so3_ifft %h real : tensor<35x1x7x2xf32> -> tensor<1x7x6x6x6xf32>
  return %y : tensor<1x7x6x6x6xf32>
}
