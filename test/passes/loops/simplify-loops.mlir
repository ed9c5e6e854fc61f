// RUN: sphere-opt %s --split-input-file --sphere-decompose --sphere-simplify | FileCheck %s

// CHECK-LABEL: func.func @hoists_work_and_sinks_its_broadcast(
// CHECK: %[[SMALL:.+]] = sphere.map({{.+}}) -> tensor<3xf32>
// CHECK: math.exp
// CHECK: sphere.loop 5 carries({{.+}}) scans() shares(%[[SMALL]])
// CHECK-NOT: math.exp
!x = tensor<3x7xf32>
func.func @hoists_work_and_sinks_its_broadcast(%x: !x, %w: tensor<3xf32>) -> !x {
  %y = sphere.loop 5 carries(%x) scans() shares(%w) : (!x, tensor<3xf32>) -> !x {
    func.func @body(%s: !x, %v: tensor<3xf32>) -> !x {
      %spread = sphere.broadcast %v axes [0] : tensor<3xf32> -> !x
      %factor = math.exp %spread : !x
      %next = arith.mulf %s, %factor : !x
      return %next : !x
    }
  }
  return %y : !x
}

// -----

// CHECK-LABEL: func.func @keeps_only_what_is_needed(
// CHECK-SAME: %[[X:[^:]+]]: {{[^%]+}} %[[W:[^:]+]]:
// CHECK-NEXT: sphere.loop 5 carries(%[[X]]) scans() shares(%[[W]]) : ({{.+}}) -> tensor<3xf32>
// CHECK-NOT: math.sin
!x = tensor<3xf32>
func.func @keeps_only_what_is_needed(%x: !x, %w: !x) -> !x {
  %y:4 = sphere.loop 5 carries(%x, %x, %w) scans() shares() : (!x, !x, !x) -> (!x, !x, !x, tensor<5x3xf32>) {
    func.func @body(%s: !x, %unread: !x, %unchanged: !x) -> (!x, !x, !x, !x) {
      %next = arith.mulf %s, %unchanged : !x
      %other = math.sin %unread : !x
      return %next, %other, %unchanged, %s : !x, !x, !x, !x
    }
  }
  return %y#0 : !x
}

// -----

// CHECK-LABEL: func.func @joins_a_loop_with_the_one_that_scans_its_stack(
// CHECK-NEXT: sphere.loop 5 carries(%{{[^,]+}}, %{{[^,]+}}) scans() shares()
// CHECK-NOT: sphere.loop
!x = tensor<3xf32>
!all = tensor<5x3xf32>
func.func @joins_a_loop_with_the_one_that_scans_its_stack(%x: !x) -> !x {
  %last, %all = sphere.loop 5 carries(%x) scans() shares() : (!x) -> (!x, !all) {
    func.func @body(%s: !x) -> (!x, !x) {
      %next = math.sin %s : !x
      return %next, %s : !x, !x
    }
  }
  %sum = sphere.loop 5 carries(%x) scans(%all) shares() : (!x, !all) -> !x {
    func.func @body(%s: !x, %entry: !x) -> !x {
      %next = arith.addf %s, %entry : !x
      return %next : !x
    }
  }
  return %sum : !x
}
