// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @factor_axis(%x: tensor<2x3xf32>) {
  // expected-error @below {{axis 2 is out of range for a tensor with 2 axes}}
  %y = sphere.kfac_factor %x axis 2 : tensor<2x3xf32> -> tensor<1x6xf32>
  return
}

// -----

func.func @factor_groups(%x: tensor<2x3xf32>) {
  // expected-error @below {{expects the number of groups to divide the 3 channels, but got 2}}
  %y = sphere.kfac_factor %x groups 2 : tensor<2x3xf32> -> tensor<2x1xf32>
  return
}

// -----

func.func @factor_of_nothing(%x: tensor<0x3xf32>) {
  // expected-error @below {{cannot take a mean over the empty 'tensor<0x3xf32>'}}
  %y = sphere.kfac_factor %x : tensor<0x3xf32> -> tensor<1x6xf32>
  return
}

// -----

func.func @factor_too_large(%x: tensor<1x32000xf32>) {
  // expected-error @below {{would have a factor of 32001 rows, but the limit is 32000}}
  %y = sphere.kfac_factor %x bias : tensor<1x32000xf32> -> tensor<1x6xf32>
  return
}

// -----

func.func @errors_with_a_bias(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot combine 'errors' with 'kernel', 'bias' or position weights}}
  %y = sphere.kfac_factor %x bias errors : tensor<2x3xf32> -> tensor<1x10xf32>
  return
}

// -----

func.func @kernel_rank(%x: tensor<2x3x5x5xf32>) {
  // expected-error @below {{expects a kernel of one to three extents, one for each axis after the channels}}
  %y = sphere.kfac_factor %x kernel [3] : tensor<2x3x5x5xf32> -> tensor<1x45xf32>
  return
}

// -----

func.func @stride_of_zero(%x: tensor<2x3x5xf32>) {
  // expected-error @below {{expects the stride to have one positive number for each of the 1 convolved axes}}
  %y = sphere.kfac_factor %x kernel [3] stride [0] : tensor<2x3x5xf32> -> tensor<1x45xf32>
  return
}

// -----

func.func @kernel_too_long(%x: tensor<2x3x5xf32>) {
  // expected-error @below {{cannot fit a window of 3 weights with dilation 3 into 5 entries}}
  %y = sphere.kfac_factor %x kernel [3] dilation [3] : tensor<2x3x5xf32> -> tensor<1x45xf32>
  return
}

// -----

func.func @too_many_windows(%x: tensor<1x1x4398046511104xf32>) {
  // expected-error @below {{has too many windows}}
  %y = sphere.kfac_factor %x kernel [9] : tensor<1x1x4398046511104xf32> -> tensor<1x45xf32>
  return
}

// -----

func.func @weights_of_the_input_rows(%x: tensor<2x3x5xf32>, %o: tensor<5xf32>) {
  // expected-error @below {{expects weights for the first axes of the positions, whose shape is 3, but got 'tensor<5xf32>'}}
  %y = sphere.kfac_factor %x, %o kernel [3] : tensor<2x3x5xf32>, tensor<5xf32> -> tensor<1x45xf32>
  return
}

// -----

func.func @disco_without_channels(%x: tensor<5x8xf32>) {
  // expected-error @below {{expects an input of shape [..., channels, rings, longitudes]}}
  %y = sphere.kfac_disco_factor %x from <equiangular, 5 x 8> to <equiangular, 5 x 8> basis <morlet, 2 x 2> : tensor<5x8xf32> -> tensor<1x10xf32>
  return
}

// -----

func.func @disco_weights(%x: tensor<1x5x8xf32>, %o: tensor<5xf32>) {
  // expected-error @below {{expects a weight for each of the 3 rings of the output}}
  %y = sphere.kfac_disco_factor %x, %o from <equiangular, 5 x 8> to <equiangular, 3 x 4> basis <morlet, 2 x 2> : tensor<1x5x8xf32>, tensor<5xf32> -> tensor<1x10xf32>
  return
}

// -----

func.func @disco_mix(%x: tensor<1x5x8xf32>) {
  // expected-error @below {{has no clause 'mix'}}
  %y = sphere.kfac_disco_factor %x from <equiangular, 5 x 8> to <equiangular, 5 x 8> basis <morlet, 2 x 2> mix after : tensor<1x5x8xf32> -> tensor<1x10xf32>
  return
}

// -----

func.func @no_triangle(%x: tensor<1x7xf32>) {
  // expected-error @below {{expects packed matrices, [count, d (d + 1) / 2] with d at most 32000, but got 'tensor<1x7xf32>'}}
  %y = sphere.kfac_unpack %x : tensor<1x7xf32> -> tensor<1x3x3xf32>
  return
}

// -----

func.func @one_damping_for_two(%x: tensor<2x6xf32>, %d: tensor<f32>) {
  // expected-error @below {{expects a damping for each of the 2 matrices}}
  %y = sphere.kfac_inverse %x, %d : tensor<2x6xf32>, tensor<f32> -> tensor<2x6xf32>
  return
}

// -----

func.func @pack_of_no_square(%x: tensor<1x3x2xf32>) {
  // expected-error @below {{expects the square matrices whose triangles its result holds}}
  %y = sphere.pack %x : tensor<1x3x2xf32> -> tensor<1x6xf32>
  return
}
