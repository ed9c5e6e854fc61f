// The first release printed two attributes of ops with the dialect's prefix.
// RUN: sphere-opt %s | FileCheck %s
// RUN: sphere-run %s --explain | FileCheck %s --check-prefix=PLAN

// CHECK: sphere.disco_conv_transpose {{.*}} {through = #sphere.grid<equiangular, 9 x 16>}
// CHECK: sphere.concat {{.*}} {leader = 1 : i64}
// PLAN: resample and disco_conv as one
func.func @f(%x: tensor<1x4x8xf32>, %w: tensor<1x1x4xf32>) -> tensor<2x9x16xf32> {
  %y = sphere.disco_conv_transpose %x, %w from <legendre_gauss, 4 x 8> to <equiangular, 9 x 16>
      basis <morlet, 2 x 2> cutoff 0.8 {sphere.through = #sphere.grid<equiangular, 9 x 16>}
      : tensor<1x4x8xf32>, tensor<1x1x4xf32> -> tensor<1x9x16xf32>
  %z = sphere.concat %y, %y axis 0 {sphere.leader = 1 : i64}
      : tensor<1x9x16xf32>, tensor<1x9x16xf32> -> tensor<2x9x16xf32>
  return %z : tensor<2x9x16xf32>
}
