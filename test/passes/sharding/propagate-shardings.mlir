// RUN: sphere-opt %s --split-input-file --sphere-choose-algorithms --sphere-decompose \
// RUN:   --sphere-simplify --sphere-propagate-shardings | sphere-opt --split-input-file | FileCheck %s

sphere.mesh @mesh <polar = 2, azimuth = 3>
#tiles = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}, {azimuth}]>
!x = tensor<4x9x12xf32>

// CHECK-LABEL: @a_map_follows_its_sharded_operand
// CHECK-SAME: -> (tensor<4x9x12xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}, {azimuth}]>})
// CHECK: sphere.map{{.*}}<@mesh, [{}, {polar at [0, 2, 9]}, {azimuth}]>
func.func @a_map_follows_its_sharded_operand(%a: !x, %b: !x {sphere.sharding = #tiles}) -> !x {
  %y = arith.addf %a, %b : !x
  return %y : !x
}

// CHECK-LABEL: @a_reduction_leaves_partial_results_but_the_graph_does_not
// CHECK-SAME: -> (tensor<4x9xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}]>})
// CHECK: sphere.map_reduce max{{.*}}sphere.reduced = #sphere.sharding<@mesh, [{}, {}, {azimuth}]>
// CHECK-SAME: partial max {azimuth}
func.func @a_reduction_leaves_partial_results_but_the_graph_does_not(%x: !x {sphere.sharding = #tiles}) -> tensor<4x9xf32> {
  %y = sphere.reduce max %x axes [2] : !x -> tensor<4x9xf32>
  return %y : tensor<4x9xf32>
}

// CHECK-LABEL: @a_pad_keeps_elements_on_their_ranks
// CHECK: sphere.gather{{.*}}[{}, {polar at [0, 0, 6]}, {azimuth}]
// CHECK: sphere.gather{{.*}}[{}, {polar at [0, 0, 6]}, {azimuth at [0, 6, 10, 17]}]
func.func @a_pad_keeps_elements_on_their_ranks(%x: !x {sphere.sharding = #tiles}) -> tensor<4x6x17xf32> {
  %y = sphere.pad %x [2, 3, -3, 0] mode circular : !x -> tensor<4x6x17xf32>
  return %y : tensor<4x6x17xf32>
}

// CHECK-LABEL: @a_reshape_scales_the_boundaries
// CHECK: sphere.reshape{{.*}}[{}, {polar at [0, 24, 108]}]
func.func @a_reshape_scales_the_boundaries(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}, {}]>}) -> tensor<4x108xf32> {
  %y = sphere.reshape %x : !x -> tensor<4x108xf32>
  return %y : tensor<4x108xf32>
}

// -----

sphere.mesh @mesh <polar = 2, azimuth = 2>
#tiles = #sphere.sharding<@mesh, [{}, {polar}, {azimuth}]>
#grid = #sphere.grid<legendre_gauss, 80 x 32>
!x = tensor<8x80x32xf32>

// CHECK-LABEL: @longitude_shards_move_onto_rings_and_stay_there
// CHECK-COUNT-2: sphere.banded fourier{{.*}}[{}, {}, {polar, azimuth}, {}, {}]
func.func @longitude_shards_move_onto_rings_and_stay_there(%x: !x {sphere.sharding = #tiles}, %w: tensor<8x8x4xf32>) -> !x {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 2> algorithm fourier mix after : !x, tensor<8x8x4xf32> -> !x
  %1 = sphere.disco_conv %0, %w from #grid to #grid basis <morlet, 2> algorithm fourier mix after : !x, tensor<8x8x4xf32> -> !x
  return %1 : !x
}

// -----

sphere.mesh @mesh <a = 2>
#terms = #sphere.sharding<@mesh, [{}], partial {a}>
!x = tensor<64xf32>

// CHECK-LABEL: @linear_ops_carry_partial_sums
// CHECK: sphere.map{{.*}}[{}], partial {a}
func.func @linear_ops_carry_partial_sums(%a: !x {sphere.sharding = #terms}, %b: !x {sphere.sharding = #terms})
    -> (!x {sphere.sharding = #terms}) {
  %s = arith.constant dense<3.0> : !x
  %0 = arith.mulf %a, %s : !x
  %1 = arith.subf %0, %b : !x
  return %1 : !x
}

// CHECK-LABEL: @a_factor_that_may_be_infinite_does_not
// CHECK: sphere.map
// CHECK-NOT: partial
// CHECK: return
func.func @a_factor_that_may_be_infinite_does_not(%a: !x {sphere.sharding = #terms}, %s: !x) -> !x {
  %0 = arith.mulf %a, %s : !x
  return %0 : !x
}

// CHECK-LABEL: @others_do_not
// CHECK: sphere.map
// CHECK-NOT: partial
func.func @others_do_not(%a: !x {sphere.sharding = #terms}, %s: !x) -> !x {
  %0 = arith.addf %a, %s : !x
  return %0 : !x
}

// -----

sphere.mesh @mesh <a = 1>

// CHECK-LABEL: @one_rank_needs_no_reshard
// CHECK-NEXT: return %arg0
func.func @one_rank_needs_no_reshard(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = sphere.reshard %x to <@mesh, [{a}]> : tensor<4xf32>
  return %y : tensor<4xf32>
}
