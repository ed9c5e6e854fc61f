// RUN: sphere-opt %s --emit-bytecode -o %t.mlirbc
// RUN: sphere-run %s --random-inputs 1 --output mean=%t.text.npy
// RUN: sphere-run - --random-inputs 1 --output mean=%t.bytecode.npy < %t.mlirbc
// RUN: cmp %t.text.npy %t.bytecode.npy
// RUN: sphere-opt %s -o %t.printed
// RUN: sphere-opt %t.mlirbc | diff - %t.printed
// RUN: not sphere-run %t.mlirbc --explain --mesh polar=0 2>&1 | FileCheck %s --check-prefix=LOCATED

// RUN: head -c 200 %t.mlirbc > %t.short
// RUN: not sphere-run %t.short --explain 2>&1 | FileCheck %s --check-prefix=DAMAGED
// RUN: head -c 8 %t.mlirbc > %t.short
// RUN: not sphere-run %t.short --explain 2>&1 | FileCheck %s --check-prefix=DAMAGED
// RUN: env LC_ALL=C sed s/wind/wand/ %t.mlirbc > %t.changed
// RUN: not sphere-run %t.changed --explain 2>&1 | FileCheck %s --check-prefix=DAMAGED
// RUN: not sphere-opt %t.changed 2>&1 | FileCheck %s --check-prefix=DAMAGED
// DAMAGED: {{short|changed}}: error: the bytecode is damaged or cut short

// Bytecode from another producer has no checksum.
// RUN: env LC_ALL=C sed '1s/sphere /others /' %t.mlirbc > %t.foreign
// RUN: sphere-opt %t.foreign | diff - %t.printed

// LOCATED: bytecode.mlir:[[@LINE+1]]:1: error: {{.*}}expects a positive size
sphere.mesh @mesh <polar = 2>
func.func @average(%wind: tensor<9x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>})
    -> tensor<f32> {
  %mean = sphere.integrate %wind on <equiangular, 9 x 16> mean : tensor<9x16xf32> -> tensor<f32>
  return %mean : tensor<f32>
}
