// RUN: sphere-run %s --explain | FileCheck %s
// RUN: sphere-run %s --explain --target cuda | FileCheck %s

// Equal kernels share their code, and each step names its own lines.
func.func @f(%x: tensor<16x16xf32>, %w: tensor<16x16xf32>) -> (tensor<16x16xf32>, tensor<16x16xf32>) {
  // CHECK: step 0, kernel 0:
  // CHECK: source: line [[@LINE+1]] (%mixed), line [[@LINE+2]] (%hidden){{$}}
  %mixed = sphere.linear %x, %w axis 0 : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
  %hidden = math.tanh %mixed : tensor<16x16xf32>
  // CHECK: step 1, kernel 0:
  // CHECK: source: line [[@LINE+1]], line [[@LINE+2]] (%out){{$}}
  %0 = sphere.linear %hidden, %w axis 0 : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
  %out = math.tanh %0 : tensor<16x16xf32>
  return %hidden, %out : tensor<16x16xf32>, tensor<16x16xf32>
}
