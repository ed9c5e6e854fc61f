// RUN: sphere-opt %s --sphere-derive="kind=backward" --sphere-decompose --sphere-simplify \
// RUN:   | sphere-opt --sphere-differentiate="cuda" --sphere-simplify --sphere-split-tape | FileCheck %s

// CHECK-LABEL: @a_mix_moves_behind_the_adjoint_stencil
// CHECK-NOT: summing
// CHECK-DAG: %[[Z:.*]] = sphere.banded %arg0 by
// CHECK-DAG: sphere.contract %[[Z]][{{.*}}], %arg2[{{.*}} -> tensor<2x3x4xf32>
// CHECK-DAG: %[[U:.*]] = sphere.banded adjoint %arg2 by
// CHECK-DAG: sphere.contract %arg1[{{.*}}], %[[U]][{{.*}} -> tensor<3x5x8xf32>
// CHECK: return
func.func @a_mix_moves_behind_the_adjoint_stencil(%x: tensor<3x5x8xf32>, %w: tensor<2x3x4xf32>) -> tensor<2x5x8xf32> {
  %y = sphere.disco_conv %x, %w from <equiangular, 5 x 8> to <equiangular, 5 x 8> basis <morlet, 2>
      algorithm direct mix after : tensor<3x5x8xf32>, tensor<2x3x4xf32> -> tensor<2x5x8xf32>
  return %y : tensor<2x5x8xf32>
}

// CHECK-LABEL: @a_gather_becomes_a_sum_of_gathers
// CHECK-NEXT: sphere.gather %arg1 at #sphere.runs<{{.*}}2, 1, 5{{.}} shift -2>
// CHECK-NEXT: sphere.gather %arg1 at #sphere.runs<{{.*}}-1, 0, 3, 0, 1, 2{{.}} shift -2>
// CHECK-NEXT: sphere.map
// CHECK: arith.addf
func.func @a_gather_becomes_a_sum_of_gathers(%x: tensor<5xf32>) -> tensor<7xf32> {
  %y = sphere.pad %x [2, 0] mode circular : tensor<5xf32> -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// CHECK-LABEL: @a_convolution_gives_a_convolution
// CHECK: sphere.unfold {{.*}} strides [1] dilations [1] : tensor<2x9xf32> -> tensor<2x3x7xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<4x7xf32>
func.func @a_convolution_gives_a_convolution(%x: tensor<4x7xf32>, %w: tensor<2x4x3xf32>) -> tensor<2x3xf32> {
  %y = sphere.conv %x, %w stride [2] : tensor<4x7xf32>, tensor<2x4x3xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @a_transform_flips_its_flags
// CHECK: sphere.wigner adjoint
// CHECK: sphere.fft adjoint
func.func @a_transform_flips_its_flags(%x: tensor<4x8xf32>) -> tensor<4x4xcomplex<f32>> {
  %y = sphere.sht %x on <legendre_gauss, 4 x 8> : tensor<4x8xf32> -> tensor<4x4xcomplex<f32>>
  return %y : tensor<4x4xcomplex<f32>>
}
