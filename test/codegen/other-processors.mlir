// The innermost loop of a product keeps its sums in registers, also where we cannot run it.
// DEFINE: %{compile} = sed -E '/^target /d; s/"target-(cpu|features)"="[^"]*"/nounwind/g' %t/kernel0.ll | llc
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --vector-bytes 32 --vector-registers 16
// RUN: %{compile} -mtriple=x86_64-linux -mcpu=haswell | tee %t/kernel.s | FileCheck %s -DPRODUCT=ps -DREGISTER=%%ymm
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --vector-bytes 64 --vector-registers 32
// RUN: %{compile} -mtriple=x86_64-linux -mcpu=sapphirerapids | tee %t/kernel.s | FileCheck %s -DPRODUCT=ps -DREGISTER=%%zmm
// RUN: FileCheck %s --check-prefix=LOOP < %t/kernel.s
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --vector-bytes 16 --vector-registers 32
// RUN: %{compile} -mtriple=aarch64-linux -mcpu=neoverse-n1 | tee %t/kernel.s | FileCheck %s -DPRODUCT=la -DREGISTER=.4s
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
