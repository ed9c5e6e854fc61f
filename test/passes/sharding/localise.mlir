// RUN: sphere-opt %s --sphere-localise=rank=0 | sphere-opt | FileCheck %s --check-prefix=FIRST
// RUN: sphere-opt %s --sphere-localise=rank=1 | sphere-opt | FileCheck %s --check-prefix=MIDDLE
// RUN: not sphere-opt %s --sphere-localise=rank=3 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: there is no rank 3 on a mesh of 3

sphere.mesh @mesh <polar = 3>
#filter = #sphere.filter<centres = <equiangular, 61 x 8>, samples = <equiangular, 61 x 8>,
    basis = <morlet, 1 x 1>, norm = nodal, cutoff = 0.11, rules = v09, transposed = false>
#bands = #sphere.sharding<@mesh, [{polar}, {}]>
#groups = #sphere.sharding<@mesh, [{}, {polar}, {}]>
!x = tensor<1x61x8xf32>
!y = tensor<61x8xf32>
#interior = #sphere.sharding<@mesh, [{polar at [[0, 19], [23, 39], [43, 61]]}, {}]>
#north = #sphere.sharding<@mesh, [{polar at [[], [21, 23], [41, 43]]}, {}]>
#south = #sphere.sharding<@mesh, [{polar at [[19, 21], [39, 41], []]}, {}]>
#to_north = #sphere.route<halo of [1, 61, 8] from #groups to <@mesh, [{}, {polar at [[], [19, 25], [39, 45]]}, {}]>>
#to_south = #sphere.route<halo of [1, 61, 8] from #groups to <@mesh, [{}, {polar at [[17, 23], [37, 43], []]}, {}]>>

// FIRST-LABEL: @a_rank_keeps_its_interior_and_edges
// FIRST: sphere.wait %{{.*}} : tensor<0xf32>, tensor<1x6x8xf32>
// FIRST: sphere.assemble {{.*}} : tensor<19x8xf32>, tensor<2x8xf32> -> tensor<21x8xf32>

// MIDDLE-LABEL: @a_rank_keeps_its_interior_and_edges
// MIDDLE-SAME: %[[X:[^:]+]]: tensor<1x20x8xf32> {{.*}}sphere.shard = #sphere.shard<shape = [1, 61, 8], offset = [0, 21, 0], term = 0, terms = 1, replica = 0>
// MIDDLE-SAME: sphere.rank = 1
// MIDDLE: sphere.banded summing %[[X]] by #filter rings [21, 41, 23, 39]
// MIDDLE: sphere.banded summing %{{.*}}#0 by #filter rings [19, 25, 21, 23]
// MIDDLE: sphere.banded summing %{{.*}}#1 by #filter rings [37, 43, 39, 41]
func.func @a_rank_keeps_its_interior_and_edges(%x: !x {sphere.sharding = #groups}) -> (!y {sphere.sharding = #bands}) {
  %sent = sphere.start %x, %x [#to_north, #to_south] : !x, !x
  %interior = sphere.banded summing %x by #filter {sphere.sharding = #interior} : !x -> !y
  %halos:2 = sphere.wait %sent : !x, !x
  %north = sphere.banded summing %halos#0 by #filter {sphere.sharding = #north} : !x -> !y
  %south = sphere.banded summing %halos#1 by #filter {sphere.sharding = #south} : !x -> !y
  %y = sphere.assemble %north, %interior, %south axis 0 {sphere.sharding = #bands} : !y, !y, !y -> !y
  return %y : !y
}

#terms = #sphere.sharding<@mesh, [{}], partial {polar}>

// MIDDLE-LABEL: @a_mean_is_weighted_by_the_share_of_its_rank
// MIDDLE: sphere.map_reduce mean axes [0] of [20, 8]
// MIDDLE: arith.constant 0.3278688
func.func @a_mean_is_weighted_by_the_share_of_its_rank(%x: !y {sphere.sharding = #bands})
    -> (tensor<8xf32> {sphere.sharding = #terms}) {
  %y = sphere.map_reduce mean axes [0] of [61, 8](%x[0, 1] : !y) -> tensor<8xf32>
      attributes {sphere.reduced = #sphere.sharding<@mesh, [{}, {polar}]>, sphere.sharding = #terms} {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : tensor<8xf32>
}

// FIRST-LABEL: @one_term_alone_gets_the_constant
// FIRST: sphere.gather {{.*}} fill 7.0
// MIDDLE-LABEL: @one_term_alone_gets_the_constant
// MIDDLE-NOT: fill
// MIDDLE: return
func.func @one_term_alone_gets_the_constant(%x: tensor<4xf32> {sphere.sharding = #terms})
    -> (tensor<6xf32> {sphere.sharding = #terms}) {
  %y = sphere.gather %x at #sphere.runs<[-1, 0, 1, 0, 1, 4, -1, 0, 1] shift 1> axis 0 fill 7.0
      {sphere.sharding = #terms} : tensor<4xf32> -> tensor<6xf32>
  return %y : tensor<6xf32>
}
