// RUN: sphere-run %s --explain --rank 2 | FileCheck %s
// RUN: not sphere-run %s --explain --rank 3 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not sphere-run %s --rank 1 --random-inputs 0 2>&1 | FileCheck %s --check-prefix=RUNS
// RUN: sphere-run %s --explain --memory-budget 1.5MB | FileCheck %s --check-prefix=FITS
// RUN: not sphere-run %s --explain --memory-budget much 2>&1 | FileCheck %s --check-prefix=SIZE

// CHECK: this is rank 2 of 3
// CHECK: input x: f32[3] at [7] of [10]
// RANGE: rank 3
// RUNS: --rank needs --explain or --emit-dir
// FITS: arena 0 B
// SIZE: must be a number of bytes, or a size such as 1.5GB, but is 'much'
sphere.mesh @mesh <polar = 3>
func.func @uneven(%x: tensor<10xf32> {sphere.sharding = #sphere.sharding<@mesh, [{polar}]>})
    -> tensor<10xf32> {
  %y = math.tanh %x : tensor<10xf32>
  return %y : tensor<10xf32>
}
