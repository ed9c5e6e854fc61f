// RUN: not sphere-run %s --explain 2>&1 | FileCheck %s

func.func @jumps(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: jumps.mlir:[[@LINE+1]]:{{.+}} a graph has no control flow but func.call and scf.for with constant bounds
  cf.br ^end
^end:
  return %x : tensor<4xf32>
}
