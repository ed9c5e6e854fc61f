// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-differentiate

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
