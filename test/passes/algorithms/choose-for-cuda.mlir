// RUN: sphere-opt %s --sphere-choose-algorithms=cuda | FileCheck %s

// CHECK-LABEL: @the_mix_comes_after_the_stencil_although_the_layer_narrows
// CHECK: algorithm fourier mix after {{.*}}mix after so that it fuses
func.func @the_mix_comes_after_the_stencil_although_the_layer_narrows(%x: tensor<6x9x16xf32>, %w: tensor<1x6x4xf32>) -> tensor<1x9x16xf32> {
  %y = sphere.disco_conv %x, %w from <equiangular, 9 x 16> to <equiangular, 9 x 16>
      basis <harmonic, 2 x 2> cutoff 0.7 algorithm fourier
      : tensor<6x9x16xf32>, tensor<1x6x4xf32> -> tensor<1x9x16xf32>
  return %y : tensor<1x9x16xf32>
}
