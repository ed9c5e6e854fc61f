// RUN: sphere-opt %s --canonicalize | FileCheck %s

!t = tensor<3x3xf32>

// CHECK-LABEL: @identities(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @identities(%x: !t) -> !t {
  %0 = sphere.slice %x axis 0 from 0 to 3 : !t -> !t
  %1 = sphere.concat %0 axis 1 : !t -> !t
  %2 = sphere.broadcast %1 axes [0, 1] : !t -> !t
  %3 = sphere.pad %2 [0, 0] : !t -> !t
  %4 = sphere.reshape %3 : !t -> tensor<9xf32>
  %5 = sphere.reshape %4 : tensor<9xf32> -> !t
  %6 = sphere.gather %5 at #sphere.range<0 step 1> axis 0 : !t -> !t
  %7 = sphere.map(%x[1, 0] : !t, %6[0, 1] : !t) -> !t {
  ^bb0(%unused: f32, %e: f32):
    sphere.yield %e : f32
  }
  return %7 : !t
}

// CHECK-LABEL: @same_type_and_other_values(
// CHECK-NEXT: sphere.broadcast
// CHECK-NEXT: sphere.pad
func.func @same_type_and_other_values(%x: !t) -> !t {
  %0 = sphere.broadcast %x axes [1, 0] : !t -> !t
  %1 = sphere.pad %0 [1, -1] : !t -> !t
  return %1 : !t
}

// The gradient by %copy counts one of the two factors, and that by %x would count both.
// CHECK-LABEL: @keeps_a_variable_apart(
// CHECK-NEXT: %[[COPY:.*]] = sphere.reshape
// CHECK: sphere.gradient {{.*}} by %[[COPY]]
func.func @keeps_a_variable_apart(%x: !t, %seed: !t) -> !t {
  %copy = sphere.reshape %x : !t -> !t
  %y = arith.mulf %x, %copy : !t
  %g = sphere.gradient %y by %copy seed %seed : !t, !t, !t -> !t
  return %g : !t
}
