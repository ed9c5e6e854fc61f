// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-add-gradients=weights=w

func.func @no_result(%w: tensor<f32> {sphere.name = "w"}) {
  // expected-error @below {{expects the loss as the first result, but there is none}}
  return
}
// -----
func.func @no_scalar(%w: tensor<1xf32> {sphere.name = "w"}) -> tensor<1xf32> {
  // expected-error @below {{expects the loss, a real scalar, as the first result}}
  return %w : tensor<1xf32>
}
// -----
// expected-error @below {{no argument is named 'w'; the arguments are: v}}
func.func @misspelt(%w: tensor<f32> {sphere.name = "v"}) -> tensor<f32> {
  return %w : tensor<f32>
}
// -----
// expected-error @below {{names that start with 'sphere.' are kept for the training step}}
func.func @reserved(%w: tensor<f32> {sphere.name = "w"}) -> (tensor<f32> {sphere.name = "sphere.loss"}) {
  return %w : tensor<f32>
}
// -----
sphere.mesh @mesh <batch = 2>
// expected-error @below {{the weight 'w' cannot be a partial sum}}
func.func @partial(%w: tensor<f32> {sphere.name = "w", sphere.sharding = #sphere.sharding<@mesh, [], partial {batch}>})
    -> tensor<f32> {
  return %w : tensor<f32>
}
// -----
// expected-error @below {{the weight 'w' is updated by result 0 already}}
func.func @updated(%w: tensor<f32> {sphere.name = "w"}) -> (tensor<f32> {sphere.updates = 0}) {
  return %w : tensor<f32>
}
// -----
// expected-warning @below {{the loss does not depend on the weight 'w'}}
func.func @unused(%w: tensor<f32> {sphere.name = "w"}, %x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
