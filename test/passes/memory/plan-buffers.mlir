// RUN: sphere-opt %s --sphere-pipeline | sphere-opt | FileCheck %s
#grid = #sphere.grid<equiangular, 5 x 7>
!x = tensor<1x5x7xf32>
!w = tensor<1x1x1xf32>

// CHECK-LABEL: @a_chain_alternates_between_two_places
// CHECK-SAME: sphere.arena_bytes = 384
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: 0>}
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: 192>}
// CHECK: sphere.kernel{{.*}} {sphere.arena_offsets = array<i64: 0>}
// CHECK: sphere.kernel{{.*}} streamed 1 {sphere.arena_offsets = array<i64: -1>}
func.func @a_chain_alternates_between_two_places(%x: !x, %w: !w) -> !x {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 1> : !x, !w -> !x
  %1 = sphere.disco_conv %0, %w from #grid to #grid basis <morlet, 1> : !x, !w -> !x
  %2 = sphere.disco_conv %1, %w from #grid to #grid basis <morlet, 1> : !x, !w -> !x
  %3 = sphere.disco_conv %2, %w from #grid to #grid basis <morlet, 1> : !x, !w -> !x
  return %3 : !x
}

// CHECK-LABEL: @a_reshaped_result_needs_no_arena
// CHECK-SAME: sphere.arena_bytes = 0
func.func @a_reshaped_result_needs_no_arena(%x: !x) -> tensor<35xf32> {
  %0 = math.exp %x : !x
  %1 = sphere.reshape %0 : !x -> tensor<35xf32>
  return %1 : tensor<35xf32>
}
