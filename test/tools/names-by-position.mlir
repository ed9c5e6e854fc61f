// Options of passes reach an argument by its name and by its position.
// RUN: sphere-opt %s --sphere-derive=wrt=w | FileCheck %s
// RUN: sphere-opt %s --sphere-derive=wrt=input1 | FileCheck %s
// RUN: sphere-opt %s --sphere-add-gradients=weights=input1 | FileCheck %s
// RUN: not sphere-opt %s --sphere-derive=wrt=input2 2>&1 | FileCheck %s --check-prefix=NONE

// CHECK: sphere.gradient {{.*}} by %arg1
// NONE: cannot differentiate by 'input2'; the arguments are: x, w
func.func @f(%x: tensor<f32>, %w: tensor<f32>) -> tensor<f32> {
  %y = arith.mulf %x, %w : tensor<f32>
  return %y : tensor<f32>
}
