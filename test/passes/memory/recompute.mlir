// RUN: sphere-opt %s --sphere-recompute=budget=12288 | FileCheck %s
// RUN: sphere-opt %s --sphere-recompute=budget=16384 | FileCheck %s --check-prefix=FITS
// RUN: not sphere-opt %s --sphere-recompute=budget=100 2>&1 | FileCheck %s --check-prefix=REFUSED
!m = tensor<32x32xf32>

// The first product waits for the last, beside three others of 4096 bytes each.
// CHECK-LABEL: @a_value_that_waits_is_made_again
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: sphere.kernel(%[[X]])
// CHECK-COUNT-3: sphere.kernel
// CHECK: %[[AGAIN:.*]] = sphere.kernel(%[[X]])
// CHECK: computed again, to keep to the memory budget
// CHECK: sphere.kernel(%{{.*}}, %[[AGAIN]])
// FITS-NOT: computed again
// REFUSED: error: the memory budget is 100 bytes, but with recomputation the intermediate results still need {{[0-9]+}}
func.func @a_value_that_waits_is_made_again(%x: !m) -> !m {
  %x2 = sphere.kernel(%x) tiled [0, 1] : (!m) -> !m {
  ^bb0(%p: !m):
    %value = sphere.contract %p[0, 2], %p[2, 1] : !m, !m -> !m
    sphere.yield %value : !m
  }
  %x4 = sphere.kernel(%x2) tiled [0, 1] : (!m) -> !m {
  ^bb0(%p: !m):
    %value = sphere.contract %p[0, 2], %p[2, 1] : !m, !m -> !m
    sphere.yield %value : !m
  }
  %x8 = sphere.kernel(%x4) tiled [0, 1] : (!m) -> !m {
  ^bb0(%p: !m):
    %value = sphere.contract %p[0, 2], %p[2, 1] : !m, !m -> !m
    sphere.yield %value : !m
  }
  %x12 = sphere.kernel(%x8, %x4) tiled [0, 1] : (!m, !m) -> !m {
  ^bb0(%p: !m, %q: !m):
    %value = sphere.contract %p[0, 2], %q[2, 1] : !m, !m -> !m
    sphere.yield %value : !m
  }
  %x14 = sphere.kernel(%x12, %x2) tiled [0, 1] : (!m, !m) -> !m {
  ^bb0(%p: !m, %q: !m):
    %value = sphere.contract %p[0, 2], %q[2, 1] : !m, !m -> !m
    sphere.yield %value : !m
  }
  return %x14 : !m
}
