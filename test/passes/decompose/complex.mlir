// RUN: sphere-opt %s --sphere-decompose --sphere-simplify | FileCheck %s

// CHECK-LABEL: @a_linear_op_runs_once_for_both_parts
// CHECK: sphere.gather {{.*}} axis 1 {{.*}} tensor<2x5x3xf32> -> tensor<2x2x3xf32>
// CHECK-NOT: sphere.gather
func.func @a_linear_op_runs_once_for_both_parts(%c: tensor<5x3xcomplex<f32>>) -> tensor<2x3xcomplex<f32>> {
  %y = sphere.slice %c axis 0 from 1 to 3 : tensor<5x3xcomplex<f32>> -> tensor<2x3xcomplex<f32>>
  return %y : tensor<2x3xcomplex<f32>>
}

// CHECK-LABEL: @a_scalar_is_not_stored_as_a_field
// CHECK-NEXT: sphere.map({{.*}}%arg0[] : tensor<f32>
// CHECK-NOT: sphere.map
// CHECK: return
func.func @a_scalar_is_not_stored_as_a_field(%dt: tensor<f32>, %x: tensor<5x3xf32>) -> tensor<5x3xf32> {
  %y = sphere.fma %dt, %x, 1.0 : tensor<f32>, tensor<5x3xf32>
  return %y : tensor<5x3xf32>
}

!field = tensor<4x8xf32>
!spectrum = tensor<4x4xcomplex<f32>>

// CHECK-LABEL: @parts_are_not_interleaved_between_transforms
// CHECK-NOT: x2xf32>
// CHECK: return
func.func @parts_are_not_interleaved_between_transforms(%x: !field) -> !field {
  %c = sphere.sht %x on <legendre_gauss, 4 x 8> lmax 4 mmax 4 : !field -> !spectrum
  %d = sphere.fma %c, %c, %c : !spectrum
  %y = sphere.isht %d on <legendre_gauss, 4 x 8> : !spectrum -> !field
  return %y : !field
}
