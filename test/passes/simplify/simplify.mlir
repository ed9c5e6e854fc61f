// RUN: sphere-opt %s --sphere-simplify | FileCheck %s
!t = tensor<3x5xf32>
!row = tensor<3xf32>

// CHECK-LABEL: @an_activation_is_one_map
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: sphere.map(%[[X]][0, 1] : tensor<3x5xf32>) ->
// CHECK: math.erf
// CHECK-NOT: sphere.map
func.func @an_activation_is_one_map(%x: !t) -> !t {
  %half = sphere.map() -> !t {
    %r = arith.constant 0.5 : f32
    sphere.yield %r : f32
  }
  %scaled = sphere.map(%x[0, 1] : !t, %half[0, 1] : !t) -> !t {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    sphere.yield %r : f32
  }
  %gate = sphere.map(%scaled[0, 1] : !t) -> !t {
  ^bb0(%a: f32):
    %r = math.erf %a : f32
    sphere.yield %r : f32
  }
  %y = sphere.map(%scaled[0, 1] : !t, %gate[0, 1] : !t) -> !t {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !t
}

// CHECK-LABEL: @a_broadcast_value_is_computed_once
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[S:[^:]+]]:
// CHECK: %[[E:.*]] = sphere.map(%[[S]][0] : tensor<3xf32>) -> tensor<3xf32>
// CHECK: sphere.map_reduce sum axes [1] of [3, 5](%[[X]][0, 1] : tensor<3x5xf32>, %[[E]][0] : tensor<3xf32>)
// CHECK: arith.mulf
func.func @a_broadcast_value_is_computed_once(%x: !t, %s: !row) -> !row {
  %scale = sphere.map(%s[0] : !row) -> !row {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  %wide = sphere.map(%scale[0] : !row) -> !t {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  %terms = sphere.map(%x[0, 1] : !t, %wide[0, 1] : !t) -> !t {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    sphere.yield %r : f32
  }
  %y = sphere.map_reduce sum axes [1] of [3, 5](%terms[0, 1] : !t) -> !row {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : !row
}

// CHECK-LABEL: @copies_cancel
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @copies_cancel(%x: !t) -> !t {
  %transposed = sphere.map(%x[1, 0] : !t) -> tensor<5x3xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  %back = sphere.map(%transposed[1, 0] : tensor<5x3xf32>) -> !t {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  %all = sphere.gather %back at #sphere.range<0 step 1> axis 1 : !t -> !t
  %flat = sphere.reshape %all : !t -> tensor<15xf32>
  %y = sphere.reshape %flat : tensor<15xf32> -> !t
  return %y : !t
}

// CHECK-LABEL: @an_inverse_and_a_forward_fft_cancel
// CHECK-NOT: sphere.fft
// CHECK: arith.mulf
// CHECK-NOT: sphere.fft
func.func @an_inverse_and_a_forward_fft_cancel(%modes: tensor<6x2x6xf32>) -> tensor<6x2x6xf32> {
  %points = sphere.fft adjoint %modes : tensor<6x2x6xf32> -> tensor<6x12xf32>
  %y = sphere.fft %points : tensor<6x12xf32> -> tensor<6x2x6xf32>
  return %y : tensor<6x2x6xf32>
}
