// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @no_seed(%x: tensor<3xf32>) {
  // expected-error @+1 {{expects to differentiate a real scalar unless it has a seed, but got 'tensor<3xf32>'}}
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

func.func @kept_columns(%a: tensor<3x8xf32>) {
  // expected-error @+1 {{has labels that do not fit its operands}}
  %0 = sphere.outer_sum %a [3, 1] by itself [3, 2] : tensor<3x8xf32> -> tensor<1x8x8xf32>
  return
}
