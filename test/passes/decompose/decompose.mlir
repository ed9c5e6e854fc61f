// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-decompose | FileCheck %s

// CHECK: #sphere.filter<centres = <legendre_gauss, 4 x 8>, samples = <equiangular, 9 x 16>, basis = <morlet, 2 x 2>, norm = nodal, cutoff = 1.047197
// CHECK-LABEL: @fourier_transforms_only_inputs_and_outputs
// CHECK-SAME: %[[INPUT:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:{{[^%]*}}%[[B:[^:]+]]:
// CHECK: %[[X:.*]] = sphere.fft %[[INPUT]] : tensor<2x9x16xf32> -> tensor<2x9x4x5xf32>
// CHECK: %[[F:.*]] = sphere.banded fourier %[[X]] by #filter : {{.*}} -> tensor<2x4x4x2x5xf32>
// CHECK: %[[M:.*]] = sphere.contract %[[W]][0, 4, 5], %[[F]][4, 5, 1, 2, 3]
// CHECK: %[[Y:.*]] = sphere.fft adjoint %[[M]] : tensor<3x4x2x5xf32> -> tensor<3x4x8xf32>
// CHECK: sphere.map(%[[Y]][0, 1, 2] : tensor<3x4x8xf32>, %[[B]][0] : tensor<3xf32>)
func.func @fourier_transforms_only_inputs_and_outputs(%x: tensor<2x9x16xf32>, %w: tensor<3x2x4xf32>, %b: tensor<3xf32>) -> tensor<3x4x8xf32> {
  %y = sphere.disco_conv %x, %w, %b from <equiangular, 9 x 16> to <legendre_gauss, 4 x 8> basis <morlet, 2>
      algorithm fourier mix after : tensor<2x9x16xf32>, tensor<3x2x4xf32>, tensor<3xf32> -> tensor<3x4x8xf32>
  return %y : tensor<3x4x8xf32>
}

// -----

// CHECK: norm = mean, {{.*}} rules = v08, transposed = true>
// CHECK-LABEL: @groups_are_a_batch_axis
// CHECK: sphere.reshape %{{.*}} : tensor<4x4x8xf32> -> tensor<2x2x4x8xf32>
// CHECK: sphere.contract {{.*}} -> tensor<2x3x4x4x8xf32>
// CHECK: sphere.banded adjoint summing {{.*}} -> tensor<2x3x9x16xf32>
func.func @groups_are_a_batch_axis(%x: tensor<4x4x8xf32>, %w: tensor<6x2x4xf32>) -> tensor<6x9x16xf32> {
  %y = sphere.disco_conv_transpose %x, %w from <legendre_gauss, 4 x 8> to <equiangular, 9 x 16> basis <morlet, 2>
      groups 2 rules v08 algorithm direct mix before : tensor<4x4x8xf32>, tensor<6x2x4xf32> -> tensor<6x9x16xf32>
  return %y : tensor<6x9x16xf32>
}

// -----

// CHECK-LABEL: @a_missing_pole_needs_ring_means
// CHECK: sphere.gather %{{.*}} at #sphere.profile<ring_low,
// CHECK: sphere.map_reduce mean
// CHECK: sphere.gather %{{.*}} at #sphere.profile<ring_pole,
// CHECK: sphere.gather %{{.*}} at #sphere.profile<column_high,
func.func @a_missing_pole_needs_ring_means(%x: tensor<4x8xf32>) -> tensor<9x16xf32> {
  %y = sphere.resample %x from <legendre_gauss, 4 x 8> to <equiangular, 9 x 16> : tensor<4x8xf32> -> tensor<9x16xf32>
  return %y : tensor<9x16xf32>
}

// CHECK-LABEL: @angles_blend_along_the_shortest_arc
// CHECK: math.atan2
// CHECK: math.floor
func.func @angles_blend_along_the_shortest_arc(%x: tensor<4x8xf32>) -> tensor<9x16xf32> {
  %y = sphere.resample %x from <legendre_gauss, 4 x 8> to <equiangular, 9 x 16> mode shortest_arc : tensor<4x8xf32> -> tensor<9x16xf32>
  return %y : tensor<9x16xf32>
}

// CHECK-LABEL: @a_pad_is_a_gather_for_each_axis
// CHECK-NEXT: sphere.gather %{{.*}} at #sphere.runs<[2, -1, 2, 0, 1, 4] shift 2> axis 0
// CHECK-NEXT: sphere.gather %{{.*}} at #sphere.runs<[1, 1, 7, 6, -1, 3] shift -1> axis 1
func.func @a_pad_is_a_gather_for_each_axis(%x: tensor<4x8xf32>) -> tensor<6x10xf32> {
  %y = sphere.pad %x [-1, 3, 2, 0] mode reflect : tensor<4x8xf32> -> tensor<6x10xf32>
  return %y : tensor<6x10xf32>
}

// CHECK-LABEL: @a_conv_contracts_windows
// CHECK-SAME: %[[X:[^:]+]]:{{[^%]*}}%[[W:[^:]+]]:
// CHECK-NEXT: sphere.unfold %{{.*}} strides [2] dilations [1] : tensor<4x9xf32> -> tensor<4x3x4xf32>
// CHECK-NEXT: sphere.contract %[[W]][0, 2, 3], %{{.*}}[2, 3, 1]
func.func @a_conv_contracts_windows(%x: tensor<4x9xf32>, %w: tensor<5x4x3xf32>) -> tensor<5x4xf32> {
  %y = sphere.conv %x, %w stride [2] : tensor<4x9xf32>, tensor<5x4x3xf32> -> tensor<5x4xf32>
  return %y : tensor<5x4xf32>
}

// CHECK-LABEL: @equal_grids_need_nothing
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @equal_grids_need_nothing(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = sphere.resample %x from <lobatto, 4 x 8> to <lobatto, 4 x 8> : tensor<4x8xf32> -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// CHECK-LABEL: @the_smallest_product_goes_first
// CHECK-SAME: %[[A:[^:]+]]:{{[^%]*}}%[[B:[^:]+]]:{{[^%]*}}%[[V:[^:]+]]:
// CHECK: sphere.contract %[[B]]{{.*}}, %[[V]]{{.*}} -> tensor<2xf32>
// CHECK: sphere.contract %[[A]]
func.func @the_smallest_product_goes_first(%a: tensor<50x2xf32>, %b: tensor<2x50xf32>, %v: tensor<50xf32>) -> tensor<50xf32> {
  %y = sphere.einsum "ij,jk,k->i" %a, %b, %v : tensor<50x2xf32>, tensor<2x50xf32>, tensor<50xf32> -> tensor<50xf32>
  return %y : tensor<50xf32>
}

// CHECK-LABEL: @a_product_ends_in_no_summed_axes_of_one
// CHECK: sphere.contract {{.*}}tensor<3x4xf32>, tensor<4x5xf32> -> tensor<3x5xf32>
func.func @a_product_ends_in_no_summed_axes_of_one(%a: tensor<3x4x1x1xf32>, %b: tensor<4x5x1x1xf32>) -> tensor<3x5xf32> {
  %y = sphere.einsum "ijhw,jkhw->ik" %a, %b : tensor<3x4x1x1xf32>, tensor<4x5x1x1xf32> -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// -----

func.func @needs_an_algorithm(%x: tensor<1x4x8xf32>, %w: tensor<1x1x1xf32>) -> tensor<1x4x8xf32> {
  // expected-error @below {{run --sphere-choose-algorithms first}}
  %y = sphere.disco_conv %x, %w from <lobatto, 4 x 8> to <lobatto, 4 x 8> basis <morlet, 1> : tensor<1x4x8xf32>, tensor<1x1x1xf32> -> tensor<1x4x8xf32>
  return %y : tensor<1x4x8xf32>
}

// -----

// CHECK: #[[COMPOSED:.*]] = #sphere.filter<{{.*}}through = <equiangular, 9 x 16>>
// CHECK-LABEL: @a_resampling_and_a_convolution_are_one_stencil
// CHECK-NOT: sphere.gather
// CHECK: sphere.banded {{.*}}adjoint{{.*}} by #[[COMPOSED]] {{.*}}a note for the user
func.func @a_resampling_and_a_convolution_are_one_stencil(%x: tensor<1x4x8xf32>, %w: tensor<1x1x4xf32>) -> tensor<1x9x16xf32> {
  %y = sphere.disco_conv_transpose %x, %w from <legendre_gauss, 4 x 8> to <equiangular, 9 x 16> basis <morlet, 2>
      cutoff 0.5 algorithm direct mix before {sphere.note = "a note for the user", through = #sphere.grid<equiangular, 9 x 16>}
      : tensor<1x4x8xf32>, tensor<1x1x4xf32> -> tensor<1x9x16xf32>
  return %y : tensor<1x9x16xf32>
}

// -----

#grid = #sphere.grid<equiangular, 5 x 8>
func.func @longitudes_must_nest(%x: tensor<1x5x8xf32>, %w: tensor<1x1x9xf32>) -> tensor<1x5x8xf32> {
  // expected-error @+1 {{cannot be composed with a resampling to #sphere.grid<equiangular, 5 x 12>}}
  %y = sphere.disco_conv_transpose %x, %w from #grid to #grid basis <morlet, 3> {through = #sphere.grid<equiangular, 5 x 12>} : tensor<1x5x8xf32>, tensor<1x1x9xf32> -> tensor<1x5x8xf32>
  return %y : tensor<1x5x8xf32>
}
