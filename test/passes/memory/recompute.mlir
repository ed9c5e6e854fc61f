// RUN: sphere-opt %s --sphere-decompose --sphere-fuse --sphere-recompute=budget=12288 --sphere-plan-buffers | FileCheck %s
// RUN: not sphere-opt %s --sphere-decompose --sphere-fuse --sphere-recompute=budget=100 2>&1 | FileCheck %s --check-prefix=REFUSED
!m = tensor<32x32xf32>

// The first product waits for the last, beside three others of 4096 bytes each.
// CHECK-LABEL: @a_value_that_waits_is_made_again
// CHECK-SAME: sphere.arena_bytes = 12288
// CHECK: sphere.kernel(%arg0)
// CHECK: sphere.kernel(%arg0)
// CHECK: computed again, to keep to the memory budget
// REFUSED: error: the memory budget is 100 bytes, but with recomputation the intermediate results still need {{[0-9]+}}
func.func @a_value_that_waits_is_made_again(%x: !m) -> !m {
  %0 = sphere.einsum "ij,jk" %x, %x : !m, !m -> !m
  %1 = sphere.einsum "ij,jk" %0, %0 : !m, !m -> !m
  %2 = sphere.einsum "ij,jk" %1, %1 : !m, !m -> !m
  %3 = sphere.einsum "ij,jk" %2, %1 : !m, !m -> !m
  %4 = sphere.einsum "ij,jk" %3, %0 : !m, !m -> !m
  return %4 : !m
}
