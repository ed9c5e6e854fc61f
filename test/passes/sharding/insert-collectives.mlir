// RUN: sphere-opt %s --sphere-insert-collectives | sphere-opt | FileCheck %s

sphere.mesh @mesh <a = 2>
#rows = #sphere.sharding<@mesh, [{a}, {}]>
#columns = #sphere.sharding<@mesh, [{}, {a}]>
#bands = #sphere.sharding<@mesh, [{}, {a}, {}]>
#whole = #sphere.sharding<@mesh, [{}, {}]>
#filter = #sphere.filter<centres = <equiangular, 9 x 16>, samples = <equiangular, 9 x 16>,
    basis = <morlet, 1 x 1>, norm = nodal, cutoff = 0.8, rules = v09, transposed = false>
!x = tensor<9x16xf32>

// CHECK-LABEL: @each_change_has_its_kind
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[Y:[^:]+]]:
// CHECK: sphere.collective %[[X]] <all_to_all of [9, 16] from <@mesh, [{a}, {}]> to <@mesh, [{}, {a}]>>
// CHECK: sphere.collective %[[X]] <all_gather
// CHECK: sphere.collective %[[Y]] <slice
// CHECK-NEXT: return %{{.*}}, %{{.*}}, %{{.*}}, %[[X]]
func.func @each_change_has_its_kind(%x: !x {sphere.sharding = #rows}, %y: !x)
    -> (!x {sphere.sharding = #columns}, !x {sphere.sharding = #whole}, !x {sphere.sharding = #rows}, !x {sphere.sharding = #rows}) {
  return %x, %x, %y, %x : !x, !x, !x, !x
}

// CHECK-LABEL: @partial_sums_are_first_all_reduced
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[SUM:.*]] = sphere.collective %[[X]] <all_reduce
// CHECK: sphere.collective %[[SUM]] <slice
func.func @partial_sums_are_first_all_reduced(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{}, {}], partial {a}>})
    -> (!x {sphere.sharding = #rows}) {
  return %x : !x
}

// CHECK-LABEL: @a_reshard_is_pinned
// CHECK: sphere.collective pinned %{{.*}} <all_to_all
func.func @a_reshard_is_pinned(%x: !x {sphere.sharding = #rows}) -> (!x {sphere.sharding = #columns}) {
  %y = sphere.reshard %x to <@mesh, [{}, {a}]> : !x
  return %y : !x
}

// CHECK-LABEL: @a_stencil_needs_a_halo_of_the_rings_that_it_reaches
// CHECK: %[[HALO:.*]] = sphere.collective %{{.*}} <halo {{.*}} to <@mesh, [{a at {{\[}}[0, 7], [3, 9]]}, {}]>>
// CHECK: sphere.banded %[[HALO]]
func.func @a_stencil_needs_a_halo_of_the_rings_that_it_reaches(%x: !x {sphere.sharding = #rows})
    -> (tensor<1x9x16xf32> {sphere.sharding = #bands}) {
  %y = sphere.banded %x by #filter {sphere.sharding = #bands} : !x -> tensor<1x9x16xf32>
  return %y : tensor<1x9x16xf32>
}
