// RUN: sphere-opt %s --split-input-file --sphere-order-updates | sphere-opt --split-input-file | FileCheck %s
!m = tensor<5x5xf32>

// CHECK-LABEL: @a_pointwise_update_is_written_in_place
// CHECK-NEXT: %[[NEW:.*]] = sphere.kernel
// CHECK-NOT: sphere.kernel
// CHECK: return %[[NEW]]
func.func @a_pointwise_update_is_written_in_place(%w: !m, %g: !m) -> (!m {sphere.updates = 0}) {
  %new = sphere.kernel(%w, %g) tiled [0, 1] : (!m, !m) -> !m {
  ^bb0(%p: !m, %q: !m):
    %value = sphere.map(%p[0, 1] : !m, %q[0, 1] : !m) -> !m {
    ^bb0(%a: f32, %b: f32):
      %r = arith.subf %a, %b : f32
      sphere.yield %r : f32
    }
    sphere.yield %value : !m
  }
  return %new : !m
}

// CHECK-LABEL: @a_transpose_is_copied
// CHECK-NEXT: %[[NEW:.*]] = sphere.kernel
// CHECK: %[[COPY:.*]] = sphere.kernel(%[[NEW]])
// CHECK: an update is copied
// CHECK: return %[[COPY]]
func.func @a_transpose_is_copied(%w: !m) -> (!m {sphere.updates = 0}) {
  %new = sphere.kernel(%w) tiled [0, 1] : (!m) -> !m {
  ^bb0(%p: !m):
    %value = sphere.map(%p[1, 0] : !m) -> !m {
    ^bb0(%a: f32):
      sphere.yield %a : f32
    }
    sphere.yield %value : !m
  }
  return %new : !m
}

// CHECK-LABEL: @a_later_reader_sees_the_old_value
// CHECK-SAME: %[[W:[^:]+]]:
// CHECK: %[[NEW:.*]] = sphere.kernel(%[[W]])
// CHECK: %[[READ:.*]] = sphere.kernel(%[[W]])
// CHECK: %[[COPY:.*]] = sphere.kernel(%[[NEW]])
// CHECK: return %[[COPY]], %[[READ]]
func.func @a_later_reader_sees_the_old_value(%w: !m) -> (!m {sphere.updates = 0}, !m) {
  %new = sphere.kernel(%w) tiled [0, 1] : (!m) -> !m {
  ^bb0(%p: !m):
    %value = sphere.map(%p[0, 1] : !m) -> !m {
    ^bb0(%a: f32):
      %r = arith.negf %a : f32
      sphere.yield %r : f32
    }
    sphere.yield %value : !m
  }
  %read = sphere.kernel(%w) tiled [0, 1] : (!m) -> !m {
  ^bb0(%p: !m):
    %value = sphere.map(%p[0, 1] : !m) -> !m {
    ^bb0(%a: f32):
      %r = math.exp %a : f32
      sphere.yield %r : f32
    }
    sphere.yield %value : !m
  }
  return %new, %read : !m, !m
}

// -----

sphere.mesh @mesh <polar = 2>
#gather = #sphere.route<all_gather of [5, 5] from <@mesh, [{polar}, {}]> to <@mesh, [{}, {}]>>
!rows = tensor<3x5xf32>

// CHECK-LABEL: @a_message_in_flight_is_a_reader
// CHECK-SAME: %[[W:[^:]+]]:
// CHECK: sphere.start %[[W]]
// CHECK: %[[NEW:.*]] = sphere.kernel(%[[W]])
// CHECK: sphere.wait
// CHECK: sphere.kernel(%[[NEW]])
// CHECK: an update is copied
func.func @a_message_in_flight_is_a_reader(%w: !rows) -> (!rows {sphere.updates = 0}, tensor<5x5xf32>)
    attributes {sphere.rank = 0} {
  %sent = sphere.start %w [#gather] : !rows
  %new = sphere.kernel(%w) tiled [0, 1] : (!rows) -> !rows {
  ^bb0(%p: !rows):
    %value = sphere.map(%p[0, 1] : !rows) -> !rows {
    ^bb0(%a: f32):
      %r = arith.negf %a : f32
      sphere.yield %r : f32
    }
    sphere.yield %value : !rows
  }
  %whole = sphere.wait %sent : tensor<5x5xf32>
  return %new, %whole : !rows, tensor<5x5xf32>
}
