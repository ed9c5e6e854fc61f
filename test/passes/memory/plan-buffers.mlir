// RUN: sphere-opt %s --sphere-plan-buffers | sphere-opt | FileCheck %s
!x = tensor<5x7xf32>

// CHECK-LABEL: @a_chain_alternates_between_two_places
// CHECK-SAME: sphere.arena_bytes = 384
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: 0>}
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: 192>}
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: 0>}
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: -1>}
func.func @a_chain_alternates_between_two_places(%x: !x) -> !x {
  %first = sphere.kernel(%x) tiled [0, 1] : (!x) -> !x {
  ^bb0(%p: !x):
    %value = sphere.gather %p at #sphere.range<4 step -1> axis 0 : !x -> !x
    sphere.yield %value : !x
  }
  %second = sphere.kernel(%first) tiled [0, 1] : (!x) -> !x {
  ^bb0(%p: !x):
    %value = sphere.gather %p at #sphere.range<4 step -1> axis 0 : !x -> !x
    sphere.yield %value : !x
  }
  %third = sphere.kernel(%second) tiled [0, 1] : (!x) -> !x {
  ^bb0(%p: !x):
    %value = sphere.gather %p at #sphere.range<4 step -1> axis 0 : !x -> !x
    sphere.yield %value : !x
  }
  %y = sphere.kernel(%third) tiled [0, 1] : (!x) -> !x {
  ^bb0(%p: !x):
    %value = sphere.gather %p at #sphere.range<4 step -1> axis 0 : !x -> !x
    sphere.yield %value : !x
  }
  return %y : !x
}

// CHECK-LABEL: @a_reshaped_result_needs_no_arena
// CHECK-SAME: sphere.arena_bytes = 0
func.func @a_reshaped_result_needs_no_arena(%x: !x) -> tensor<35xf32> {
  %flipped = sphere.kernel(%x) tiled [0, 1] : (!x) -> !x {
  ^bb0(%p: !x):
    %value = sphere.gather %p at #sphere.range<4 step -1> axis 0 : !x -> !x
    sphere.yield %value : !x
  }
  %y = sphere.reshape %flipped : !x -> tensor<35xf32>
  return %y : tensor<35xf32>
}
