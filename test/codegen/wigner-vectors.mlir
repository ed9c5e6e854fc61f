// With 512-bit vectors a Legendre transform and its FFT keep to 256 bits, and a product does not.
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --vector-bytes 64 --vector-registers 32
// RUN: cat %t/kernel0.ll %t/kernel1.ll | FileCheck %s --check-prefix=NARROW
// RUN: cat %t/*.ll | FileCheck %s --check-prefix=WIDE

// NARROW-NOT: fmuladd.v16f32
// NARROW: fmuladd.v8f32
// NARROW-NOT: fmuladd.v16f32
// WIDE: fmuladd.v16f32
#grid = #sphere.grid<legendre_gauss, 360 x 720>
func.func @both(%x: tensor<8x360x720xf32>, %w: tensor<8x8xf32>)
    -> (tensor<8x360x360xcomplex<f32>>, tensor<8x360x720xf32>) {
  %c = sphere.sht %x on #grid : tensor<8x360x720xf32> -> tensor<8x360x360xcomplex<f32>>
  %y = sphere.linear %x, %w axis 0 : tensor<8x360x720xf32>, tensor<8x8xf32> -> tensor<8x360x720xf32>
  return %c, %y : tensor<8x360x360xcomplex<f32>>, tensor<8x360x720xf32>
}
