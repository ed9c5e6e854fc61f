// RUN: sphere-opt %s --sphere-fuse | FileCheck %s
// RUN: sphere-opt %s --sphere-fuse=cuda | FileCheck %s

!t = tensor<4x4xf32>

// CHECK-LABEL: @a_returned_value_joins_its_reader
// CHECK-NEXT: %[[R:.*]]:2 = sphere.kernel
// CHECK-NOT: sphere.kernel
// CHECK: return %[[R]]#0, %[[R]]#1
func.func @a_returned_value_joins_its_reader(%x: !t) -> (!t, !t) {
  %a = sphere.map(%x[0, 1] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = math.exp %e0 : f32
    sphere.yield %v : f32
  }
  %b = sphere.map(%a[0, 1] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = math.sin %e0 : f32
    sphere.yield %v : f32
  }
  return %a, %b : !t, !t
}

// CHECK-LABEL: @a_transposed_read_keeps_them_apart
// CHECK-COUNT-2: sphere.kernel
func.func @a_transposed_read_keeps_them_apart(%x: !t) -> (!t, !t) {
  %a = sphere.map(%x[0, 1] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = math.exp %e0 : f32
    sphere.yield %v : f32
  }
  %b = sphere.map(%a[1, 0] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = math.sin %e0 : f32
    sphere.yield %v : f32
  }
  return %a, %b : !t, !t
}

// Computed with %b, %a would read %x after its update.
// CHECK-LABEL: @no_read_is_delayed_past_an_update
// CHECK-COUNT-3: sphere.kernel
func.func @no_read_is_delayed_past_an_update(%x: !t) -> (!t {sphere.updates = 0}, !t, !t) {
  %a = sphere.map(%x[0, 1] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = math.exp %e0 : f32
    sphere.yield %v : f32
  }
  %new = sphere.map(%x[0, 1] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = arith.negf %e0 : f32
    sphere.yield %v : f32
  }
  %b = sphere.map(%a[0, 1] : !t) -> !t {
  ^bb0(%e0: f32):
    %v = math.sin %e0 : f32
    sphere.yield %v : f32
  }
  return %new, %a, %b : !t, !t, !t
}
