// REQUIRES: mlir-opt
// Bytecode that another tool wrote still has its blobs, or lacks them if they were elided.

// RUN: mlir-opt %s --emit-bytecode -o %t.mlirbc
// RUN: sphere-run %t.mlirbc | FileCheck %s
// RUN: sphere-opt %t.mlirbc | FileCheck %s --check-prefix=PRINTED
// CHECK: f32[2] = 1, 2
// PRINTED: dense<[1.000000e+00, 2.000000e+00]>

// RUN: mlir-opt %s --emit-bytecode --elide-resource-data-from-bytecode -o %t.elided
// RUN: not sphere-run %t.elided 2>&1 | FileCheck %s --check-prefix=ELIDED
// ELIDED: error: the dense_resource of this constant has no data

func.func @weights() -> tensor<2xf32> {
  %w = arith.constant dense_resource<w> : tensor<2xf32>
  return %w : tensor<2xf32>
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F00000040" } } #-}
