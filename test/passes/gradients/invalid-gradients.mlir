// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-differentiate --sphere-split-tape --sphere-derive

func.func @no_seed(%x: tensor<3xf32>) {
  // expected-error @+1 {{expects a real scalar or a seed, but got 'tensor<3xf32>'}}
  %g = sphere.gradient %x by %x : tensor<3xf32>, tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @wrong_seed(%x: tensor<3xf32>, %s: tensor<3xf64>) {
  // expected-error @+1 {{expects a seed of type 'tensor<3xf32>', but got 'tensor<3xf64>'}}
  %g = sphere.gradient %x by %x seed %s : tensor<3xf32>, tensor<3xf32>, tensor<3xf64> -> tensor<3xf32>
  return
}

// -----

func.func @too_early(%x: tensor<f32>) {
  // expected-error @+1 {{is not decomposed; run --sphere-decompose first}}
  %g = sphere.gradient %x by %x : tensor<f32>, tensor<f32> -> tensor<f32>
  return
}

// -----

func.func @no_rule(%x: tensor<4x2xf32>) {
  %0 = sphere.tap %x : tensor<4x2xf32>
  // expected-error @+1 {{this op has no derivative}}
  %1 = sphere.dft %0 : tensor<4x2xf32> -> tensor<4x2xf32>
  // expected-note @+1 {{this gradient needs one}}
  %g = sphere.gradient %1 by %0 seed %x : tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32> -> tensor<4x2xf32>
  return
}

// -----

func.func @no_loss(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{value_and_gradient needs a real scalar as the first result, but got 'tensor<3xf32>'; vjp takes any}}
  return %x : tensor<3xf32>
}

// -----

// expected-error @+1 {{a function without arguments or results has no derivative}}
func.func @no_result(%x: tensor<3xf32>) {
  return
}

// -----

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

func.func @kept_columns(%a: tensor<3x8xf32>) {
  // expected-error @+1 {{has labels that do not fit its operands}}
  %0 = sphere.outer_sum %a [3, 1] by itself [3, 2] : tensor<3x8xf32> -> tensor<1x8x8xf32>
  return
}
