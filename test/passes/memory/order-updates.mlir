// RUN: sphere-opt %s --split-input-file --sphere-pipeline | sphere-opt --split-input-file | FileCheck %s
!m = tensor<5x5xf32>

// CHECK-LABEL: @a_pointwise_update_is_written_in_place
// CHECK-SAME: sphere.arena_bytes = 0
// CHECK: %[[NEW:.*]] = sphere.kernel(%arg0, %arg1)
// CHECK-NOT: sphere.kernel
// CHECK: return %[[NEW]]
func.func @a_pointwise_update_is_written_in_place(%w: !m, %g: !m) -> (!m {sphere.updates = 0}) {
  %0 = arith.subf %w, %g : !m
  return %0 : !m
}

// CHECK-LABEL: @a_transpose_is_copied
// CHECK: %[[NEW:.*]] = sphere.kernel(%arg0)
// CHECK: %[[COPY:.*]] = sphere.kernel(%[[NEW]])
// CHECK: an update is copied
// CHECK: return %[[COPY]]
func.func @a_transpose_is_copied(%w: !m) -> (!m {sphere.updates = 0}) {
  %0 = sphere.broadcast %w axes [1, 0] : !m -> !m
  return %0 : !m
}

// CHECK-LABEL: @a_later_reader_sees_the_old_value
// CHECK: %[[NEW:.*]] = sphere.kernel(%arg0)
// CHECK: %[[READ:.*]] = sphere.kernel(%arg0)
// CHECK: %[[COPY:.*]] = sphere.kernel(%[[NEW]])
// CHECK: return %[[COPY]], %[[READ]]
func.func @a_later_reader_sees_the_old_value(%w: !m) -> (!m {sphere.updates = 0}, !m) {
  %0 = arith.negf %w : !m
  %1 = math.exp %w : !m
  return %0, %1 : !m, !m
}

// -----
sphere.mesh @mesh <polar = 2>
#rows = #sphere.sharding<@mesh, [{polar}, {}]>
!m = tensor<5x5xf32>

// CHECK-LABEL: @an_update_keeps_the_sharding_of_its_argument
// CHECK-SAME: -> (tensor<5x5xf32>
// CHECK: sphere.wait
func.func @an_update_keeps_the_sharding_of_its_argument(%w: !m, %g: !m {sphere.sharding = #rows})
    -> (!m {sphere.updates = 0}) {
  %0 = arith.subf %w, %g : !m
  return %0 : !m
}

// CHECK-LABEL: @a_message_in_flight_is_a_reader
// CHECK: sphere.start %arg0
// CHECK: %[[NEW:.*]] = sphere.kernel(%arg0)
// CHECK: sphere.wait
// CHECK: sphere.kernel(%[[NEW]])
// CHECK: an update is copied
func.func @a_message_in_flight_is_a_reader(%w: !m {sphere.sharding = #rows})
    -> (!m {sphere.updates = 0}, !m) {
  %whole = sphere.reshard %w to <@mesh, [{}, {}]> : !m
  %0 = arith.negf %w : !m
  return %0, %whole : !m, !m
}
