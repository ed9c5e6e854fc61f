// RUN: sphere-opt %s --split-input-file --sphere-propagate-shardings | sphere-opt --split-input-file | FileCheck %s

sphere.mesh @mesh <polar = 2, azimuth = 3>
#tiles = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}, {azimuth}]>
!x = tensor<4x9x12xf32>

// CHECK-LABEL: @a_map_follows_its_sharded_operand
// CHECK-SAME: -> (tensor<4x9x12xf32> {{.*}}sphere.sharding = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}, {azimuth}]>})
// CHECK: sphere.map{{.*}}<@mesh, [{}, {polar at [0, 2, 9]}, {azimuth}]>
func.func @a_map_follows_its_sharded_operand(%w: !x, %x: !x {sphere.sharding = #tiles}) -> !x {
  %y = sphere.map(%w[0, 1, 2] : !x, %x[0, 1, 2] : !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !x
}

// CHECK-LABEL: @a_reduction_leaves_partial_results_but_the_graph_does_not
// CHECK-SAME: -> (tensor<4x9xf32> {{.*}}sphere.sharding = #sphere.sharding<@mesh, [{}, {polar at [0, 2, 9]}]>})
// CHECK: sphere.map_reduce max{{.*}}sphere.reduced = #sphere.sharding<@mesh, [{}, {}, {azimuth}]>
// CHECK-SAME: partial max {azimuth}
func.func @a_reduction_leaves_partial_results_but_the_graph_does_not(%x: !x {sphere.sharding = #tiles}) -> tensor<4x9xf32> {
  %y = sphere.map_reduce max axes [2] of [4, 9, 12](%x[0, 1, 2] : !x) -> tensor<4x9xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : tensor<4x9xf32>
}

// CHECK-LABEL: @a_pad_keeps_elements_on_their_ranks
// CHECK: sphere.gather{{.*}}[{}, {polar at [0, 0, 6]}, {azimuth}]
// CHECK: sphere.gather{{.*}}[{}, {polar at [0, 0, 6]}, {azimuth at [0, 6, 10, 17]}]
func.func @a_pad_keeps_elements_on_their_ranks(%x: !x {sphere.sharding = #tiles}) -> tensor<4x6x17xf32> {
  %cropped = sphere.gather %x at #sphere.runs<[3, 1, 6] shift -3> axis 1 : !x -> tensor<4x6x12xf32>
  %y = sphere.gather %cropped at #sphere.runs<[10, 1, 2, 0, 1, 12, 0, 1, 3] shift 2> axis 2 : tensor<4x6x12xf32> -> tensor<4x6x17xf32>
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
#filter = #sphere.filter<centres = <legendre_gauss, 80 x 32>, samples = <legendre_gauss, 80 x 32>,
    basis = <morlet, 2 x 2>, norm = nodal, cutoff = 0.04, rules = v09, transposed = false>
!x = tensor<8x80x32xf32>
!w = tensor<8x8x4xf32>
!modes = tensor<8x80x2x17xf32>
!features = tensor<8x4x80x2x17xf32>

// CHECK-LABEL: @longitude_shards_move_onto_rings_and_stay_there
// CHECK-COUNT-2: sphere.banded fourier{{.*}}[{}, {}, {polar, azimuth}, {}, {}]
func.func @longitude_shards_move_onto_rings_and_stay_there(%x: !x {sphere.sharding = #tiles}, %w: !w) -> !x {
  %modes = sphere.fft %x : !x -> !modes
  %first = sphere.banded fourier %modes by #filter : !modes -> !features
  %hidden = sphere.contract %w[0, 4, 5], %first[4, 5, 1, 2, 3] : !w, !features -> !modes
  %second = sphere.banded fourier %hidden by #filter : !modes -> !features
  %mixed = sphere.contract %w[0, 4, 5], %second[4, 5, 1, 2, 3] : !w, !features -> !modes
  %y = sphere.fft adjoint %mixed : !modes -> !x
  return %y : !x
}

// -----

sphere.mesh @mesh <a = 2>
#terms = #sphere.sharding<@mesh, [{}], partial {a}>
!x = tensor<64xf32>

// CHECK-LABEL: @linear_ops_carry_partial_sums
// CHECK: sphere.map{{.*}}[{}], partial {a}
func.func @linear_ops_carry_partial_sums(%x: !x {sphere.sharding = #terms}, %z: !x {sphere.sharding = #terms})
    -> (!x {sphere.sharding = #terms}) {
  %y = sphere.map(%x[0] : !x, %z[0] : !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %three = arith.constant 3.0 : f32
    %scaled = arith.mulf %a, %three : f32
    %r = arith.subf %scaled, %b : f32
    sphere.yield %r : f32
  }
  return %y : !x
}

// CHECK-LABEL: @a_factor_that_may_be_infinite_does_not
// CHECK: sphere.map
// CHECK-NOT: partial
// CHECK: return
func.func @a_factor_that_may_be_infinite_does_not(%x: !x {sphere.sharding = #terms}, %s: !x) -> !x {
  %y = sphere.map(%x[0] : !x, %s[0] : !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !x
}

// CHECK-LABEL: @others_do_not
// CHECK: sphere.map
// CHECK-NOT: partial
func.func @others_do_not(%x: !x {sphere.sharding = #terms}, %s: !x) -> !x {
  %y = sphere.map(%x[0] : !x, %s[0] : !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !x
}

#halves = #sphere.sharding<@mesh, [{a}]>

// CHECK-LABEL: @an_update_keeps_the_sharding_of_its_argument
// CHECK-SAME: -> (tensor<64xf32> {{.*}}sphere.sharding = #sphere.sharding<@mesh, [{}]>
func.func @an_update_keeps_the_sharding_of_its_argument(%w: !x, %g: !x {sphere.sharding = #halves})
    -> (!x {sphere.updates = 0}) {
  %new = sphere.map(%w[0] : !x, %g[0] : !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.subf %a, %b : f32
    sphere.yield %r : f32
  }
  return %new : !x
}

// -----

sphere.mesh @mesh <a = 1>

// CHECK-LABEL: @one_rank_needs_no_reshard
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @one_rank_needs_no_reshard(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = sphere.reshard %x to <@mesh, [{a}]> : tensor<4xf32>
  return %y : tensor<4xf32>
}
