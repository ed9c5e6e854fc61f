// RUN: sphere-opt %s --sphere-reorder | FileCheck %s

!m = tensor<400x400xf32>
!v = tensor<400xf32>

// CHECK-LABEL: @a_short_loop_starts_with_its_vector
// CHECK: sphere.contract {{.*}} -> tensor<400xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<400xf32>
// CHECK-NEXT: return
func.func @a_short_loop_starts_with_its_vector(%a: !m, %b: !m, %v: !v) -> !v {
  %last = sphere.loop 2 carries(%v) scans() shares(%a, %b) : (!v, !m, !m) -> !v {
    func.func @body(%x: !v, %p: !m, %q: !m) -> !v {
      %pq = sphere.contract %p[0, 2], %q[2, 1] : !m, !m -> !m
      %y = sphere.contract %pq[0, 1], %x[1] : !m, !v -> !v
      return %y : !v
    }
  }
  return %last : !v
}

// The product of the matrices will be hoisted, and the trips of both loops share its price.
// CHECK-LABEL: @many_trips_multiply_their_matrices_once
// CHECK: sphere.contract {{.*}} -> tensor<400x400xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<400xf32>
// CHECK-NEXT: return
func.func @many_trips_multiply_their_matrices_once(%a: !m, %b: !m, %v: !v) -> !v {
  %last = sphere.loop 1000 carries(%v) scans() shares(%a, %b) : (!v, !m, !m) -> !v {
    func.func @body(%u: !v, %c: !m, %d: !m) -> !v {
      %next = sphere.loop 2 carries(%u) scans() shares(%c, %d) : (!v, !m, !m) -> !v {
        func.func @body(%x: !v, %p: !m, %q: !m) -> !v {
          %qx = sphere.contract %q[0, 1], %x[1] : !m, !v -> !v
          %y = sphere.contract %p[0, 1], %qx[1] : !m, !v -> !v
          return %y : !v
        }
      }
      return %next : !v
    }
  }
  return %last : !v
}

// CHECK-LABEL: @a_matrix_that_changes_is_not_hoisted
// CHECK: sphere.contract {{.*}} -> tensor<400xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<400xf32>
// CHECK-NEXT: return
func.func @a_matrix_that_changes_is_not_hoisted(%a: tensor<1000x400x400xf32>, %b: !m, %v: !v) -> !v {
  %last = sphere.loop 1000 carries(%v) scans(%a) shares(%b) : (!v, tensor<1000x400x400xf32>, !m) -> !v {
    func.func @body(%x: !v, %p: !m, %q: !m) -> !v {
      %pq = sphere.contract %p[0, 2], %q[2, 1] : !m, !m -> !m
      %y = sphere.contract %pq[0, 1], %x[1] : !m, !v -> !v
      return %y : !v
    }
  }
  return %last : !v
}
