// RUN: sphere-opt %s --sphere-overlap-collectives | sphere-opt | FileCheck %s

#rows = #sphere.sharding<@mesh, [{}, {polar}, {}]>
#fields = #sphere.sharding<@mesh, [{polar}, {}, {}]>
!large = tensor<512x360x720xf32>
!small = tensor<8x8x8xf32>
module attributes {sphere.target = #sphere.target<cuda, arch = 90>} {
sphere.mesh @mesh <polar = 2>

// CHECK-LABEL: @each_chunk_is_computed_while_the_next_travels
// CHECK-COUNT-4: sphere.start
// CHECK: sphere.wait
// CHECK: math.tanh
// CHECK: sphere.wait
// CHECK: math.tanh
// CHECK: sphere.assemble
func.func @each_chunk_is_computed_while_the_next_travels(%x: !large {sphere.sharding = #rows}) -> (!large {sphere.sharding = #fields}) {
  %moved = sphere.collective %x <all_to_all of [512, 360, 720] from #rows to #fields> : !large
  %y = sphere.map(%moved[0, 1, 2] : !large) -> !large attributes {sphere.sharding = #fields} {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  return %y : !large
}

// CHECK-LABEL: @a_small_message_stays_whole
// CHECK-NOT: sphere.assemble
func.func @a_small_message_stays_whole(%x: !small {sphere.sharding = #rows}) -> (!small {sphere.sharding = #fields}) {
  %moved = sphere.collective %x <all_to_all of [8, 8, 8] from #rows to #fields> : !small
  %y = sphere.map(%moved[0, 1, 2] : !small) -> !small attributes {sphere.sharding = #fields} {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  return %y : !small
}

}
