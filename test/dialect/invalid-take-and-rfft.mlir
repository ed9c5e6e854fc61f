// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @index_past_the_end(%x: tensor<5xf32>) {
  // expected-error @below {{expects 0 <= index < 5, or -1 with the clause 'fill', but got 5}}
  %y = sphere.take %x axis 0 at [0, 5] : tensor<5xf32> -> tensor<2xf32>
  return
}

// -----

func.func @gap_without_a_fill(%x: tensor<5xf32>) {
  // expected-error @below {{but got -1}}
  %y = sphere.take %x axis 0 at [-1] : tensor<5xf32> -> tensor<1xf32>
  return
}

// -----

func.func @index_from_the_end(%x: tensor<5xf32>) {
  // expected-error @below {{but got -2}}
  %y = sphere.take %x axis 0 at [-2] fill 0.0 : tensor<5xf32> -> tensor<1xf32>
  return
}

// -----

func.func @rfft_of_a_scalar(%x: tensor<f32>) {
  // expected-error @below {{expects a tensor with at least one axis}}
  %c = sphere.rfft %x : tensor<f32> -> tensor<1xcomplex<f32>>
  return
}

// -----

func.func @rfft_of_nothing(%x: tensor<3x0xf32>) {
  // expected-error @below {{expects a number of points from 1 to 65536, but got 0}}
  %c = sphere.rfft %x : tensor<3x0xf32> -> tensor<3x1xcomplex<f32>>
  return
}

// -----

func.func @irfft_to_nothing(%c: tensor<1xcomplex<f32>>) {
  // expected-error @below {{expects a number of points from 1 to 65536, but got 0}}
  %x = sphere.irfft %c points 0 : tensor<1xcomplex<f32>> -> tensor<0xf32>
  return
}

// -----

func.func @too_few_orders(%c: tensor<4xcomplex<f32>>) {
  // expected-error @below {{expects a last axis of 5 orders for 8 points, but got 'tensor<4xcomplex<f32>>'}}
  %x = sphere.irfft %c points 8 : tensor<4xcomplex<f32>> -> tensor<8xf32>
  return
}
