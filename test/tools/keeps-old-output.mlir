// RUN: echo earlier > %t
// RUN: not sphere-opt %s --sphere-pipeline -o %t 2>&1 | FileCheck %s
// RUN: grep earlier %t
// RUN: not sphere-opt %t.absent 2>&1 | FileCheck %s --check-prefix=ABSENT

// ABSENT: cannot open input file
// CHECK: keeps-old-output.mlir:[[@LINE+1]]:20: error: the argument 'x' is a
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
