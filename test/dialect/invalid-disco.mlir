// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @off_grid(%x: tensor<4x16x9xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects the input shape to end in 9x16 to match #sphere.grid<equiangular, 9 x 16>}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<4x16x9xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @no_channels(%x: tensor<9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects an input of shape [..., channels, rings, longitudes]}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @groups_do_not_divide(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects the number of groups to divide the 4 input and 4 output channels, but got 3}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> groups 3 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @no_groups(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{but got 0}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> groups 0 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @zero_cutoff(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects a positive, finite cutoff}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> cutoff 0.0 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @negative_cutoff(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects a positive, finite cutoff}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> cutoff -0.5 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @nan_cutoff(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects a positive, finite cutoff}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> cutoff 0x7FF8000000000000 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @no_default_cutoff(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{needs a cutoff, since a grid of one ring has no default}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <legendre_gauss, 1 x 16> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x1x16xf32>
  return
}

// -----

func.func @uneven_ratio(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{expects the 16 longitudes of the input grid to be a whole multiple of the 12 of the output grid}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 12> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x12xf32>
  return
}

// -----

func.func @transpose_that_shrinks(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{the 8 longitudes of the output grid to be a whole multiple of the 16 of the input grid}}
  %y = sphere.disco_conv_transpose %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 8> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x8xf32>
  return
}

// -----

func.func @too_many_ring_pairs(%x: tensor<4x4000x4xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{pairs of rings, but the limit is 4194304}}
  %y = sphere.disco_conv %x, %w from <equiangular, 4000 x 4> to <equiangular, 4000 x 4> basis <morlet, 2> cutoff 3.0 : tensor<4x4000x4xf32>, tensor<4x4x4xf32> -> tensor<4x4000x4xf32>
  return
}

// -----

func.func @weight_rank(%x: tensor<4x9x16xf32>, %w: tensor<4x4xf32>) {
  // expected-error @below {{expects a weight of shape [outputs, inputs / groups, functions]}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @weight_functions(%x: tensor<4x9x16xf32>, %w: tensor<4x4x9xf32>) {
  // expected-error @below {{expects a weight of shape 4x4x4 for 4 input channels in each group and the 4 functions}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x9xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @bias_length(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{expects a bias of shape 4, one value per output}}
  %y = sphere.disco_conv %x, %w, %b from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x4xf32>, tensor<3xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @mixed_types(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf64>) {
  // expected-error @below {{expects operands of one element type, but got 'f32' and 'f64'}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x4xf64> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @wrong_result(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{computes 'tensor<4x9x16xf32>', but its result is declared as 'tensor<5x9x16xf32>'}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<5x9x16xf32>
  return
}

// -----

func.func @unknown_clause(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{has no clause 'stride'}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> stride 2 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @repeated_clause(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{has the clause 'groups' twice}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> groups 1 groups 2 : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}

// -----

func.func @misspelt_attribute(%x: tensor<4x9x16xf32>, %w: tensor<4x4x4xf32>) {
  // expected-error @below {{has no attribute "group"}}
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16> basis <morlet, 2> {group = 2} : tensor<4x9x16xf32>, tensor<4x4x4xf32> -> tensor<4x9x16xf32>
  return
}
