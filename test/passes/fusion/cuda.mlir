// RUN: sphere-opt %s --split-input-file --sphere-pipeline=cuda | FileCheck %s

// The layouts of cuFFT fuse into the stencil, and the mix comes after it although the layer narrows.
// CHECK-LABEL: func.func @disco(
// CHECK: sphere.kernel
// CHECK: sphere.dft real %{{.*}} -> tensor<6x9x9x2xf32>
// CHECK-NEXT: sphere.yield
// CHECK: sphere.kernel
// CHECK-NOT: sphere.kernel
// CHECK: sphere.banded fourier %{{.*}} mix after so that it fuses
// CHECK-NEXT: sphere.contract
// CHECK-NEXT: sphere.map{{.*}} -> tensor<1x9x9x2xf32>
// CHECK: sphere.kernel
// CHECK: sphere.dft real inverse
// CHECK-NOT: sphere.kernel
func.func @disco(%x: tensor<6x9x16xf32>, %w: tensor<1x6x4xf32>) -> tensor<1x9x16xf32> {
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16>
      basis <harmonic, 2 x 2> cutoff 0.7 algorithm fourier
      : tensor<6x9x16xf32>, tensor<1x6x4xf32> -> tensor<1x9x16xf32>
  return %y : tensor<1x9x16xf32>
}

// -----

// CHECK-LABEL: func.func @one_anchor_a_kernel(
// CHECK: sphere.kernel
// CHECK-NOT: sphere.kernel
// CHECK: sphere.contract
// CHECK-NOT: sphere.kernel
// CHECK: math.tanh
// CHECK: sphere.kernel
// CHECK: sphere.contract
func.func @one_anchor_a_kernel(%a: tensor<20x20xf32>, %b: tensor<20x30xf32>) -> tensor<20x30xf32> {
  %c = sphere.einsum "ik,kj->ij" %a, %b : tensor<20x20xf32>, tensor<20x30xf32> -> tensor<20x30xf32>
  %d = math.tanh %c : tensor<20x30xf32>
  %e = sphere.einsum "ik,kj->ij" %a, %d : tensor<20x20xf32>, tensor<20x30xf32> -> tensor<20x30xf32>
  return %e : tensor<20x30xf32>
}

// -----

// CHECK-LABEL: func.func @a_product_for_cublas_stays_alone(
// CHECK: sphere.contract
// CHECK-NEXT: sphere.yield
func.func @a_product_for_cublas_stays_alone(%a: tensor<128x128xf32>, %b: tensor<128x130xf32>)
    -> tensor<128x130xf32> {
  %c = sphere.einsum "ik,kj->ij" %a, %b
      : tensor<128x128xf32>, tensor<128x130xf32> -> tensor<128x130xf32>
  %d = math.tanh %c : tensor<128x130xf32>
  return %d : tensor<128x130xf32>
}

// -----

// CHECK-LABEL: func.func @a_long_reduction_has_two_stages(
// CHECK: mean axes [1] of [300, 400]
// CHECK: mean axes [0] of [300]
func.func @a_long_reduction_has_two_stages(%x: tensor<300x400xf32>) -> tensor<f32> {
  %y = sphere.reduce mean %x axes [0, 1] : tensor<300x400xf32> -> tensor<f32>
  return %y : tensor<f32>
}
