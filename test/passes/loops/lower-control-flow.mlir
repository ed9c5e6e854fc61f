// RUN: sphere-opt %s --split-input-file --sphere-lower-control-flow | FileCheck %s

// CHECK-NOT: func.func private
// CHECK-LABEL: func.func @inlines_each_call(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: %[[ONCE:.+]] = math.tanh %[[X]]
// CHECK-NEXT: %[[TWICE:.+]] = math.tanh %[[ONCE]]
// CHECK-NEXT: return %[[TWICE]]
func.func private @act(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = math.tanh %x : tensor<3xf32>
  return %y : tensor<3xf32>
}
func.func @inlines_each_call(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = call @act(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %z = call @act(%y) : (tensor<3xf32>) -> tensor<3xf32>
  return %z : tensor<3xf32>
}

// -----

// CHECK-LABEL: func.func @pins_the_shardings_of_a_callee(
// CHECK-NEXT: sphere.reshard {{.+}} to <@mesh, [{p}]>
sphere.mesh @mesh <p = 2>
func.func private @split(%x: tensor<3xf32> {sphere.sharding = #sphere.sharding<@mesh, [{p}]>})
    -> tensor<3xf32> {
  return %x : tensor<3xf32>
}
func.func @pins_the_shardings_of_a_callee(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = call @split(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// CHECK-LABEL: func.func @carries_scans_shares_and_stacks(
// CHECK-SAME: %[[X:[^:]+]]: {{[^%]+}} %[[W:[^:]+]]: {{[^%]+}} %[[ALL:[^:]+]]:
// CHECK: %[[LOOP:.+]]:2 = sphere.loop 5 carries(%[[X]]) scans(%[[ALL]]) shares(%[[W]])
// CHECK-NEXT: func.func @body(%[[STATE:[^:]+]]: tensor<3xf32>, %[[ENTRY:[^:]+]]: tensor<3xf32>, %[[SHARED:[^:]+]]:
// CHECK-NEXT: %[[NEXT:.+]] = math.fma %[[STATE]], %[[SHARED]], %[[ENTRY]]
// CHECK-NEXT: return %[[NEXT]], %[[STATE]]
// CHECK: return %[[LOOP]]#1, %[[LOOP]]#0
!x = tensor<3xf32>
!all = tensor<5x3xf32>
func.func @carries_scans_shares_and_stacks(%x: !x, %w: !x, %all: !all) -> (!all, !x) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %y:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%stack = %all, %s = %x) -> (!all, !x) {
    %entry = tensor.extract_slice %all[%i, 0] [1, 3] [1, 1] : !all to !x
    %next = math.fma %s, %w, %entry : !x
    %filled = tensor.insert_slice %s into %stack[%i, 0] [1, 3] [1, 1] : !x into !all
    scf.yield %filled, %next : !all, !x
  }
  return %y#0, %y#1 : !all, !x
}

// -----

// CHECK-LABEL: func.func @drops_a_loop_without_trips(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @drops_a_loop_without_trips(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c1 = arith.constant 1 : i32
  %y = scf.for %i = %c1 to %c1 step %c1 iter_args(%s = %x) -> tensor<3xf32> : i32 {
    %next = math.tanh %s : tensor<3xf32>
    scf.yield %next : tensor<3xf32>
  }
  return %y : tensor<3xf32>
}
