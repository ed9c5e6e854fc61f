// RUN: rm -rf %t && sphere-run %s --emit-dir %t
// RUN: FileCheck %s --implicit-check-not=@expf --implicit-check-not=@tanhf --implicit-check-not=@erff < %t/kernel0.ll

// CHECK: define void @sphere_kernel(
// CHECK: define internal void @contract
// CHECK: @llvm.fmuladd.v{{[0-9]+}}f32
!t = tensor<8x100xf32>
func.func @layer(%x: !t, %w: tensor<8x8xf32>) -> !t {
  %0 = sphere.linear %x, %w axis 0 : !t, tensor<8x8xf32> -> !t
  %1 = math.exp %0 : !t
  %2 = math.tanh %1 : !t
  %3 = math.erf %2 : !t
  return %3 : !t
}
