// RUN: split-file %s %t
// RUN: sphere-opt %t/none.mlir --sphere-set-target | FileCheck %s --check-prefix=HOST
// RUN: sphere-opt %t/none.mlir --sphere-set-target=cuda | FileCheck %s --check-prefix=GPU
// RUN: sphere-opt %t/small.mlir --sphere-set-target | FileCheck %s --check-prefix=KEPT
// RUN: not sphere-opt %t/small.mlir --sphere-set-target=cuda 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: sphere-run %t/small.mlir --explain | FileCheck %s --check-prefix=OBEYED
// RUN: not sphere-run %t/small.mlir --explain --target cuda 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: sphere-run %t/rounded.mlir --explain --target cuda | FileCheck %s --check-prefix=ROUNDED
// RUN: not sphere-run %t/rounded.mlir --explain --target cuda --precision bf16 2>&1 | FileCheck %s --check-prefix=OTHER

// HOST: sphere.target = #sphere.target<cpu, vector_bytes = {{16|32|64}}, vector_registers = {{16|32}}
// GPU: sphere.target = #sphere.target<cuda>
// KEPT: sphere.target = #sphere.target<cpu, vector_bytes = 16, vector_registers = 16>
// OPTION: small.mlir:1:1: error: the option cuda contradicts the module's #sphere.target<cpu
// OBEYED: 128-bit vectors
// OTHER: .mlir:1:1: error: the graph is compiled for #sphere.target<{{.*}}>, but the options ask for #sphere.target<cuda
// ROUNDED: precision tf32
//--- none.mlir
module {}
//--- small.mlir
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 16, vector_registers = 16>} {
  func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }
}
//--- rounded.mlir
module attributes {sphere.target = #sphere.target<cuda, precision = tf32>} {
  func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }
}
