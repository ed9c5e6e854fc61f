// RUN: sphere-opt %s --sphere-call-cublas=slab-bytes=4000000 | sphere-opt | FileCheck %s
// RUN: sphere-opt %s --sphere-call-cublas=form=fused | FileCheck %s --check-prefix=FUSED

// FUSED-NOT: sphere.gemm
#filter = #sphere.filter<centres = <equiangular, 64 x 64>, samples = <equiangular, 64 x 64>,
    basis = <harmonic, 2 x 2>, norm = nodal, cutoff = 0.1, rules = v09, transposed = false>
module attributes {sphere.target = #sphere.target<cuda, arch = 90, precision = tf32>} {

// CHECK-LABEL: @rows_start_on_multiples_of_16_bytes
// CHECK: sphere.gemm {{.*}} depth 131 precision tf32 : tensor<131x128xf32>, tensor<131x256xf32>
func.func @rows_start_on_multiples_of_16_bytes(%w: tensor<128x131xf32>, %x: tensor<131x256xf32>) -> tensor<128x256xf32> {
  %y = sphere.contract %w[0, 2], %x[2, 1] precision tf32 : tensor<128x131xf32>, tensor<131x256xf32> -> tensor<128x256xf32>
  return %y : tensor<128x256xf32>
}

// CHECK-LABEL: @factors_are_rounded_first
// CHECK-COUNT-2: arith.truncf
// CHECK: sphere.gemm {{.*}} : tensor<128x128xbf16>, tensor<256x128xbf16> -> tensor<1x128x256xf32>
func.func @factors_are_rounded_first(%w: tensor<128x128xf32>, %x: tensor<256x128xf32>) -> tensor<128x256xf32> {
  %y = sphere.contract %w[0, 2], %x[1, 2] precision bf16 : tensor<128x128xf32>, tensor<256x128xf32> -> tensor<128x256xf32>
  return %y : tensor<128x256xf32>
}

// CHECK-LABEL: @a_narrow_product_stays
// CHECK-NEXT: sphere.contract
func.func @a_narrow_product_stays(%w: tensor<8x128xf32>, %x: tensor<128x256xf32>) -> tensor<8x256xf32> {
  %y = sphere.contract %w[0, 2], %x[2, 1] : tensor<8x128xf32>, tensor<128x256xf32> -> tensor<8x256xf32>
  return %y : tensor<8x256xf32>
}

// CHECK-LABEL: @features_come_in_slabs
// CHECK-COUNT-3: sphere.gemm {{.*}} depth 512
// CHECK-NOT: sphere.gemm
// CHECK: sphere.assemble
func.func @features_come_in_slabs(%x: tensor<128x64x64xf32>, %w: tensor<256x128x4xf32>) -> tensor<256x64x64xf32> {
  %f = sphere.banded %x by #filter : tensor<128x64x64xf32> -> tensor<128x4x64x64xf32>
  %y = sphere.contract %w[0, 3, 4], %f[3, 4, 1, 2] : tensor<256x128x4xf32>, tensor<128x4x64x64xf32> -> tensor<256x64x64xf32>
  return %y : tensor<256x64x64xf32>
}

}
