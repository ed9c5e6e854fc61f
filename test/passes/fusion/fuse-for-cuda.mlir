// RUN: sphere-opt %s --sphere-fuse=cuda | FileCheck %s --implicit-check-not=sphere.kernel
#filter = #sphere.filter<centres = <equiangular, 9 x 16>, samples = <equiangular, 9 x 16>,
    basis = <harmonic, 2 x 2>, norm = nodal, cutoff = 0.7, rules = v09, transposed = false>
!w = tensor<1x6x4xf32>
!features = tensor<6x4x9x2x9xf32>

// CHECK-LABEL: @the_layouts_of_cufft_fuse_into_the_stencil
// CHECK: sphere.kernel
// CHECK: sphere.dft real %{{.*}} -> tensor<6x9x9x2xf32>
// CHECK-NEXT: sphere.yield
// CHECK: sphere.kernel
// CHECK: sphere.banded fourier
// CHECK-NEXT: sphere.contract
// CHECK-NEXT: sphere.map{{.*}} -> tensor<1x9x9x2xf32>
// CHECK: sphere.kernel
// CHECK: sphere.dft real inverse
func.func @the_layouts_of_cufft_fuse_into_the_stencil(%x: tensor<6x9x16xf32>, %w: !w) -> tensor<1x9x16xf32> {
  %pairs = sphere.dft real %x : tensor<6x9x16xf32> -> tensor<6x9x9x2xf32>
  %planes = sphere.map(%pairs[0, 1, 3, 2] : tensor<6x9x9x2xf32>) -> tensor<6x9x2x9xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  %features = sphere.banded fourier %planes by #filter : tensor<6x9x2x9xf32> -> !features
  %mixed = sphere.contract %w[0, 4, 5], %features[4, 5, 1, 2, 3] : !w, !features -> tensor<1x9x2x9xf32>
  %modes = sphere.map(%mixed[0, 1, 3, 2] : tensor<1x9x2x9xf32>) -> tensor<1x9x9x2xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  %y = sphere.dft real inverse %modes : tensor<1x9x9x2xf32> -> tensor<1x9x16xf32>
  return %y : tensor<1x9x16xf32>
}

!small = tensor<20x30xf32>

// CHECK-LABEL: @one_anchor_a_kernel
// CHECK: sphere.kernel
// CHECK: sphere.contract
// CHECK: math.tanh
// CHECK: sphere.kernel
// CHECK: sphere.contract
func.func @one_anchor_a_kernel(%w: tensor<20x20xf32>, %x: !small) -> !small {
  %product = sphere.contract %w[0, 2], %x[2, 1] : tensor<20x20xf32>, !small -> !small
  %hidden = sphere.map(%product[0, 1] : !small) -> !small {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  %y = sphere.contract %w[0, 2], %hidden[2, 1] : tensor<20x20xf32>, !small -> !small
  return %y : !small
}

!large = tensor<1x128x130xf32>

// CHECK-LABEL: @a_product_for_cublas_stays_alone
// CHECK: sphere.kernel
// CHECK: sphere.gemm
// CHECK-NEXT: sphere.yield
// CHECK: sphere.kernel
func.func @a_product_for_cublas_stays_alone(%w: tensor<128x128xf32>, %x: !large) -> !large {
  %product = sphere.gemm %w[0, 0, 128, 1], %x[0, 0, 130, 1] depth 128 : tensor<128x128xf32>, !large -> !large
  %y = sphere.map(%product[0, 1, 2] : !large) -> !large {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    sphere.yield %r : f32
  }
  return %y : !large
}
