// RUN: sphere-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: basis <sampled, 1, "AAAAAAAA8D8AAAAAAAAAQA==">
func.func @one_point(%x: tensor<1x1x1xf32>, %w: tensor<1x1x1xf32>) -> tensor<1x1x1xf32> {
  %y = sphere.disco_conv %x, %w from <legendre_gauss, 1 x 1> to <legendre_gauss, 1 x 1>
      basis <sampled, 1, "AAAAAAAA8D8AAAAAAAAAQA=="> cutoff 0.5 : tensor<1x1x1xf32>, tensor<1x1x1xf32> -> tensor<1x1x1xf32>
  return %y : tensor<1x1x1xf32>
}

// -----

func.func @two_points(%x: tensor<1x2x1xf32>, %w: tensor<1x1x1xf32>) {
  // expected-error @below {{the basis was sampled for other grids or another cutoff}}
  %y = sphere.disco_conv %x, %w from <legendre_gauss, 2 x 1> to <legendre_gauss, 2 x 1>
      basis <sampled, 1, "AAAAAAAA8D8AAAAAAAAAQA=="> cutoff 0.5 : tensor<1x2x1xf32>, tensor<1x1x1xf32> -> tensor<1x2x1xf32>
  return
}

// -----

// expected-error @below {{expects the samples of 1 to 1024 functions, none of them infinite}}
#basis = #sphere.basis<sampled, 3, "AAAAAAAA8D8AAAAAAAAAQA==">
