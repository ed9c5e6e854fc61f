// RUN: sphere-opt %s --split-input-file --sphere-choose-algorithms | FileCheck %s --check-prefix=FOLDED
// RUN: sphere-opt %s --split-input-file --sphere-shard | sphere-opt --split-input-file | FileCheck %s --check-prefix=SHARDED
// RUN: sphere-opt %s --split-input-file --sphere-pipeline | sphere-opt --split-input-file | FileCheck %s --check-prefix=FUSED

#grid = #sphere.grid<equiangular, 9 x 16>
!field = tensor<4x9x16xf32>

// FOLDED-LABEL: func.func @one_head_needs_two_projections(
// FOLDED-SAME: %[[X:[a-z0-9]+]]: tensor<4x9x16xf32>
// FOLDED: %[[Q:.*]] = sphere.linear %[[X]]
// FOLDED-NEXT: %[[O:.*]] = sphere.neighbourhood_attention %[[Q]], %[[X]], %[[X]] {{.*}} scale 5.000000e-01
// FOLDED: sphere.linear %[[O]]
// FOLDED-NEXT: return
func.func @one_head_needs_two_projections(%x: !field, %w: tensor<4x4xf32>, %b: tensor<4xf32>) -> !field {
  %q = sphere.linear %x, %w, %b axis 0 : !field, tensor<4x4xf32>, tensor<4xf32> -> !field
  %k = sphere.linear %x, %w, %b axis 0 : !field, tensor<4x4xf32>, tensor<4xf32> -> !field
  %v = sphere.linear %x, %w, %b axis 0 : !field, tensor<4x4xf32>, tensor<4xf32> -> !field
  %o = sphere.neighbourhood_attention %q, %k, %v from #grid to #grid : !field, !field, !field -> !field
  %y = sphere.linear %o, %w, %b axis 0 : !field, tensor<4x4xf32>, tensor<4xf32> -> !field
  return %y : !field
}

// -----

#grid = #sphere.grid<equiangular, 9 x 16>
!field = tensor<4x9x16xf32>

// The keys' side gives two gradients from one kernel, and no kernel computes the forward pass again.
// SHARDED-LABEL: func.func @the_backward_pass_gathers(
// SHARDED: sphere.attend normalises
// SHARDED: sphere.attend(
// SHARDED: sphere.attend exchanged
// SHARDED-NOT: sphere.attend
// FUSED-LABEL: func.func @the_backward_pass_gathers(
// FUSED-COUNT-1: sphere.attend normalises
// FUSED-NOT: sphere.attend normalises
// FUSED: sphere.attend exchanged
// FUSED-NEXT: sphere.gather
// FUSED-NEXT: sphere.gather
// FUSED-NEXT: sphere.yield %{{.*}}, %
func.func @the_backward_pass_gathers(%q: !field, %k: !field, %v: !field, %seed: !field) -> (!field, !field, !field) {
  %y = sphere.attention %q, %k, %v from #grid to #grid heads 2 : !field, !field, !field -> !field
  %dq = sphere.gradient %y by %q seed %seed : !field, !field, !field -> !field
  %dk = sphere.gradient %y by %k seed %seed : !field, !field, !field -> !field
  %dv = sphere.gradient %y by %v seed %seed : !field, !field, !field -> !field
  return %dq, %dk, %dv : !field, !field, !field
}

// -----

#grid = #sphere.grid<equiangular, 9 x 16>
!field = tensor<4x9x16xf32>
!packed = tensor<1x5x9x16xf32>

// SHARDED-LABEL: func.func @a_known_result_is_not_computed(
// SHARDED-NOT: normalises
// SHARDED: sphere.attend(
// SHARDED-NOT: sphere.attend
// SHARDED: return
func.func @a_known_result_is_not_computed(%q: !field, %k: !field, %given: !packed, %seed: !packed) -> !field {
  %y = sphere.attention %q, %k, %k from #grid to #grid {log_sums} : !field, !field, !field -> !packed
  %known = sphere.known %y as %given : !packed, !packed -> !packed
  %dq = sphere.gradient %known by %q seed %seed : !packed, !field, !packed -> !field
  return %dq : !field
}

// -----

sphere.mesh @mesh <azimuth = 2>
#halves = #sphere.sharding<@mesh, [{}, {}, {azimuth}]>
#grid = #sphere.grid<equiangular, 9 x 16>
!field = tensor<4x9x16xf32>

// The caps cover the two rings at each pole, and reach one column beyond a shard elsewhere.
// SHARDED-LABEL: func.func @a_halo_follows_the_caps(
// SHARDED: sphere.collective {{.*}} patches {{\[}}[0, 2, 0, 16, 2, 7, 0, 9, 2, 7, 15, 16, 7, 9, 0, 16], [0, 2, 0, 16, 2, 7, 0, 1, 2, 7, 7, 16, 7, 9, 0, 16]]
// FUSED-LABEL: func.func @a_halo_follows_the_caps(
// FUSED: sphere.attend {{.*}} part [0, 9, 0, 9, 0, 8]
func.func @a_halo_follows_the_caps(%x: !field {sphere.sharding = #halves}) -> (!field {sphere.sharding = #halves}) {
  %y = sphere.neighbourhood_attention %x, %x, %x from #grid to #grid : !field, !field, !field -> !field
  return %y : !field
}

// -----

// SHARDED-LABEL: func.func @a_slice_of_a_pads_fill_is_a_constant(
// SHARDED-NOT: sphere.gather
// SHARDED: arith.constant 2.0
func.func @a_slice_of_a_pads_fill_is_a_constant(%x: tensor<3xf32>) -> tensor<2xf32> {
  %padded = sphere.pad %x [0, 2] value 2.0 : tensor<3xf32> -> tensor<5xf32>
  %y = sphere.slice %padded axis 0 from 3 to 5 : tensor<5xf32> -> tensor<2xf32>
  return %y : tensor<2xf32>
}
