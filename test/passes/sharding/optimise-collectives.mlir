// RUN: sphere-opt %s --split-input-file --sphere-shard | sphere-opt --split-input-file | FileCheck %s

sphere.mesh @mesh <a = 2>
#rows = #sphere.sharding<@mesh, [{a}, {}]>
#columns = #sphere.sharding<@mesh, [{}, {a}]>
!x = tensor<8x16xf32>

// CHECK-LABEL: @inverse_transposes_cancel
// CHECK-NEXT: sphere.collective pinned %arg0 <slice
// CHECK-NEXT: return
func.func @inverse_transposes_cancel(%x: !x {sphere.sharding = #rows}) -> !x {
  %0 = sphere.reshard %x to #columns : !x
  %1 = sphere.reshard %0 to #rows : !x
  return %1 : !x
}

// CHECK-LABEL: @an_op_between_two_pins_stays_between_them
// CHECK: sphere.collective pinned %arg0 <all_to_all
// CHECK: sphere.map{{.*}}[{}, {a}]
// CHECK: sphere.collective pinned %{{.*}} <all_to_all
func.func @an_op_between_two_pins_stays_between_them(%x: !x {sphere.sharding = #rows}) -> !x {
  %0 = sphere.reshard %x to #columns : !x
  %1 = math.exp %0 : !x
  %2 = sphere.reshard %1 to #rows : !x
  return %2 : !x
}

// CHECK-LABEL: @all_reduce_and_slice_are_a_reduce_scatter
// CHECK-NEXT: sphere.collective %arg0 <reduce_scatter
// CHECK-NEXT: return
func.func @all_reduce_and_slice_are_a_reduce_scatter(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{}, {}], partial {a}>})
    -> (!x {sphere.sharding = #rows}) {
  return %x : !x
}

// CHECK-LABEL: @a_tensor_is_sent_before_it_grows
// CHECK: sphere.collective %arg0 <all_to_all of [2, 8, 16]
// CHECK: sphere.contract
// CHECK-NEXT: return
func.func @a_tensor_is_sent_before_it_grows(%x: tensor<2x8x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {a}, {}]>}, %w: tensor<50x2xf32>)
    -> (tensor<50x8x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {}, {a}]>}) {
  %y = sphere.linear %x, %w axis 0 : tensor<2x8x16xf32>, tensor<50x2xf32> -> tensor<50x8x16xf32>
  return %y : tensor<50x8x16xf32>
}

// CHECK-LABEL: @and_after_it_shrinks
// CHECK-NEXT: sphere.contract
// CHECK-NEXT: sphere.collective %{{.*}} <all_to_all of [2, 8, 16]
func.func @and_after_it_shrinks(%x: tensor<50x8x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {a}, {}]>}, %w: tensor<2x50xf32>)
    -> (tensor<2x8x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {}, {a}]>}) {
  %y = sphere.linear %x, %w axis 0 : tensor<50x8x16xf32>, tensor<2x50xf32> -> tensor<2x8x16xf32>
  return %y : tensor<2x8x16xf32>
}

// CHECK-LABEL: @a_rank_computes_only_the_slice_that_it_keeps
// CHECK-NEXT: sphere.collective %arg0 <slice
// CHECK-NEXT: sphere.map{{.*}}[{a}, {}]
func.func @a_rank_computes_only_the_slice_that_it_keeps(%x: !x) -> (!x {sphere.sharding = #rows}) {
  %y = math.exp %x : !x
  return %y : !x
}

// CHECK-LABEL: @one_halo_serves_a_resample_and_the_stencil_after_it
// CHECK: sphere.collective %arg0 <halo of [2, 21, 16]
// CHECK-NOT: <halo
// CHECK: return
func.func @one_halo_serves_a_resample_and_the_stencil_after_it(
    %x: tensor<2x21x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {a}, {}]>}, %w: tensor<1x2x4xf32>) -> tensor<1x50x32xf32> {
  %0 = sphere.resample %x from <equiangular, 21 x 16> to <equiangular, 50 x 32> : tensor<2x21x16xf32> -> tensor<2x50x32xf32>
  %1 = sphere.disco_conv %0, %w from <equiangular, 50 x 32> to <equiangular, 50 x 32> basis <morlet, 2> algorithm fourier mix before
      : tensor<2x50x32xf32>, tensor<1x2x4xf32> -> tensor<1x50x32xf32>
  return %1 : tensor<1x50x32xf32>
}

// CHECK-LABEL: @small_messages_travel_together
// CHECK: sphere.map_reduce sum
// CHECK: sphere.map_reduce max
// CHECK: sphere.collective batch 0 %{{.*}} <reduce_scatter
// CHECK-NEXT: sphere.collective batch 0 %{{.*}} <all_reduce
func.func @small_messages_travel_together(%x: !x {sphere.sharding = #rows}) -> (tensor<16xf32>, tensor<16xf32>) {
  %0 = sphere.reduce sum %x axes [0] : !x -> tensor<16xf32>
  %1 = math.exp %0 : tensor<16xf32>
  %2 = sphere.reduce max %x axes [0] : !x -> tensor<16xf32>
  return %1, %2 : tensor<16xf32>, tensor<16xf32>
}

// -----

sphere.mesh @mesh <a = 6, b = 6>

// CHECK-LABEL: @many_ranks_scatter_and_gather
// CHECK-NEXT: <reduce_scatter {{.*}} to <@mesh, [{a, b}]>>
// CHECK-NEXT: <all_gather
func.func @many_ranks_scatter_and_gather(%x: tensor<9999xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}], partial {a, b}>}) -> tensor<9999xf32> {
  return %x : tensor<9999xf32>
}

// CHECK-LABEL: @or_reduce_along_one_mesh_axis_at_a_time
// CHECK-NEXT: <all_reduce {{.*}} to <@mesh, [], partial {a}>>
// CHECK-NEXT: <all_reduce {{.*}} to <@mesh, []>>
func.func @or_reduce_along_one_mesh_axis_at_a_time(%x: tensor<f32> {sphere.sharding = #sphere.sharding<@mesh, [], partial {a, b}>}) -> tensor<f32> {
  return %x : tensor<f32>
}
