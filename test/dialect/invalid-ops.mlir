// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @resample_off_grid(%x: tensor<16x9xf32>) {
  // expected-error @below {{expects the input shape to end in 9x16}}
  %y = sphere.resample %x from <equiangular, 9 x 16> to <equiangular, 9 x 16> : tensor<16x9xf32> -> tensor<9x16xf32>
  return
}

// -----

func.func @integrate_off_grid(%x: tensor<16xf32>) {
  // expected-error @below {{expects the input shape to end in 9x16}}
  %y = sphere.integrate %x on <equiangular, 9 x 16> : tensor<16xf32> -> tensor<f32>
  return
}

// -----

func.func @linear_axis(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) {
  // expected-error @below {{axis 2 is out of range for a tensor with 2 axes}}
  %y = sphere.linear %x, %w axis 2 : tensor<2x3xf32>, tensor<4x3xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @linear_weight(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>) {
  // expected-error @below {{expects a weight of shape [outputs, 3] to match axis 1}}
  %y = sphere.linear %x, %w : tensor<2x3xf32>, tensor<3x4xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @einsum_operands(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @below {{has 2 operands, but its equation has 1}}
  %y = sphere.einsum "i->i" %x, %w : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @einsum_character(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @below {{expects letters and at most one '...' in each term}}
  %y = sphere.einsum "i,1->i" %x, %w : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @einsum_rank(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @below {{the term 'ij' does not fit 'tensor<2xf32>'}}
  %y = sphere.einsum "i,ij->i" %x, %w : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @einsum_extents(%x: tensor<2xf32>, %w: tensor<3xf32>) {
  // expected-error @below {{'i' has the extents 2 and 3}}
  %y = sphere.einsum "i,i->i" %x, %w : tensor<2xf32>, tensor<3xf32> -> tensor<2xf32>
  return
}

// -----

func.func @einsum_result(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @below {{expects 'j' to appear in an operand, and only once in the result}}
  %y = sphere.einsum "i,i->j" %x, %w : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @slice_range(%x: tensor<4xf32>) {
  // expected-error @below {{expects 0 <= start <= stop <= 4, but got 2 to 5}}
  %y = sphere.slice %x axis 0 from 2 to 5 : tensor<4xf32> -> tensor<3xf32>
  return
}

// -----

func.func @slice_step(%x: tensor<4xf32>) {
  // expected-error @below {{expects a positive step, but got 0}}
  %y = sphere.slice %x axis 0 from 0 to 4 step 0 : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @concat_shapes(%x: tensor<2x3xf32>, %w: tensor<2x4xf32>) {
  // expected-error @below {{expects shapes that differ only on axis 0}}
  %y = sphere.concat %x, %w axis 0 : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<4x3xf32>
  return
}

// -----

func.func @concat_nothing() {
  // expected-error @below {{expects at least one operand}}
  %y = "sphere.concat"() {axis = 0} : () -> tensor<2xf32>
  return
}

// -----

func.func @reduce_twice(%x: tensor<2x3xf32>) {
  // expected-error @below {{lists axis 1 twice}}
  %y = sphere.reduce sum %x axes [1, -1] : tensor<2x3xf32> -> tensor<2xf32>
  return
}

// -----

func.func @max_of_nothing(%x: tensor<0xf32>) {
  // expected-error @below {{cannot take the max over axis 0, which is empty}}
  %y = sphere.reduce max %x axes [0] : tensor<0xf32> -> tensor<f32>
  return
}

// -----

func.func @broadcast_extent(%x: tensor<3xf32>) {
  // expected-error @below {{expects an input of shape 2, the listed axes of the result}}
  %y = sphere.broadcast %x axes [0] : tensor<3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @reshape_count(%x: tensor<6xf32>) {
  // expected-error @below {{expects the result to have the 6 elements of the input, but it has 8}}
  %y = sphere.reshape %x : tensor<6xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @too_many_elements(%x: tensor<f32>) {
  // expected-error @below {{is past the limit of 2^44 elements}}
  %y = sphere.broadcast %x axes [] : tensor<f32> -> tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @too_many_axes(%x: tensor<f32>) {
  // expected-error @below {{a tensor has 17 axes, but the limit is 16}}
  %y = sphere.reshape %x : tensor<f32> -> tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>
  return
}
