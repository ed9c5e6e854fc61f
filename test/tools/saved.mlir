// RUN: sphere-run %s --cpu x86-64-v3 --save %t.so | FileCheck %s
// RUN: not sphere-run %t.so --precision tf32 2>&1 | FileCheck %s --check-prefix=FIXED
// RUN: sphere-opt %s --sphere-pipeline | not sphere-run - --save %t.so 2>&1 | FileCheck %s --check-prefix=COMPILED
// RUN: not sphere-run - < %t.so 2>&1 | FileCheck %s --check-prefix=PIPED

// CHECK: wrote {{.*}}.so for x86-64-v3, with 0 weights; it takes (x)
// FIXED: error: cannot load {{.*}}: it was not saved with precision=tf32; the option recompile
// COMPILED: <stdin>:{{[0-9]+}}:{{[0-9]+}}: error: the graph is already compiled, so it cannot be saved
// PIPED: error: this is no graph; if it is a saved program, load it from its file
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
