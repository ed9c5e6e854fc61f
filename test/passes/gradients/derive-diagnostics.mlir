// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-derive

func.func @no_loss(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{value_and_gradient needs a real scalar as the first result, but got 'tensor<3xf32>'; vjp takes any}}
  return %x : tensor<3xf32>
}

// -----

// expected-error @+1 {{a function without arguments or results has no derivative}}
func.func @no_result(%x: tensor<3xf32>) {
  return
}
