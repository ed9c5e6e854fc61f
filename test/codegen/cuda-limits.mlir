// RUN: split-file %s %t
// RUN: not sphere-run %t/form.mlir --target cuda --explain 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not sphere-run %t/grid.mlir --target cuda --explain 2>&1 | FileCheck %s --check-prefix=GRID
// RUN: sphere-run %t/dft.mlir --target cuda --explain | FileCheck %s --check-prefix=DFT
// RUN: not sphere-run %t/dft.mlir --explain 2>&1 | FileCheck %s --check-prefix=CPU
// RUN: not sphere-run %t/ring.mlir --target cuda --explain 2>&1 | FileCheck %s --check-prefix=RING

// FORM: form.mlir:2:8: error: 'sphere.kernel' op has no form that CUDA runs
//--- form.mlir
func.func @f(%x: tensor<8xf32>) -> tensor<2x5xf32> {
  %y = sphere.kernel(%x) tiled [] : (tensor<8xf32>) -> tensor<2x5xf32> {
  ^bb0(%a: tensor<8xf32>):
    %b = sphere.fft %a : tensor<8xf32> -> tensor<2x5xf32>
    sphere.yield %b : tensor<2x5xf32>
  }
  return %y : tensor<2x5xf32>
}

// GRID: grid.mlir:2:8: error: the result needs {{[0-9]+}} blocks, but a GPU launches at most 2147483647
//--- grid.mlir
func.func @f(%x: tensor<999999999999xf32>) -> tensor<999999999999xf32> {
  %y = math.tanh %x : tensor<999999999999xf32>
  return %y : tensor<999999999999xf32>
}

// DFT: step 0, cuFFT: fft 8
// CPU: dft.mlir:2:8: error: 'sphere.dft' op runs only on the target cuda
//--- dft.mlir
func.func @f(%x: tensor<8xf32>) -> tensor<5x2xf32> {
  %y = sphere.dft real %x : tensor<8xf32> -> tensor<5x2xf32>
  return %y : tensor<5x2xf32>
}

// RING: ring.mlir:2:8: error: a block needs {{[0-9]+}} bytes of shared memory, but this GPU has
//--- ring.mlir
func.func @f(%x: tensor<60008xf64>) -> tensor<2x2xcomplex<f64>> {
  %y = sphere.sht %x on <reduced_gauss, [4, 30000, 30000, 4]>
      : tensor<60008xf64> -> tensor<2x2xcomplex<f64>>
  return %y : tensor<2x2xcomplex<f64>>
}
