// RUN: sphere-opt %s --sphere-differentiate=cuda | FileCheck %s
#filter = #sphere.filter<centres = <equiangular, 5 x 8>, samples = <equiangular, 5 x 8>,
    basis = <morlet, 2 x 2>, norm = nodal, cutoff = 0.8, rules = v09, transposed = false>
!x = tensor<3x5x8xf32>
!w = tensor<2x3x4xf32>
!y = tensor<2x5x8xf32>

// CHECK-LABEL: @a_mix_moves_behind_the_adjoint_stencil
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:{{[^%]*}}%[[SEED:[^:]+]]:
// CHECK: %[[Z:.*]] = sphere.banded %[[X]] by
// CHECK: %[[DW:.*]] = sphere.contract %[[Z]][{{.*}}], %[[SEED]][{{.*}} -> tensor<2x3x4xf32>
// CHECK: %[[U:.*]] = sphere.banded adjoint %[[SEED]] by
// CHECK: %[[DX:.*]] = sphere.contract %[[W]][{{.*}}], %[[U]][{{.*}} -> tensor<3x5x8xf32>
// CHECK: return %[[DX]], %[[DW]]
func.func @a_mix_moves_behind_the_adjoint_stencil(%input: !x, %weight: !w, %seed: !y) -> (!x, !w) {
  %x = sphere.tap %input : !x
  %w = sphere.tap %weight : !w
  %features = sphere.banded %x by #filter : !x -> tensor<3x4x5x8xf32>
  %y = sphere.contract %w[0, 3, 4], %features[3, 4, 1, 2] : !w, tensor<3x4x5x8xf32> -> !y
  %dx = sphere.gradient %y by %x seed %seed : !y, !x, !y -> !x
  %dw = sphere.gradient %y by %w seed %seed : !y, !w, !y -> !w
  return %dx, %dw : !x, !w
}

// CHECK-LABEL: @a_gather_becomes_a_sum_of_gathers
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[SEED:[^:]+]]:
// CHECK: sphere.gather %[[SEED]] at #sphere.runs<{{.*}}2, 1, 5{{.}} shift -2>
// CHECK-NEXT: sphere.gather %[[SEED]] at #sphere.runs<{{.*}}-1, 0, 3, 0, 1, 2{{.}} shift -2>
// CHECK-NEXT: sphere.map
// CHECK: arith.addf
func.func @a_gather_becomes_a_sum_of_gathers(%input: tensor<5xf32>, %seed: tensor<7xf32>) -> tensor<5xf32> {
  %x = sphere.tap %input : tensor<5xf32>
  %y = sphere.gather %x at #sphere.runs<[3, 1, 2, 0, 1, 5] shift 2> axis 0 : tensor<5xf32> -> tensor<7xf32>
  %dx = sphere.gradient %y by %x seed %seed : tensor<7xf32>, tensor<5xf32>, tensor<7xf32> -> tensor<5xf32>
  return %dx : tensor<5xf32>
}

// CHECK-LABEL: @a_convolution_gives_a_convolution
// CHECK: sphere.unfold {{.*}} strides [1] dilations [1] : tensor<2x9xf32> -> tensor<2x3x7xf32>
// CHECK-NEXT: sphere.contract {{.*}} -> tensor<4x7xf32>
func.func @a_convolution_gives_a_convolution(%input: tensor<4x7xf32>, %w: tensor<2x4x3xf32>, %seed: tensor<2x3xf32>) -> tensor<4x7xf32> {
  %x = sphere.tap %input : tensor<4x7xf32>
  %windows = sphere.unfold %x strides [2] dilations [1] : tensor<4x7xf32> -> tensor<4x3x3xf32>
  %y = sphere.contract %w[0, 2, 3], %windows[2, 3, 1] : tensor<2x4x3xf32>, tensor<4x3x3xf32> -> tensor<2x3xf32>
  %dx = sphere.gradient %y by %x seed %seed : tensor<2x3xf32>, tensor<4x7xf32>, tensor<2x3xf32> -> tensor<4x7xf32>
  return %dx : tensor<4x7xf32>
}

!field = tensor<4x8xf32>
!modes = tensor<4x2x4xf32>

// CHECK-LABEL: @a_transform_flips_its_flags
// CHECK: sphere.wigner adjoint
// CHECK: sphere.fft adjoint
func.func @a_transform_flips_its_flags(%input: !field, %seed: !modes) -> !field {
  %x = sphere.tap %input : !field
  %modes = sphere.fft %x : !field -> !modes
  %y = sphere.wigner %modes on <legendre_gauss, 4 x 8> : !modes -> !modes
  %dx = sphere.gradient %y by %x seed %seed : !modes, !field, !modes -> !field
  return %dx : !field
}
