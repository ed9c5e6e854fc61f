// RUN: split-file %s %t
// RUN: sphere-opt %t/twice.mlir --sphere-lower-kernels | FileCheck %s
// RUN: not sphere-opt %t/twice.mlir --sphere-set-target=cuda --sphere-lower-kernels 2>&1 | FileCheck %s --check-prefix=GPU
// RUN: not sphere-opt %t/unfused.mlir --sphere-lower-kernels 2>&1 | FileCheck %s --check-prefix=UNFUSED

// CHECK: module @twice {
// CHECK-NEXT: module @kernel0 {
// CHECK-NEXT: llvm.func @sphere_kernel(
// CHECK: scf.for
// CHECK: arith.negf {{.*}} : vector<4xf32>
// CHECK-NOT: @kernel1
// GPU: error: only kernels for the target cpu lower to vectors
// UNFUSED: unfused.mlir:2:8: error: 'math.tanh' op is in no kernel; run --sphere-pipeline first
//--- twice.mlir
!t = tensor<64xf32>
func.func @twice(%x: !t) -> !t {
  %y = sphere.kernel(%x) tiled [0] schedule <loops, tile = [32], lanes = 4> : (!t) -> !t {
  ^bb0(%a: !t):
    %b = sphere.map(%a[0] : !t) -> !t {
    ^bb0(%e: f32):
      %n = arith.negf %e : f32
      sphere.yield %n : f32
    }
    sphere.yield %b : !t
  }
  %z = sphere.kernel(%y) tiled [0] schedule <loops, tile = [32], lanes = 4> : (!t) -> !t {
  ^bb0(%a: !t):
    %b = sphere.map(%a[0] : !t) -> !t {
    ^bb0(%e: f32):
      %n = arith.negf %e : f32
      sphere.yield %n : f32
    }
    sphere.yield %b : !t
  }
  return %z : !t
}
//--- unfused.mlir
func.func @unfused(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = math.tanh %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
