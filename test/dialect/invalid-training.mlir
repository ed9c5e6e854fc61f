// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @other_grid(%y: tensor<4x8xf32>) {
  // expected-error @below {{expects the input shape to end in 5x8}}
  %0 = sphere.squared_error %y, %y on <equiangular, 5 x 8> : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<f32>
  return
}
// -----
func.func @other_target(%y: tensor<2x5x8xf32>, %t: tensor<5x8xf32>) {
  // expected-error @below {{expects a target of the prediction's shape 2x5x8}}
  %0 = sphere.squared_error %y, %t on <equiangular, 5 x 8> : tensor<2x5x8xf32>, tensor<5x8xf32> -> tensor<f32>
  return
}
// -----
func.func @no_classes(%x: tensor<4x0xf32>, %t: tensor<4xf32>) {
  // expected-error @below {{cannot take a mean over the empty}}
  %0 = sphere.cross_entropy %x, %t : tensor<4x0xf32>, tensor<4xf32> -> tensor<f32>
  return
}
// -----
func.func @no_axis(%x: tensor<4x3xf32>) {
  // expected-error @below {{axis 2 is out of range for a tensor with 2 axes}}
  %0 = sphere.cross_entropy %x, %x axis 2 : tensor<4x3xf32>, tensor<4x3xf32> -> tensor<f32>
  return
}
// -----
func.func @other_labels(%x: tensor<4x3xf32>, %t: tensor<3xf32>) {
  // expected-error @below {{expects class indices of shape 4 or probabilities of shape 4x3}}
  %0 = sphere.cross_entropy %x, %t : tensor<4x3xf32>, tensor<3xf32> -> tensor<f32>
  return
}
// -----
func.func @too_many_classes(%x: tensor<16777217xf32>, %t: tensor<f32>) {
  // expected-error @below {{cannot tell 16777217 class indices apart in f32}}
  %0 = sphere.cross_entropy %x, %t : tensor<16777217xf32>, tensor<f32> -> tensor<f32>
  return
}
// -----
// expected-error @below {{expects sphere.updates to be the number of one of the 1 arguments, counted from 0, but got 1}}
func.func @no_such_argument(%w: tensor<f32>) -> (tensor<f32> {sphere.updates = 1}) {
  return %w : tensor<f32>
}
// -----
// expected-error @below {{result 0 has sphere.updates = 0, so it must be 'tensor<2xf32>', but is 'tensor<f32>'}}
func.func @other_type(%w: tensor<2xf32>, %x: tensor<f32>) -> (tensor<f32> {sphere.updates = 0}) {
  return %x : tensor<f32>
}
// -----
// expected-error @below {{two results have sphere.updates = 0}}
func.func @twice(%w: tensor<f32>) -> (tensor<f32> {sphere.updates = 0}, tensor<f32> {sphere.updates = 0}) {
  return %w, %w : tensor<f32>, tensor<f32>
}
// -----
sphere.mesh @mesh <polar = 2>
// expected-error @below {{result 0 updates argument 0, so both must have the same sharding}}
func.func @moved(%w: tensor<4xf32>)
    -> (tensor<4xf32> {sphere.updates = 0, sphere.sharding = #sphere.sharding<@mesh, [{polar}]>}) {
  return %w : tensor<4xf32>
}
