// RUN: sphere-opt %s --sphere-schedule-factors | FileCheck %s

sphere.mesh @mesh <batch = 2>
#samples = #sphere.sharding<@mesh, [{batch}, {}]>
#owner = #sphere.sharding<@mesh, [{}, {batch at [0, 0, 3]}]>
!x = tensor<6x3xf32>
!w = tensor<3x3xf32>
!square = tensor<1x3x3xf32>
!packed = tensor<1x6xf32>

// The factor of the input comes before the layer runs, and that of the error before the backward
// pass goes on.
// CHECK-LABEL: @each_factor_follows_its_operand
// CHECK: %[[A:.*]] = sphere.pack
// CHECK-NEXT: %[[Y:.*]] = sphere.contract {{.*}} -> tensor<6x3xf32>
// CHECK-NEXT: %[[E:.*]] = sphere.map(%[[Y]]
// CHECK: sphere.contract %[[E]]{{.*}}, %[[E]]
// CHECK: %[[G:.*]] = sphere.pack
// CHECK-NEXT: %[[DX:.*]] = sphere.contract %[[E]]{{.*}} -> tensor<6x3xf32>
// CHECK-NEXT: return %[[DX]], %[[A]], %[[G]]
func.func @each_factor_follows_its_operand(%x: !x, %w: !w) -> (!x, !packed, !packed) {
  %y = sphere.contract %x[0, 2], %w[1, 2] : !x, !w -> !x
  %error = sphere.map(%y[0, 1] : !x) -> !x {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  %dx = sphere.contract %error[0, 2], %w[2, 1] : !x, !w -> !x
  %xx = sphere.contract %x[2, 0], %x[2, 1] : !x, !x -> !w
  %of_inputs = sphere.reshape %xx : !w -> !square
  %A = sphere.pack %of_inputs : !square -> !packed
  %ee = sphere.contract %error[2, 0], %error[2, 1] : !x, !x -> !w
  %of_errors = sphere.reshape %ee : !w -> !square
  %G = sphere.pack %of_errors : !square -> !packed
  return %dx, %A, %G : !x, !packed, !packed
}

// CHECK-LABEL: @a_factor_that_is_handed_to_its_owner_comes_last
// CHECK-COUNT-2: sphere.reshard
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<6x3xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<3x3xf32>
// CHECK: sphere.pack
func.func @a_factor_that_is_handed_to_its_owner_comes_last(%x: !x, %w: !w) -> (!x, !packed) {
  %pinned = sphere.reshard %x to #samples : !x
  %handed = sphere.reshard %pinned to #owner : !x
  %xx = sphere.contract %handed[2, 0], %handed[2, 1] : !x, !x -> !w
  %square = sphere.reshape %xx : !w -> !square
  %A = sphere.pack %square : !square -> !packed
  %y = sphere.contract %x[0, 2], %w[1, 2] : !x, !w -> !x
  return %y, %A : !x, !packed
}

// The factors of all degrees are not kept until the end of the step.
// CHECK-LABEL: @a_sum_over_bands_stays_with_its_factor
// CHECK: %[[A:.*]] = sphere.pack
// CHECK-NEXT: sphere.contract %{{.*}}, %[[A]]
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<6x3xf32>
func.func @a_sum_over_bands_stays_with_its_factor(%x: !x, %w: !w) -> (!x, !packed) {
  %bands = arith.constant dense<2.0> : tensor<1x1xf32>
  %y = sphere.contract %x[0, 2], %w[1, 2] : !x, !w -> !x
  %xx = sphere.contract %x[2, 0], %x[2, 1] : !x, !x -> !w
  %square = sphere.reshape %xx : !w -> !square
  %A = sphere.pack %square : !square -> !packed
  %sum = sphere.contract %bands[0, 2], %A[2, 1] : tensor<1x1xf32>, !packed -> !packed
  return %y, %sum : !x, !packed
}
