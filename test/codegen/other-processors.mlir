// The innermost loop of a product keeps its sums in registers, also where we cannot run it.
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --cpu haswell
// RUN: llc %t/kernel0.ll -o - | tee %t/kernel.s | FileCheck %s -DPRODUCT=ps -DREGISTER=%%ymm
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --cpu sapphirerapids
// RUN: llc %t/kernel0.ll -o - | tee %t/kernel.s | FileCheck %s -DPRODUCT=ps -DREGISTER=%%zmm
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --cpu neoverse-n1
// RUN: llc %t/kernel0.ll -o - | tee %t/kernel.s | FileCheck %s -DPRODUCT=la -DREGISTER=.4s
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --cpu neoverse-v2
// RUN: llc %t/kernel0.ll -o - | tee %t/kernel.s | FileCheck %s -DPRODUCT=la -DREGISTER=.4s
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --cpu aarch64
// RUN: llc %t/kernel0.ll -o - | tee %t/kernel.s | FileCheck %s -DPRODUCT=la -DREGISTER=.4s
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s

// CHECK: {{^}}contract{{[0-9]+}}:
// CHECK: Inner Loop Header
// CHECK-COUNT-48: {{vfmadd[0-9]+|fm}}[[PRODUCT]]{{.*}}[[REGISTER]]
// LOOP: {{^}}contract{{[0-9]+}}:
// LOOP: Inner Loop Header
// LOOP-NOT: {{Spill|Reload}}
// LOOP: {{(j[a-z]+|b\.[a-z]+)[[:space:]]+\.LBB}}
func.func @mix(%x: tensor<64x256xf32>, %w: tensor<48x64xf32>) -> tensor<48x256xf32> {
  %y = sphere.linear %x, %w axis 0 : tensor<64x256xf32>, tensor<48x64xf32> -> tensor<48x256xf32>
  return %y : tensor<48x256xf32>
}
