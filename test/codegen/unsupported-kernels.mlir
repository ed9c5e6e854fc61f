// RUN: not sphere-run %s --explain --function no_layout 2>&1 | FileCheck %s --check-prefix=LAYOUT
// RUN: not sphere-run %s --explain --function last_axis 2>&1 | FileCheck %s --check-prefix=RESHAPE
// RUN: not sphere-run %s --explain --function empty 2>&1 | FileCheck %s --check-prefix=EMPTY
// RUN: not sphere-run %s --explain --function last_axis --target interpreter 2>&1 | FileCheck %s --check-prefix=ORACLE

func.func @no_layout(%x: tensor<4xf32>) -> tensor<f32> {
  %y = sphere.kernel(%x) tiled [] : (tensor<4xf32>) -> tensor<f32> {
  ^bb0(%a: tensor<4xf32>):
    // LAYOUT: :[[@LINE+1]]:{{.*}} has no axis to vectorise
    %b = sphere.contract %a[0], %a[0] : tensor<4xf32>, tensor<4xf32> -> tensor<f32>
    sphere.yield %b : tensor<f32>
  }
  return %y : tensor<f32>
}

func.func @last_axis(%x: tensor<4xf32>) -> tensor<2x2xf32> {
  // ORACLE: :[[@LINE+1]]:{{.*}} the interpreter runs model ops and primitives only
  %y = sphere.kernel(%x) tiled [0] : (tensor<4xf32>) -> tensor<2x2xf32> {
  ^bb0(%a: tensor<4xf32>):
    // RESHAPE: :[[@LINE+1]]:{{.*}} cannot change the last axis inside a kernel
    %b = sphere.reshape %a : tensor<4xf32> -> tensor<2x2xf32>
    sphere.yield %b : tensor<2x2xf32>
  }
  return %y : tensor<2x2xf32>
}

func.func @empty(%a: tensor<2x0xf32>, %b: tensor<0x2xf32>) -> tensor<2x2xf32> {
  // EMPTY: :[[@LINE+1]]:{{.*}} cannot be generated for an empty operand
  %y = sphere.contract %a[0, 2], %b[2, 1] : tensor<2x0xf32>, tensor<0x2xf32> -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
