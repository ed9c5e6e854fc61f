// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @odd_amounts(%x: tensor<5xf32>) {
  // expected-error @below {{expects a pair of amounts for each of up to 1 axes, but got 1 numbers}}
  %y = sphere.pad %x [1] : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @too_many_pairs(%x: tensor<5xf32>) {
  // expected-error @below {{but got 4 numbers}}
  %y = sphere.pad %x [1, 1, 1, 1] : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @unknown_mode(%x: tensor<5xf32>) {
  // expected-error @+2 {{expected one of [constant, reflect, replicate, circular, geodesic]}}
  // expected-error @below {{failed to parse}}
  %y = sphere.pad %x [0, 0] mode wrap : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @value_without_constant(%x: tensor<5xf32>) {
  // expected-error @below {{takes a value only in mode constant}}
  %y = sphere.pad %x [0, 0] mode reflect value 1.0 : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @poles_without_geodesic(%x: tensor<5xf32>) {
  // expected-error @below {{only in mode geodesic}}
  %y = sphere.pad %x [0, 0] pole_rows [true, true] : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @huge_amount(%x: tensor<5xf32>) {
  // expected-error @below {{an amount is past the limit of 2^44}}
  %y = sphere.pad %x [9223372036854775807, 1] : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @crop_too_long(%x: tensor<5xf32>) {
  // expected-error @below {{cannot pad the 5 entries of axis 0 by -6 and 3 in mode constant: the crop is longer than the axis}}
  %y = sphere.pad %x [-6, 3] : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @wraps_what_is_cropped(%x: tensor<6xf32>) {
  // expected-error @below {{an amount exceeds the 2 entries that there are to wrap around}}
  %y = sphere.pad %x [3, -4] mode circular : tensor<6xf32> -> tensor<6xf32>
  return
}

// -----

func.func @nothing_to_replicate(%x: tensor<0xf32>) {
  // expected-error @below {{must not be or become empty}}
  %y = sphere.pad %x [1, 1] mode replicate : tensor<0xf32> -> tensor<0xf32>
  return
}

// -----

func.func @reflects_too_far(%x: tensor<5xf32>) {
  // expected-error @below {{there are only 4 entries to reflect}}
  %y = sphere.pad %x [5, 0] mode reflect : tensor<5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @geodesic_needs_four_amounts(%x: tensor<3x4xf32>) {
  // expected-error @below {{expects the amounts [west, east, north, south]}}
  %y = sphere.pad %x [1, 1] mode geodesic pole_rows [true, false] : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @geodesic_needs_pole_rows(%x: tensor<3x4xf32>) {
  // expected-error @below {{needs 'pole_rows [north, south]'}}
  %y = sphere.pad %x [1, 1, 1, 1] mode geodesic : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @too_many_turns(%x: tensor<3x4xf32>) {
  // expected-error @below {{cannot add more than 2^20 longitudes on a side}}
  %y = sphere.pad %x [2000000, 0, 0, 0] mode geodesic pole_rows [true, false] : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @too_far_over_a_pole(%x: tensor<3x4xf32>) {
  // expected-error @below {{cannot add 3 rows beyond a pole: the grid has only 2 rows to mirror}}
  %y = sphere.pad %x [0, 0, 3, 3] mode geodesic pole_rows [true, false] : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @odd_longitudes(%x: tensor<3x5xf32>) {
  // expected-error @below {{half a turn falls between two columns}}
  %y = sphere.pad %x [0, 0, 0, 1] mode geodesic pole_rows [true, false] : tensor<3x5xf32> -> tensor<3x5xf32>
  return
}

// -----

func.func @vectors_without_channels(%x: tensor<3x4xf32>) {
  // expected-error @below {{expects an input of shape [..., channels, rings, longitudes]}}
  %y = sphere.pad %x [0, 0, 0, 0] mode geodesic pole_rows [true, false] vector_channels [0] : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @vector_out_of_range(%x: tensor<2x3x4xf32>) {
  // expected-error @below {{has the vector channel 2, but the input has 2 channels}}
  %y = sphere.pad %x [0, 0, 0, 0] mode geodesic pole_rows [true, false] vector_channels [2] : tensor<2x3x4xf32> -> tensor<2x3x4xf32>
  return
}

// -----

func.func @vector_twice(%x: tensor<2x3x4xf32>) {
  // expected-error @below {{lists vector channel 1 twice}}
  %y = sphere.pad %x [0, 0, 0, 0] mode geodesic pole_rows [true, false] vector_channels [1, 1] : tensor<2x3x4xf32> -> tensor<2x3x4xf32>
  return
}

// -----

func.func @no_kernel_extent(%x: tensor<2x5xf32>, %w: tensor<2x2xf32>) {
  // expected-error @below {{one to three kernel extents}}
  %y = sphere.conv %x, %w : tensor<2x5xf32>, tensor<2x2xf32> -> tensor<2x5xf32>
  return
}

// -----

func.func @no_channel_axis(%x: tensor<5x5xf32>, %w: tensor<1x1x3x3xf32>) {
  // expected-error @below {{expects a channel axis before the 2 axes that it convolves}}
  %y = sphere.conv %x, %w : tensor<5x5xf32>, tensor<1x1x3x3xf32> -> tensor<5x5xf32>
  return
}

// -----

func.func @groups_do_not_divide(%x: tensor<3x5xf32>, %w: tensor<2x1x3xf32>) {
  // expected-error @below {{to divide the 3 input and 2 output channels}}
  %y = sphere.conv %x, %w groups 2 : tensor<3x5xf32>, tensor<2x1x3xf32> -> tensor<3x5xf32>
  return
}

// -----

func.func @wrong_input_channels(%x: tensor<4x5xf32>, %w: tensor<2x4x3xf32>) {
  // expected-error @below {{expects a weight for 2 input channels in each group}}
  %y = sphere.conv %x, %w groups 2 : tensor<4x5xf32>, tensor<2x4x3xf32> -> tensor<4x5xf32>
  return
}

// -----

func.func @stride_of_another_rank(%x: tensor<1x5xf32>, %w: tensor<1x1x3xf32>) {
  // expected-error @below {{expects one positive stride for each of the 1 axes that it convolves}}
  %y = sphere.conv %x, %w stride [1, 1] : tensor<1x5xf32>, tensor<1x1x3xf32> -> tensor<1x5xf32>
  return
}

// -----

func.func @zero_dilation(%x: tensor<1x5xf32>, %w: tensor<1x1x3xf32>) {
  // expected-error @below {{expects one positive dilation for each of the 1 axes that it convolves}}
  %y = sphere.conv %x, %w dilation [0] : tensor<1x5xf32>, tensor<1x1x3xf32> -> tensor<1x5xf32>
  return
}

// -----

func.func @kernel_too_long(%x: tensor<1x5xf32>, %w: tensor<1x1x3xf32>) {
  // expected-error @below {{cannot fit a window of 3 weights with dilation 3 into the 5 entries of axis 1}}
  %y = sphere.conv %x, %w dilation [3] : tensor<1x5xf32>, tensor<1x1x3xf32> -> tensor<1x5xf32>
  return
}

// -----

func.func @too_many_windows(%x: tensor<1x1099511627776xf32>, %w: tensor<1x1x1048576xf32>) {
  // expected-error @below {{past the limit of 2^44 elements}}
  %y = sphere.conv %x, %w : tensor<1x1099511627776xf32>, tensor<1x1x1048576xf32> -> tensor<1x1099511627776xf32>
  return
}
