// RUN: sphere-opt %s --sphere-overlap-collectives | sphere-opt | FileCheck %s

sphere.mesh @mesh <polar = 3>
#filter = #sphere.filter<centres = <equiangular, 61 x 8>, samples = <equiangular, 61 x 8>,
    basis = <morlet, 1 x 1>, norm = nodal, cutoff = 0.11, rules = v09, transposed = false>
#bands = #sphere.sharding<@mesh, [{polar}, {}]>
#groups = #sphere.sharding<@mesh, [{}, {polar}, {}]>
!x = tensor<1x61x8xf32>
!y = tensor<61x8xf32>
#halo = #sphere.sharding<@mesh, [{}, {polar at [[0, 23], [19, 43], [39, 61]]}, {}]>

// CHECK-LABEL: @the_interior_is_computed_while_the_edges_travel
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: %[[SENT:.*]] = sphere.start %[[X]], %[[X]] [#sphere.route<halo
// CHECK: sphere.banded{{.*}}{polar at {{\[}}[0, 19], [23, 39], [43, 61]]}
// CHECK: math.tanh
// CHECK: sphere.wait %[[SENT]]
// CHECK: sphere.banded{{.*}}{polar at {{\[}}[], [21, 23], [41, 43]]}
// CHECK: sphere.banded{{.*}}{polar at {{\[}}[19, 21], [39, 41], []]}
// CHECK: sphere.assemble {{.*}} axis 0
func.func @the_interior_is_computed_while_the_edges_travel(%x: !x {sphere.sharding = #groups}) -> (!y {sphere.sharding = #bands}) {
  %rings = sphere.collective %x <halo of [1, 61, 8] from #groups to #halo> : !x
  %filtered = sphere.banded summing %rings by #filter {sphere.sharding = #bands} : !x -> !y
  %y = sphere.map(%filtered[0, 1] : !y) -> !y attributes {sphere.sharding = #bands} {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  return %y : !y
}

#wide = #sphere.filter<centres = <equiangular, 61 x 8>, samples = <equiangular, 61 x 8>,
    basis = <morlet, 1 x 1>, norm = nodal, cutoff = 0.6, rules = v09, transposed = false>
#deep = #sphere.sharding<@mesh, [{}, {polar at [[0, 32], [10, 52], [30, 61]]}, {}]>

// CHECK-LABEL: @a_shard_that_is_mostly_edge_stays_whole
// CHECK: sphere.start %{{[^,]+}} [#sphere.route
// CHECK-NOT: sphere.assemble
// CHECK: return
func.func @a_shard_that_is_mostly_edge_stays_whole(%x: !x {sphere.sharding = #groups}) -> (!y {sphere.sharding = #bands}) {
  %rings = sphere.collective %x <halo of [1, 61, 8] from #groups to #deep> : !x
  %y = sphere.banded summing %rings by #wide {sphere.sharding = #bands} : !x -> !y
  return %y : !y
}

#whole = #sphere.sharding<@mesh, [{}, {}]>

// CHECK-LABEL: @other_work_goes_between_start_and_wait
// CHECK: sphere.start
// CHECK: math.exp
// CHECK: sphere.wait
// CHECK-NEXT: return
func.func @other_work_goes_between_start_and_wait(%x: !y {sphere.sharding = #bands})
    -> (!y {sphere.sharding = #whole}, !y {sphere.sharding = #bands}) {
  %all = sphere.collective %x <all_gather of [61, 8] from #bands to #whole> : !y
  %y = sphere.map(%x[0, 1] : !y) -> !y attributes {sphere.sharding = #bands} {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  return %all, %y : !y, !y
}
