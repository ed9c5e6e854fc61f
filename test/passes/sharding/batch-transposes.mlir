// RUN: sphere-opt %s --sphere-optimise-collectives | FileCheck %s

sphere.mesh @mesh <polar = 2>
#rows = #sphere.sharding<@mesh, [{polar}, {}]>
#columns = #sphere.sharding<@mesh, [{}, {polar}]>
#work = #sphere.sharding<@mesh, [{}, {polar by work}]>
!x = tensor<256x256xf64>
!large = tensor<1024x1024xf64>

// The second field's way there is written after the first one's way back.
// CHECK-LABEL: @transposes_join_across_those_between_them
// CHECK-SAME: {polar by work}
// CHECK-NEXT: sphere.collective {{.*}}batch 0 %arg0 {{.*}} from <@mesh, [{}, {polar{{.*}}}]> to <@mesh, [{polar}, {}]>
// CHECK-NEXT: sphere.collective {{.*}}batch 0 %arg1
// CHECK: sphere.collective {{.*}}batch 1
// CHECK-NEXT: sphere.collective {{.*}}batch 1
// CHECK-NEXT: return
func.func @transposes_join_across_those_between_them(%a: !x {sphere.sharding = #work}, %b: !x {sphere.sharding = #work})
    -> (!x {sphere.sharding = #work}, !x {sphere.sharding = #work}) {
  %0 = sphere.collective pinned %a <all_to_all of [256, 256] from #work to #rows> : !x
  %1 = sphere.map(%0[0, 1] : !x) -> !x attributes {sphere.sharding = #rows} {
  ^bb0(%x: f64):
    %r = math.exp %x : f64
    sphere.yield %r : f64
  }
  %2 = sphere.collective %1 <all_to_all of [256, 256] from #rows to #work> : !x
  %3 = sphere.collective pinned %b <all_to_all of [256, 256] from #work to #rows> : !x
  %4 = sphere.map(%3[0, 1] : !x) -> !x attributes {sphere.sharding = #rows} {
  ^bb0(%x: f64):
    %r = math.exp %x : f64
    sphere.yield %r : f64
  }
  %5 = sphere.collective %4 <all_to_all of [256, 256] from #rows to #work> : !x
  return %2, %5 : !x, !x
}

// CHECK-LABEL: @large_transposes_travel_alone
// CHECK-NOT: batch
func.func @large_transposes_travel_alone(%a: !large {sphere.sharding = #rows}, %b: !large {sphere.sharding = #rows})
    -> (!large {sphere.sharding = #columns}, !large {sphere.sharding = #columns}) {
  %0 = sphere.collective %a <all_to_all of [1024, 1024] from #rows to #columns> : !large
  %1 = sphere.collective %b <all_to_all of [1024, 1024] from #rows to #columns> : !large
  return %0, %1 : !large, !large
}
