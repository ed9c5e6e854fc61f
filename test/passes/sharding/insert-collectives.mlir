// RUN: sphere-opt %s --sphere-choose-algorithms --sphere-decompose --sphere-propagate-shardings \
// RUN:   --sphere-insert-collectives | sphere-opt | FileCheck %s

sphere.mesh @mesh <a = 2>
#rows = #sphere.sharding<@mesh, [{a}, {}]>
#columns = #sphere.sharding<@mesh, [{}, {a}]>
#whole = #sphere.sharding<@mesh, [{}, {}]>
!x = tensor<9x16xf32>

// CHECK-LABEL: @each_change_has_its_kind
// CHECK: sphere.collective %arg0 <all_to_all of [9, 16] from <@mesh, [{a}, {}]> to <@mesh, [{}, {a}]>>
// CHECK: sphere.collective %arg0 <all_gather
// CHECK: sphere.collective %arg1 <slice
// CHECK-NEXT: return %{{.*}}, %{{.*}}, %{{.*}}, %arg0
func.func @each_change_has_its_kind(%x: !x {sphere.sharding = #rows}, %y: !x)
    -> (!x {sphere.sharding = #columns}, !x {sphere.sharding = #whole}, !x {sphere.sharding = #rows}, !x) {
  return %x, %x, %y, %x : !x, !x, !x, !x
}

// CHECK-LABEL: @partial_sums_are_first_all_reduced
// CHECK: %[[SUM:.*]] = sphere.collective %arg0 <all_reduce
// CHECK: sphere.collective %[[SUM]] <slice
func.func @partial_sums_are_first_all_reduced(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{}, {}], partial {a}>})
    -> (!x {sphere.sharding = #rows}) {
  return %x : !x
}

// CHECK-LABEL: @a_reshard_is_pinned
// CHECK: sphere.collective pinned %arg0 <all_to_all
func.func @a_reshard_is_pinned(%x: !x {sphere.sharding = #rows}) -> !x {
  %y = sphere.reshard %x to <@mesh, [{}, {a}]> : !x
  return %y : !x
}

// CHECK-LABEL: @a_stencil_needs_a_halo_of_the_rings_that_it_reaches
// CHECK: %[[HALO:.*]] = sphere.collective %arg0 <halo {{.*}} to <@mesh, [{}, {a at {{\[}}[0, 7], [3, 9]]}, {}]>>
// CHECK: sphere.banded %[[HALO]]
func.func @a_stencil_needs_a_halo_of_the_rings_that_it_reaches(
    %x: tensor<1x9x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {a}, {}]>}, %w: tensor<1x1x1xf32>) -> tensor<1x9x16xf32> {
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 1>
      cutoff 0.8 algorithm direct mix after schedule halo : tensor<1x9x16xf32>, tensor<1x1x1xf32> -> tensor<1x9x16xf32>
  return %y : tensor<1x9x16xf32>
}
