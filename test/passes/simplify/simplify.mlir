// RUN: sphere-opt %s --sphere-decompose --sphere-simplify | FileCheck %s
!t = tensor<3x5xf32>

// CHECK-LABEL: @an_activation_is_one_map
// CHECK-NEXT: sphere.map(%arg0[0, 1] : tensor<3x5xf32>) ->
// CHECK: math.erf
// CHECK-NOT: sphere.map
func.func @an_activation_is_one_map(%x: !t) -> !t {
  %half = arith.constant dense<0.5> : !t
  %0 = arith.mulf %x, %half : !t
  %1 = math.erf %0 : !t
  %2 = arith.mulf %0, %1 : !t
  return %2 : !t
}

// CHECK-LABEL: @a_broadcast_value_is_computed_once
// CHECK: %[[E:.*]] = sphere.map(%arg1[0] : tensor<3xf32>) -> tensor<3xf32>
// CHECK: sphere.map_reduce sum axes [1] of [3, 5](%arg0[0, 1] : tensor<3x5xf32>, %[[E]][0] : tensor<3xf32>)
// CHECK: arith.mulf
func.func @a_broadcast_value_is_computed_once(%x: !t, %s: tensor<3xf32>) -> tensor<3xf32> {
  %0 = math.exp %s : tensor<3xf32>
  %1 = sphere.broadcast %0 axes [0] : tensor<3xf32> -> !t
  %2 = arith.mulf %x, %1 : !t
  %3 = sphere.reduce sum %2 axes [1] : !t -> tensor<3xf32>
  return %3 : tensor<3xf32>
}

// CHECK-LABEL: @copies_cancel
// CHECK-NEXT: return %arg0
func.func @copies_cancel(%x: !t) -> !t {
  %0 = sphere.einsum "ij->ji" %x : !t -> tensor<5x3xf32>
  %1 = sphere.einsum "ij->ji" %0 : tensor<5x3xf32> -> !t
  %2 = sphere.slice %1 axis 1 from 0 to 5 : !t -> !t
  %3 = sphere.reshape %2 : !t -> tensor<15xf32>
  %4 = sphere.reshape %3 : tensor<15xf32> -> !t
  return %4 : !t
}
