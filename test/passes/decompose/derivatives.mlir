// RUN: sphere-opt %s --split-input-file --sphere-decompose | FileCheck %s

// CHECK-LABEL: func.func @coordinates_are_constants(
// CHECK: arith.constant dense<[0.000000e+00, 1.000000e+00, 2.000000e+00]> : tensor<3xf32>
func.func @coordinates_are_constants() -> tensor<3xf32> {
  %l = sphere.degrees on <legendre_gauss, 5 x 12> lmax 3 : tensor<3xf32>
  return %l : tensor<3xf32>
}

// -----

// CHECK-LABEL: func.func @f64_takes_scalar_transforms_of_one_more_degree(
// CHECK: sphere.wigner adjoint %{{[0-9]+}} on <legendre_gauss, 7 x 12> : tensor<2x6x2x5xf64>
func.func @f64_takes_scalar_transforms_of_one_more_degree(%c: tensor<2x5x5xcomplex<f64>>) -> tensor<2x7x12xf64> {
  %x = sphere.winds %c on <legendre_gauss, 7 x 12> : tensor<2x5x5xcomplex<f64>> -> tensor<2x7x12xf64>
  return %x : tensor<2x7x12xf64>
}

// -----

// CHECK-LABEL: func.func @f32_takes_the_vector_transform(
// CHECK: sphere.wigner adjoint %{{.*}} rows [-1, 2]
func.func @f32_takes_the_vector_transform(%c: tensor<2x5x5xcomplex<f32>>) -> tensor<2x7x12xf32> {
  %x = sphere.winds %c on <legendre_gauss, 7 x 12> : tensor<2x5x5xcomplex<f32>> -> tensor<2x7x12xf32>
  return %x : tensor<2x7x12xf32>
}

// -----

// CHECK-LABEL: func.func @so_does_a_grid_with_poles(
// CHECK: sphere.wigner %{{.*}} rows [-1, 2]
func.func @so_does_a_grid_with_poles(%x: tensor<2x7x12xf64>) -> tensor<2x4x4xcomplex<f64>> {
  %c = sphere.vorticity_divergence %x on <equiangular, 7 x 12> : tensor<2x7x12xf64> -> tensor<2x4x4xcomplex<f64>>
  return %c : tensor<2x4x4xcomplex<f64>>
}
