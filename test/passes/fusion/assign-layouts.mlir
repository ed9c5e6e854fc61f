// RUN: sphere-opt %s --sphere-assign-layouts | FileCheck %s

// CHECK-LABEL: @a_channel_mix_is_left_alone
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:
// CHECK-NEXT: sphere.contract %[[W]][0, 2], %[[X]][2, 1]
// CHECK-NEXT: return
func.func @a_channel_mix_is_left_alone(%x: tensor<3x7xf32>, %w: tensor<5x3xf32>) -> tensor<5x7xf32> {
  %y = sphere.contract %w[0, 2], %x[2, 1] : tensor<5x3xf32>, tensor<3x7xf32> -> tensor<5x7xf32>
  return %y : tensor<5x7xf32>
}

// CHECK-LABEL: @the_last_axis_transposes_the_weight
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:
// CHECK: %[[T:.*]] = sphere.map(%[[W]][1, 0] : tensor<5x3xf32>) -> tensor<3x5xf32>
// CHECK: sphere.contract %[[X]][0, 2], %[[T]][2, 1]
func.func @the_last_axis_transposes_the_weight(%x: tensor<7x3xf32>, %w: tensor<5x3xf32>) -> tensor<7x5xf32> {
  %y = sphere.contract %w[1, 2], %x[0, 2] : tensor<5x3xf32>, tensor<7x3xf32> -> tensor<7x5xf32>
  return %y : tensor<7x5xf32>
}

// CHECK-LABEL: @a_batch_axis_at_the_end_moves
// CHECK: %[[P:.*]] = sphere.contract {{.*}} -> tensor<2x7x5xf32>
// CHECK: sphere.map(%[[P]][0, 2, 1] : tensor<2x7x5xf32>) -> tensor<2x5x7xf32>
func.func @a_batch_axis_at_the_end_moves(%a: tensor<2x3x7xf32>, %b: tensor<3x5x7xf32>) -> tensor<2x5x7xf32> {
  %y = sphere.contract %a[0, 3, 2], %b[3, 1, 2] : tensor<2x3x7xf32>, tensor<3x5x7xf32> -> tensor<2x5x7xf32>
  return %y : tensor<2x5x7xf32>
}

// CHECK-LABEL: @a_matrix_times_a_vector_is_a_reduction
// CHECK-NEXT: sphere.map_reduce sum axes [1] of [7, 3]
func.func @a_matrix_times_a_vector_is_a_reduction(%a: tensor<7x3xf32>, %v: tensor<3xf32>) -> tensor<7xf32> {
  %y = sphere.contract %a[0, 1], %v[1] : tensor<7x3xf32>, tensor<3xf32> -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// CHECK-LABEL: @a_sum_over_points_is_cut_into_parts
// CHECK-SAME: %[[A:[^:]+]]:{{[^%]*}}%[[B:[^:]+]]:
// CHECK-NEXT: %[[P:.*]] = sphere.outer_sum %[[A]] [1, 3, 4] by %[[B]] [2, 3, 4] {{.*}} -> tensor<16x64x32xf32>
// CHECK-NEXT: sphere.map_reduce sum axes [0] of [16, 64, 32](%[[P]]
func.func @a_sum_over_points_is_cut_into_parts(%a: tensor<64x90x180xf32>, %b: tensor<32x90x180xf32>) -> tensor<64x32xf32> {
  %y = sphere.contract %a[0, 2, 3], %b[1, 2, 3] : tensor<64x90x180xf32>, tensor<32x90x180xf32> -> tensor<64x32xf32>
  return %y : tensor<64x32xf32>
}

// CHECK-LABEL: @second_moments_are_symmetric
// CHECK-NEXT: sphere.outer_sum %{{.*}} [1, 3, 4] by itself [2, 3, 4]
func.func @second_moments_are_symmetric(%a: tensor<4x9x18xf32>) -> tensor<4x4xf32> {
  %y = sphere.contract %a[0, 2, 3], %a[1, 2, 3] : tensor<4x9x18xf32>, tensor<4x9x18xf32> -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
