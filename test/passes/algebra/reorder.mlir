// RUN: sphere-opt %s --sphere-reorder | FileCheck %s
// RUN: sphere-opt %s --sphere-reorder --mlir-print-debuginfo | FileCheck %s --check-prefix=NOTE

!m = tensor<200x200xf32>
!v = tensor<200xf32>
!many = tensor<40x9x32xf32>
!few = tensor<2x9x32xf32>
!many_modes = tensor<40x9x2x17xf32>
!few_modes = tensor<2x9x2x17xf32>

// CHECK-LABEL: @a_chain_starts_with_its_vector
// CHECK-SAME: %[[A:[^:]+]]: {{[^%]*}}%[[B:[^:]+]]: {{[^%]*}}%[[V:[^:]+]]:
// CHECK-NEXT: %[[BV:.*]] = sphere.contract %[[B]][0, 1], %[[V]][1]
// CHECK-NEXT: %[[Y:.*]] = sphere.contract %[[A]][0, 1], %[[BV]][1]
// CHECK-NEXT: return %[[Y]]
func.func @a_chain_starts_with_its_vector(%a: !m, %b: !m, %v: !v) -> !v {
  %ab = sphere.contract %a[0, 2], %b[2, 1] : !m, !m -> !m
  %y = sphere.contract %ab[0, 1], %v[1] : !m, !v -> !v
  return %y : !v
}

// CHECK-LABEL: @a_product_with_another_user_stays
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<200x200xf32>
// CHECK-NEXT: sphere.contract
// CHECK-NEXT: return
func.func @a_product_with_another_user_stays(%a: !m, %b: !m, %v: !v) -> (!v, !m) {
  %ab = sphere.contract %a[0, 2], %b[2, 1] : !m, !m -> !m
  %y = sphere.contract %ab[0, 1], %v[1] : !m, !v -> !v
  return %y, %ab : !v, !m
}

// CHECK-LABEL: @a_product_that_may_round_its_factors_stays
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<200x200xf32>
func.func @a_product_that_may_round_its_factors_stays(%a: !m, %b: !m, %v: !v) -> !v {
  %ab = sphere.contract %a[0, 2], %b[2, 1] precision bf16 : !m, !m -> !m
  %y = sphere.contract %ab[0, 1], %v[1] : !m, !v -> !v
  return %y : !v
}

// CHECK-LABEL: @a_narrowing_mix_moves_ahead
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<2x9x32xf32>
// CHECK-NEXT: sphere.fft {{.*}} -> tensor<2x9x2x17xf32>
// CHECK-NEXT: return
// NOTE-DAG: "reordered: contract over 40 of line [[#@LINE+3]] moved ahead of fft 32; relative cost of the written order
func.func @a_narrowing_mix_moves_ahead(%x: !many, %w: tensor<2x40xf32>) -> !few_modes {
  %modes = sphere.fft %x : !many -> !many_modes
  %y = sphere.contract %w[0, 4], %modes[4, 1, 2, 3] : tensor<2x40xf32>, !many_modes -> !few_modes
  return %y : !few_modes
}

// CHECK-LABEL: @a_widening_mix_moves_behind
// CHECK-NEXT: sphere.fft {{.*}} -> tensor<2x9x2x17xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<40x9x2x17xf32>
// CHECK-NEXT: return
func.func @a_widening_mix_moves_behind(%x: !few, %w: tensor<40x2xf32>) -> !many_modes {
  %mixed = sphere.contract %w[0, 3], %x[3, 1, 2] : tensor<40x2xf32>, !few -> !many
  %y = sphere.fft %mixed : !many -> !many_modes
  return %y : !many_modes
}

// CHECK-LABEL: @a_small_gain_is_not_taken
// CHECK-NEXT: sphere.fft
func.func @a_small_gain_is_not_taken(%x: !many, %w: tensor<36x40xf32>) -> tensor<36x9x2x17xf32> {
  %modes = sphere.fft %x : !many -> !many_modes
  %y = sphere.contract %w[0, 4], %modes[4, 1, 2, 3] : tensor<36x40xf32>, !many_modes -> tensor<36x9x2x17xf32>
  return %y : tensor<36x9x2x17xf32>
}

// CHECK-LABEL: @weights_that_differ_between_orders_stay
// CHECK-NEXT: sphere.fft
func.func @weights_that_differ_between_orders_stay(%x: !many, %w: tensor<2x40x17xf32>) -> !few_modes {
  %modes = sphere.fft %x : !many -> !many_modes
  %y = sphere.contract %w[0, 4, 3], %modes[4, 1, 2, 3] : tensor<2x40x17xf32>, !many_modes -> !few_modes
  return %y : !few_modes
}

// The orders of a `wigner` are parallel, but each has functions of its own.
// CHECK-LABEL: @a_slice_of_orders_stays
// CHECK-NEXT: sphere.wigner
func.func @a_slice_of_orders_stays(%x: !many_modes) -> tensor<40x9x2x1xf32> {
  %c = sphere.wigner %x on <legendre_gauss, 9 x 32> : !many_modes -> !many_modes
  %y = sphere.gather %c at #sphere.range<3 step 1> axis 3 : !many_modes -> tensor<40x9x2x1xf32>
  return %y : tensor<40x9x2x1xf32>
}

// CHECK-LABEL: @a_variable_stays
// CHECK-NEXT: sphere.fft
// CHECK-NEXT: sphere.tap
func.func @a_variable_stays(%x: !many, %w: tensor<2x40xf32>) -> !few_modes {
  %modes = sphere.fft %x : !many -> !many_modes
  %variable = sphere.tap %modes : !many_modes
  %y = sphere.contract %w[0, 4], %variable[4, 1, 2, 3] : tensor<2x40xf32>, !many_modes -> !few_modes
  return %y : !few_modes
}

// CHECK-LABEL: @only_a_slice_passes_what_is_not_linear
// CHECK-NEXT: sphere.gather {{.*}} -> tensor<2x9x32xf32>
// CHECK-NEXT: sphere.fft {{.*}} -> tensor<2x9x2x17xf32>
// CHECK: math.tanh
// CHECK: sphere.fft {{.*}} -> tensor<40x9x2x17xf32>
// CHECK: math.tanh
// CHECK: sphere.contract
func.func @only_a_slice_passes_what_is_not_linear(%x: !many, %z: !many, %w: tensor<2x40xf32>) -> (!few_modes, !few_modes) {
  %0 = sphere.fft %x : !many -> !many_modes
  %1 = sphere.map(%0[0, 1, 2, 3] : !many_modes) -> !many_modes {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  %sliced = sphere.gather %1 at #sphere.range<3 step 2> axis 0 : !many_modes -> !few_modes
  %2 = sphere.fft %z : !many -> !many_modes
  %3 = sphere.map(%2[0, 1, 2, 3] : !many_modes) -> !many_modes {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  %mixed = sphere.contract %w[0, 4], %3[4, 1, 2, 3] : tensor<2x40xf32>, !many_modes -> !few_modes
  return %sliced, %mixed : !few_modes, !few_modes
}

// CHECK-LABEL: @a_mean_over_the_batch_moves_ahead
// CHECK-NEXT: sphere.map_reduce mean axes [0] of [40, 9, 32]
// CHECK: sphere.fft {{.*}} : tensor<9x32xf32> -> tensor<9x2x17xf32>
func.func @a_mean_over_the_batch_moves_ahead(%x: !many) -> tensor<9x2x17xf32> {
  %modes = sphere.fft %x : !many -> !many_modes
  %y = sphere.map_reduce mean axes [0] of [40, 9, 2, 17](%modes[0, 1, 2, 3] : !many_modes) -> tensor<9x2x17xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : tensor<9x2x17xf32>
}

// CHECK-LABEL: @a_maximum_stays
// CHECK-NEXT: sphere.fft
func.func @a_maximum_stays(%x: !many) -> tensor<9x2x17xf32> {
  %modes = sphere.fft %x : !many -> !many_modes
  %y = sphere.map_reduce max axes [0] of [40, 9, 2, 17](%modes[0, 1, 2, 3] : !many_modes) -> tensor<9x2x17xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : tensor<9x2x17xf32>
}

// CHECK-LABEL: @two_terms_share_a_transform
// CHECK-NEXT: sphere.map({{.*}}) -> tensor<40x9x32xf32>
// CHECK: arith.subf
// CHECK: sphere.fft
// CHECK-NEXT: return
// NOTE-DAG: "reordered: map (subf) of line [[#@LINE+4]] moved ahead of fft 32, for two terms at once;
func.func @two_terms_share_a_transform(%x: !many, %z: !many) -> !many_modes {
  %0 = sphere.fft %x : !many -> !many_modes
  %1 = sphere.fft %z : !many -> !many_modes
  %y = sphere.map(%0[0, 1, 2, 3] : !many_modes, %1[0, 1, 2, 3] : !many_modes) -> !many_modes {
  ^bb0(%a: f32, %b: f32):
    %r = arith.subf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !many_modes
}
