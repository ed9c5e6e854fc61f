// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-split-tape

// expected-error @+1 {{has no cotangent for each of its results}}
func.func @too_few(%x: tensor<f32>) -> tensor<f32> attributes {sphere.backward = 2} {
  return %x : tensor<f32>
}

// -----

// expected-error @+1 {{has results that depend on their cotangents}}
func.func @entangled(%x: tensor<f32>) -> tensor<f32> attributes {sphere.forward = 1} {
  return %x : tensor<f32>
}

// -----

// expected-error @+1 {{has gradient ops; run --sphere-differentiate first}}
func.func @too_early(%x: tensor<f32>, %seed: tensor<f32>) -> (tensor<f32>, tensor<f32>) attributes {sphere.forward = 1} {
  %g = sphere.gradient %x by %x seed %seed : tensor<f32>, tensor<f32>, tensor<f32> -> tensor<f32>
  return %x, %g : tensor<f32>, tensor<f32>
}
