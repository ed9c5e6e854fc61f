// RUN: sphere-opt %s --split-input-file --sphere-shard | FileCheck %s

// The transform needs whole rings, so the state travels before and after the loop, and not in it.
// CHECK-LABEL: func.func @carries_what_suits_the_body(
// CHECK: sphere.collective {{.+}} <all_to_all
// CHECK: sphere.loop 5
// CHECK-NOT: sphere.collective
// CHECK: return
// CHECK: sphere.collective {{.+}} <all_to_all
sphere.mesh @mesh <p = 2>
#columns = #sphere.sharding<@mesh, [{}, {p}]>
!x = tensor<6x16xf32>
!c = tensor<6x9xcomplex<f32>>
func.func @carries_what_suits_the_body(%x: !x {sphere.sharding = #columns})
    -> (!x {sphere.sharding = #columns}) {
  %y = sphere.loop 5 carries(%x) scans() shares() : (!x) -> !x {
    func.func @body(%s: !x) -> !x {
      %c = sphere.rfft %s : !x -> !c
      %back = sphere.irfft %c points 16 : !c -> !x
      %next = math.sin %back : !x
      return %next : !x
    }
  }
  return %y : !x
}

// -----

// CHECK-LABEL: func.func @adds_up_terms_once(
// CHECK: sphere.loop 5
// CHECK-NOT: sphere.collective
// CHECK: return
// CHECK: sphere.collective {{.+}} <all_reduce
sphere.mesh @mesh <p = 2>
!all = tensor<5x8xf32>
func.func @adds_up_terms_once(%start: tensor<f32>,
    %all: !all {sphere.sharding = #sphere.sharding<@mesh, [{}, {p}]>}) -> tensor<f32> {
  %y = sphere.loop 5 carries(%start) scans(%all) shares() : (tensor<f32>, !all) -> tensor<f32> {
    func.func @body(%total: tensor<f32>, %entry: tensor<8xf32>) -> tensor<f32> {
      %sum = sphere.reduce sum %entry axes [0] : tensor<8xf32> -> tensor<f32>
      %next = arith.addf %total, %sum : tensor<f32>
      return %next : tensor<f32>
    }
  }
  return %y : tensor<f32>
}
