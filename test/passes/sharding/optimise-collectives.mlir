// RUN: sphere-opt %s --split-input-file --sphere-optimise-collectives | sphere-opt --split-input-file | FileCheck %s

sphere.mesh @mesh <a = 2>
#rows = #sphere.sharding<@mesh, [{a}, {}]>
#columns = #sphere.sharding<@mesh, [{}, {a}]>
#whole = #sphere.sharding<@mesh, [{}, {}]>
#terms = #sphere.sharding<@mesh, [{}, {}], partial {a}>
!x = tensor<8x16xf32>

// CHECK-LABEL: @inverse_transposes_cancel
// CHECK-NEXT: sphere.collective pinned %{{.*}} <slice
// CHECK-NEXT: return
func.func @inverse_transposes_cancel(%x: !x {sphere.sharding = #rows}) -> (!x {sphere.sharding = #rows}) {
  %there = sphere.collective pinned %x <all_to_all of [8, 16] from #rows to #columns> : !x
  %back = sphere.collective pinned %there <all_to_all of [8, 16] from #columns to #rows> : !x
  return %back : !x
}

// CHECK-LABEL: @an_op_between_two_pins_stays_between_them
// CHECK: sphere.collective pinned %{{.*}} <all_to_all
// CHECK: sphere.map{{.*}}[{}, {a}]
// CHECK: sphere.collective pinned %{{.*}} <all_to_all
func.func @an_op_between_two_pins_stays_between_them(%x: !x {sphere.sharding = #rows}) -> (!x {sphere.sharding = #rows}) {
  %there = sphere.collective pinned %x <all_to_all of [8, 16] from #rows to #columns> : !x
  %y = sphere.map(%there[0, 1] : !x) -> !x attributes {sphere.sharding = #columns} {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  %back = sphere.collective pinned %y <all_to_all of [8, 16] from #columns to #rows> : !x
  return %back : !x
}

// CHECK-LABEL: @all_reduce_and_slice_are_a_reduce_scatter
// CHECK-NEXT: sphere.collective %{{.*}} <reduce_scatter
// CHECK-NEXT: return
func.func @all_reduce_and_slice_are_a_reduce_scatter(%x: !x {sphere.sharding = #terms}) -> (!x {sphere.sharding = #rows}) {
  %sum = sphere.collective %x <all_reduce of [8, 16] from #terms to #whole> : !x
  %y = sphere.collective %sum <slice of [8, 16] from #whole to #rows> : !x
  return %y : !x
}

// CHECK-LABEL: @a_rank_computes_only_the_slice_that_it_keeps
// CHECK-NEXT: sphere.collective %{{.*}} <slice
// CHECK-NEXT: sphere.map{{.*}}[{a}, {}]
func.func @a_rank_computes_only_the_slice_that_it_keeps(%x: !x) -> (!x {sphere.sharding = #rows}) {
  %all = sphere.map(%x[0, 1] : !x) -> !x attributes {sphere.sharding = #whole} {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  %y = sphere.collective %all <slice of [8, 16] from #whole to #rows> : !x
  return %y : !x
}

#maxima = #sphere.sharding<@mesh, [{}], partial max {a}>
#vector = #sphere.sharding<@mesh, [{}]>

// CHECK-LABEL: @small_messages_travel_together
// CHECK-NEXT: sphere.map_reduce max
// CHECK: sphere.collective batch 0 %{{.*}} <reduce_scatter
// CHECK-NEXT: sphere.collective batch 0 %{{.*}} <all_reduce
// CHECK-NEXT: sphere.map
func.func @small_messages_travel_together(%x: !x {sphere.sharding = #terms}, %z: !x {sphere.sharding = #rows})
    -> (!x {sphere.sharding = #rows}, tensor<16xf32> {sphere.sharding = #vector}) {
  %sum = sphere.collective %x <reduce_scatter of [8, 16] from #terms to #rows> : !x
  %y = sphere.map(%sum[0, 1] : !x) -> !x attributes {sphere.sharding = #rows} {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  %own = sphere.map_reduce max axes [0] of [8, 16](%z[0, 1] : !x) -> tensor<16xf32>
      attributes {sphere.reduced = #columns, sphere.sharding = #maxima} {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  %largest = sphere.collective %own <all_reduce of [16] from #maxima to #vector> : tensor<16xf32>
  return %y, %largest : !x, tensor<16xf32>
}

#bands = #sphere.sharding<@mesh, [{}, {a}, {}]>
#sectors = #sphere.sharding<@mesh, [{}, {}, {a}]>
!narrow = tensor<2x8x16xf32>
!wide = tensor<50x8x16xf32>

// CHECK-LABEL: @a_tensor_is_sent_before_it_grows
// CHECK-NEXT: sphere.collective %{{.*}} <all_to_all of [2, 8, 16]
// CHECK: sphere.contract
// CHECK-NEXT: return
func.func @a_tensor_is_sent_before_it_grows(%x: !narrow {sphere.sharding = #bands}, %w: tensor<50x2xf32>)
    -> (!wide {sphere.sharding = #sectors}) {
  %mixed = sphere.contract %w[0, 3], %x[3, 1, 2] {sphere.sharding = #bands} : tensor<50x2xf32>, !narrow -> !wide
  %y = sphere.collective %mixed <all_to_all of [50, 8, 16] from #bands to #sectors> : !wide
  return %y : !wide
}

// CHECK-LABEL: @and_after_it_shrinks
// CHECK-NEXT: sphere.contract
// CHECK-NEXT: sphere.collective %{{.*}} <all_to_all of [2, 8, 16]
func.func @and_after_it_shrinks(%x: !wide {sphere.sharding = #bands}, %w: tensor<2x50xf32>)
    -> (!narrow {sphere.sharding = #sectors}) {
  %mixed = sphere.contract %w[0, 3], %x[3, 1, 2] {sphere.sharding = #bands} : tensor<2x50xf32>, !wide -> !narrow
  %y = sphere.collective %mixed <all_to_all of [2, 8, 16] from #bands to #sectors> : !narrow
  return %y : !narrow
}

#filter = #sphere.filter<centres = <equiangular, 50 x 16>, samples = <equiangular, 50 x 16>,
    basis = <morlet, 1 x 1>, norm = nodal, cutoff = 0.07, rules = v09, transposed = false>
#north = #sphere.sharding<@mesh, [{a at [[0, 10], [10, 20]]}, {}]>
#south = #sphere.sharding<@mesh, [{a at [[1, 11], [11, 21]]}, {}]>
#halo = #sphere.sharding<@mesh, [{a at [[0, 26], [24, 50]]}, {}]>
!coarse = tensor<21x16xf32>
!fine = tensor<50x16xf32>

// CHECK-LABEL: @one_halo_serves_a_resample_and_the_stencil_after_it
// CHECK: sphere.collective %{{.*}} <halo of [21, 16]
// CHECK-NOT: <halo
// CHECK: return
func.func @one_halo_serves_a_resample_and_the_stencil_after_it(%x: !coarse {sphere.sharding = #rows})
    -> (tensor<1x50x16xf32> {sphere.sharding = #bands}) {
  %for_low = sphere.collective %x <halo of [21, 16] from #rows to #north> : !coarse
  %low = sphere.gather %for_low at #sphere.profile<ring_low, <equiangular, 21 x 16> to <equiangular, 50 x 16>>
      axis 0 {sphere.sharding = #rows} : !coarse -> !fine
  %for_high = sphere.collective %x <slice of [21, 16] from #rows to #south> : !coarse
  %high = sphere.gather %for_high at #sphere.profile<ring_high, <equiangular, 21 x 16> to <equiangular, 50 x 16>>
      axis 0 {sphere.sharding = #rows} : !coarse -> !fine
  %blend = sphere.map(%low[0, 1] : !fine, %high[0, 1] : !fine) -> !fine attributes {sphere.sharding = #rows} {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    sphere.yield %r : f32
  }
  %rings = sphere.collective %blend <halo of [50, 16] from #rows to #halo> : !fine
  %y = sphere.banded %rings by #filter {sphere.sharding = #bands} : !fine -> tensor<1x50x16xf32>
  return %y : tensor<1x50x16xf32>
}

// -----

sphere.mesh @mesh <a = 6, b = 6>
#terms = #sphere.sharding<@mesh, [{}], partial {a, b}>
#whole = #sphere.sharding<@mesh, [{}]>

// CHECK-LABEL: @many_ranks_scatter_and_gather
// CHECK-NEXT: <reduce_scatter {{.*}} to <@mesh, [{a, b}]>>
// CHECK-NEXT: <all_gather
func.func @many_ranks_scatter_and_gather(%x: tensor<9999xf32> {sphere.sharding = #terms})
    -> (tensor<9999xf32> {sphere.sharding = #whole}) {
  %y = sphere.collective %x <all_reduce of [9999] from #terms to #whole> : tensor<9999xf32>
  return %y : tensor<9999xf32>
}

// CHECK-LABEL: @or_reduce_along_one_mesh_axis_at_a_time
// CHECK-NEXT: <all_reduce {{.*}} to <@mesh, [{}], partial {a}>>
// CHECK-NEXT: <all_reduce {{.*}} to <@mesh, [{}]>>
func.func @or_reduce_along_one_mesh_axis_at_a_time(%x: tensor<1xf32> {sphere.sharding = #terms})
    -> (tensor<1xf32> {sphere.sharding = #whole}) {
  %y = sphere.collective %x <all_reduce of [1] from #terms to #whole> : tensor<1xf32>
  return %y : tensor<1xf32>
}
