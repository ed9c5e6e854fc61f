// RUN: sphere-opt %s --sphere-fuse | FileCheck %s --implicit-check-not=sphere.kernel
#filter = #sphere.filter<centres = <equiangular, 9 x 16>, samples = <equiangular, 9 x 16>,
    basis = <morlet, 2 x 2>, norm = nodal, cutoff = 0.4, rules = v09, transposed = false>
#other = #sphere.filter<centres = <equiangular, 9 x 16>, samples = <equiangular, 9 x 16>,
    basis = <harmonic, 2 x 2>, norm = nodal, cutoff = 0.4, rules = v09, transposed = false>
!x = tensor<2x3x9x16xf32>
!w = tensor<3x3x4xf32>
!features = tensor<2x3x4x9x16xf32>
!modes = tensor<2x3x9x2x9xf32>
!feature_modes = tensor<2x3x4x9x2x9xf32>

// CHECK-LABEL: @stencil_mix_bias_and_activation
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:{{[^%]*}}%[[B:[^:]+]]:
// CHECK: sphere.kernel(%[[X]], %[[W]], %[[B]]) tiled [0, 2] streamed 2
// CHECK: sphere.fft
// CHECK: sphere.banded
// CHECK: sphere.contract
// CHECK: sphere.fft adjoint
// CHECK: arith.addf
// CHECK: math.tanh
func.func @stencil_mix_bias_and_activation(%x: !x, %w: !w, %bias: tensor<3xf32>) -> !x {
  %modes = sphere.fft %x : !x -> !modes
  %features = sphere.banded fourier %modes by #filter : !modes -> !feature_modes
  %mixed = sphere.contract %w[1, 5, 6], %features[0, 5, 6, 2, 3, 4] : !w, !feature_modes -> !modes
  %points = sphere.fft adjoint %mixed : !modes -> !x
  %y = sphere.map(%points[0, 1, 2, 3] : !x, %bias[1] : tensor<3xf32>) -> !x {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    %r = math.tanh %sum : f32
    sphere.yield %r : f32
  }
  return %y : !x
}

!coarse = tensor<2x3x5x16xf32>
!groups = tensor<2x3x1x9x16xf32>

// CHECK-LABEL: @a_resample_feeds_the_stencil_across_groups
// CHECK: sphere.kernel({{.*}} streamed 3
// CHECK: sphere.gather
// CHECK: sphere.reshape
// CHECK: sphere.banded
func.func @a_resample_feeds_the_stencil_across_groups(%x: !coarse, %w: tensor<3x1x1x4xf32>) -> !groups {
  %north = sphere.gather %x at #sphere.profile<ring_low, <equiangular, 5 x 16> to <equiangular, 9 x 16>> axis 2 : !coarse -> !x
  %south = sphere.gather %x at #sphere.profile<ring_high, <equiangular, 5 x 16> to <equiangular, 9 x 16>> axis 2 : !coarse -> !x
  %blend = sphere.map(%north[0, 1, 2, 3] : !x, %south[0, 1, 2, 3] : !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    sphere.yield %r : f32
  }
  %groups = sphere.reshape %blend : !x -> !groups
  %features = sphere.banded %groups by #filter : !groups -> tensor<2x3x1x4x9x16xf32>
  %y = sphere.contract %w[1, 2, 5, 6], %features[0, 1, 5, 6, 3, 4] : tensor<3x1x1x4xf32>, tensor<2x3x1x4x9x16xf32> -> !groups
  return %y : !groups
}

// CHECK-LABEL: @features_stay_inside_when_rings_are_summed
// CHECK: sphere.kernel({{.*}} -> tensor<2x3x9x16xf32> {
// CHECK: sphere.banded
// CHECK: sphere.contract
// CHECK: sphere.kernel(
// CHECK: sphere.map_reduce
func.func @features_stay_inside_when_rings_are_summed(%x: !x, %w: !w) -> tensor<2x3xf32> {
  %features = sphere.banded %x by #filter : !x -> !features
  %mixed = sphere.contract %w[1, 4, 5], %features[0, 4, 5, 2, 3] : !w, !features -> !x
  %y = sphere.map_reduce sum axes [2, 3] of [2, 3, 9, 16](%mixed[0, 1, 2, 3] : !x) -> tensor<2x3xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @weights_and_each_stencil_get_a_kernel
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:
// CHECK: sphere.kernel(%[[W]])
// CHECK: math.exp
// CHECK: sphere.kernel({{.*}} streamed 2 {{.*}} -> tensor<2x3x9x2x9xf32>
// CHECK: sphere.kernel({{.*}} streamed 2 {{.*}} -> tensor<2x3x9x16xf32>
func.func @weights_and_each_stencil_get_a_kernel(%x: !x, %w: !w) -> !x {
  %positive = sphere.map(%w[0, 1, 2] : !w) -> !w {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    sphere.yield %r : f32
  }
  %modes = sphere.fft %x : !x -> !modes
  %first = sphere.banded fourier %modes by #filter : !modes -> !feature_modes
  %hidden = sphere.contract %positive[1, 5, 6], %first[0, 5, 6, 2, 3, 4] : !w, !feature_modes -> !modes
  %second = sphere.banded fourier %hidden by #filter : !modes -> !feature_modes
  %mixed = sphere.contract %w[1, 5, 6], %second[0, 5, 6, 2, 3, 4] : !w, !feature_modes -> !modes
  %y = sphere.fft adjoint %mixed : !modes -> !x
  return %y : !x
}

// CHECK-LABEL: @a_returned_argument_is_copied
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: sphere.kernel(%[[X]])
func.func @a_returned_argument_is_copied(%x: !x) -> !x {
  return %x : !x
}

// CHECK-LABEL: @shared_features_are_made_twice
// CHECK-COUNT-2: sphere.kernel({{.*}} streamed 2 {{.*}} -> tensor<2x3x9x16xf32>
func.func @shared_features_are_made_twice(%x: !x, %v: !w, %w: !w) -> (!x, !x) {
  %modes = sphere.fft %x : !x -> !modes
  %features = sphere.banded fourier %modes by #filter : !modes -> !feature_modes
  %by_v = sphere.contract %v[1, 5, 6], %features[0, 5, 6, 2, 3, 4] : !w, !feature_modes -> !modes
  %y = sphere.fft adjoint %by_v : !modes -> !x
  %by_w = sphere.contract %w[1, 5, 6], %features[0, 5, 6, 2, 3, 4] : !w, !feature_modes -> !modes
  %z = sphere.fft adjoint %by_w : !modes -> !x
  return %y, %z : !x, !x
}

// CHECK-LABEL: @a_shared_mix_is_made_twice
// CHECK-COUNT-2: sphere.kernel({{.*}} streamed 2 {{.*}} -> tensor<2x3x9x16xf32>
func.func @a_shared_mix_is_made_twice(%x: !x, %w: !w) -> (!x, !x) {
  %mixed = sphere.contract %w[1, 5, 2], %x[0, 5, 3, 4] : !w, !x -> !features
  %y = sphere.banded summing %mixed by #filter : !features -> !x
  %z = sphere.banded summing %mixed by #other : !features -> !x
  return %y, %z : !x, !x
}
