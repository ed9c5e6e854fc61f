// RUN: sphere-opt %s --sphere-shard --sphere-overlap-collectives -o %t
// RUN: FileCheck %s --check-prefix=OVERLAP < %t
// RUN: sphere-opt %t --sphere-localise=rank=0 | sphere-opt | FileCheck %s --check-prefix=FIRST
// RUN: sphere-opt %t --sphere-localise=rank=1 | sphere-opt | FileCheck %s --check-prefix=MIDDLE
// RUN: sphere-opt %s --sphere-pipeline=rank=1 | sphere-opt | FileCheck %s --check-prefix=FUSED
// RUN: not sphere-opt %t --sphere-localise=rank=3 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: there is no rank 3 on a mesh of 3

sphere.mesh @mesh <polar = 3>
#bands = #sphere.sharding<@mesh, [{}, {polar}, {}]>
#grid = #sphere.grid<equiangular, 61 x 8>
!x = tensor<1x61x8xf32>

// OVERLAP-LABEL: @the_interior_is_computed_while_the_edges_travel
// OVERLAP-NEXT: %[[SENT:.*]] = sphere.start %arg0, %arg0 [#sphere.route<halo
// OVERLAP: sphere.banded{{.*}}{polar at {{\[}}[0, 19], [23, 39], [43, 61]]}
// OVERLAP: math.tanh
// OVERLAP: sphere.wait %[[SENT]]
// OVERLAP: sphere.banded{{.*}}{polar at {{\[}}[], [21, 23], [41, 43]]}
// OVERLAP: sphere.banded{{.*}}{polar at {{\[}}[19, 21], [39, 41], []]}
// OVERLAP: sphere.assemble {{.*}} axis 1

// FIRST-LABEL: @the_interior_is_computed_while_the_edges_travel
// FIRST: sphere.wait %{{.*}} : tensor<0xf32>, tensor<1x6x8xf32>
// FIRST: sphere.assemble {{.*}} : tensor<1x19x8xf32>, tensor<1x2x8xf32> -> tensor<1x21x8xf32>

// MIDDLE-LABEL: @the_interior_is_computed_while_the_edges_travel
// MIDDLE-SAME: %arg0: tensor<1x20x8xf32> {sphere.shard = #sphere.shard<shape = [1, 61, 8], offset = [0, 21, 0], term = 0, terms = 1, replica = 0>}
// MIDDLE-SAME: sphere.rank = 1
// MIDDLE: sphere.banded %arg0 by #filter rings [21, 41, 23, 39]
// MIDDLE: sphere.banded %{{.*}}#0 by #filter rings [19, 25, 21, 23]
// MIDDLE: sphere.banded %{{.*}}#1 by #filter rings [37, 43, 39, 41]

// The pieces are written straight to the result; only the halos are in the arena.
// FUSED-LABEL: @the_interior_is_computed_while_the_edges_travel
// FUSED-SAME: sphere.arena_bytes = 384
// FUSED-COUNT-3: sphere.kernel
// FUSED-NOT: sphere.kernel
// FUSED: sphere.assemble {{.*}} {sphere.arena_offsets = array<i64: -1>}
func.func @the_interior_is_computed_while_the_edges_travel(%x: !x {sphere.sharding = #bands}, %w: tensor<1x1x1xf32>) -> !x {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 1> cutoff 0.11 algorithm direct mix after schedule halo
      : !x, tensor<1x1x1xf32> -> !x
  %1 = math.tanh %0 : !x
  return %1 : !x
}

// OVERLAP-LABEL: @a_shard_that_is_mostly_edge_stays_whole
// OVERLAP: sphere.start %arg0 [
// OVERLAP-NOT: sphere.assemble
// OVERLAP: return
func.func @a_shard_that_is_mostly_edge_stays_whole(%x: !x {sphere.sharding = #bands}, %w: tensor<1x1x1xf32>) -> !x {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 1> cutoff 0.6 schedule halo : !x, tensor<1x1x1xf32> -> !x
  return %0 : !x
}

// OVERLAP-LABEL: @other_work_goes_between_start_and_wait
// OVERLAP: sphere.start
// OVERLAP: math.exp
// OVERLAP: sphere.wait
// OVERLAP-NEXT: return

// MIDDLE-LABEL: @other_work_goes_between_start_and_wait
// MIDDLE: sphere.map_reduce mean axes [1] of [1, 20, 8]
// MIDDLE: arith.constant 0.3278688
func.func @other_work_goes_between_start_and_wait(%x: !x {sphere.sharding = #bands}) -> (tensor<1x8xf32>, !x) {
  %0 = sphere.reduce mean %x axes [1] : !x -> tensor<1x8xf32>
  %1 = math.exp %x : !x
  return %0, %1 : tensor<1x8xf32>, !x
}

// FIRST-LABEL: @one_term_alone_gets_the_constant
// FIRST: sphere.gather {{.*}} fill 7.0
// MIDDLE-LABEL: @one_term_alone_gets_the_constant
// MIDDLE-NOT: fill
// MIDDLE: return
#terms = #sphere.sharding<@mesh, [{}], partial {polar}>
func.func @one_term_alone_gets_the_constant(%x: tensor<4xf32> {sphere.sharding = #terms}) -> (tensor<6xf32> {sphere.sharding = #terms}) {
  %0 = sphere.pad %x [1, 1] value 7.0 : tensor<4xf32> -> tensor<6xf32>
  return %0 : tensor<6xf32>
}
