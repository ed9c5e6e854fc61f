// RUN: sphere-opt %s --split-input-file --verify-diagnostics | FileCheck %s
// RUN: sphere-opt %s --split-input-file --verify-diagnostics | sphere-opt --split-input-file | FileCheck %s
// RUN: sphere-opt %s --split-input-file --verify-diagnostics --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefix=LOCATION
// RUN: sed '/^.. -----/,$d' %s > %t.mlir
// RUN: sphere-opt %t.mlir --cse | sphere-run - --random-inputs 1 | FileCheck %s --check-prefix=RESULTS
// RUN: sphere-opt %t.mlir --pass-pipeline='builtin.module(cse)' | sphere-run - --random-inputs 1 \
// RUN:   | FileCheck %s --check-prefix=RESULTS

// CHECK-LABEL: @written(
// CHECK-SAME: {sphere.name = "wind"}, {{.*}} {sphere.name = "input1"}, {{.*}} {sphere.name = "chosen"})
// CHECK-SAME: {sphere.name = "speed"}, {{.*}} {sphere.name = "output1"}, {{.*}} {sphere.name = "output2"}, {{.*}} {sphere.name = "wind"})
// RESULTS: speed:
// RESULTS-NEXT: output1:
// RESULTS-NEXT: output2:
// RESULTS-NEXT: wind:
!t = tensor<4xf32>
func.func @written(%wind: !t, %0: !t, %other: !t {sphere.name = "chosen"}) -> (!t, !t, !t, !t) {
  // LOCATION: math.absf {{.*}} loc("%speed"("{{.*}}names.mlir":[[@LINE+1]]:12))
  %speed = math.absf %wind : !t
  // LOCATION: arith.addf {{.*}} loc("{{[^"]*}}names.mlir":[[@LINE+1]]:8)
  %1 = arith.addf %0, %other : !t
  return %speed, %1, %speed, %wind : !t, !t, !t, !t
}

// -----

// expected-error @below {{two arguments are named 'x'}}
func.func @clashes(%x: tensor<4xf32>, %y: tensor<4xf32> {sphere.name = "x"}) {
  return
}

// -----

// CHECK-LABEL: @after_a_failure(
// CHECK-SAME: {sphere.name = "height"}) -> (tensor<f32> {sphere.name = "depth"})
func.func @after_a_failure(%height: tensor<f32>) -> tensor<f32> {
  // LOCATION: arith.negf {{.*}} loc("%depth"("{{.*}}names.mlir":[[@LINE+1]]:12))
  %depth = arith.negf %height : tensor<f32>
  return %depth : tensor<f32>
}
