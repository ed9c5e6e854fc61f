// Nothing is allocated or run: these tensors would take 8.7 TB.
// RUN: sphere-run %s --explain --threads 3 | FileCheck %s
// RUN: not sphere-run %s --random-inputs 0 2>&1 | FileCheck %s --check-prefix=MEMORY
// RUN: sphere-run --info | FileCheck %s --check-prefix=INFO

// CHECK: input x: f32[65536, 64, 360, 720]
// CHECK: table 0: harmonic filter spectra
// CHECK: step 0, kernel 0: fft 720, Fourier stencil, contract over 576, inverse fft 720, map (atan)
// CHECK-NEXT: buffers: x, w, y, table 0
// CHECK-NEXT: PFLOP, 8.7 TB moved
// CHECK-NEXT: disco_conv: algorithm fourier by cost, mix after by cost; relative costs:
// CHECK-NEXT: source: line 21, line 22 (%y)
// CHECK-NEXT: not vectorised, one library call an element: math.atan
// CHECK: peak memory: 8.7 TB ({{.*}} arena 0 B, scratch 3 x

// MEMORY: holding the graph's inputs and outputs needs 8.7 TB of memory, but this machine has
// INFO: cpu: works
#grid = #sphere.grid<legendre_gauss, 360 x 720>
!field = tensor<65536x64x360x720xf32>
func.func @large(%x: !field, %w: tensor<64x64x9xf32>) -> !field {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <harmonic, 3> cutoff 0.035 : !field, tensor<64x64x9xf32> -> !field
  %y = math.atan %0 : !field
  return %y : !field
}
