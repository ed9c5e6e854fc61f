// RUN: sphere-opt %s | sphere-opt | FileCheck %s
// RUN: sphere-opt %s --mlir-print-op-generic | sphere-opt | FileCheck %s

// CHECK: module attributes {sphere.version = 1 : i64}
#fine = #sphere.grid<equiangular, 9 x 16>

// CHECK-LABEL: func.func @takes_clauses_in_any_order(
// CHECK: from <equiangular, 9 x 16> to <legendre_gauss, 4 x 8> basis <morlet, 2 x 2> norm modal cutoff 5.000000e-01 groups 2 rules v08 algorithm direct mix before :
// CHECK: sphere.disco_conv_transpose {{.*}} basis <piecewise_linear, 7 x 1> groups 2 :
func.func @takes_clauses_in_any_order(%x: tensor<2x9x16xf32>, %w: tensor<2x1x4xf32>, %b: tensor<2xf32>) -> tensor<2x9x16xf32> {
  %0 = sphere.disco_conv %x, %w, %b from #fine to <legendre_gauss, 4x8> basis <morlet, 2>
      mix before groups 2 rules v08 cutoff 0.5 algorithm direct norm modal
      : tensor<2x9x16xf32>, tensor<2x1x4xf32>, tensor<2xf32> -> tensor<2x4x8xf32>
  %1 = sphere.disco_conv_transpose %0, %w from <legendre_gauss, 4 x 8> to #fine
      basis <piecewise_linear, 7> groups 2 : tensor<2x4x8xf32>, tensor<2x1x4xf32> -> tensor<2x9x16xf32>
  return %1 : tensor<2x9x16xf32>
}

// CHECK-LABEL: func.func @prints_the_other_ops(
// CHECK: sphere.resample %arg0 from <equiangular, 9 x 16> to <cell_centred, 3 x 4> mode bilinear_spherical :
// CHECK: sphere.linear %{{.*}}, %arg1 axis -2 :
// CHECK: sphere.slice %{{.*}} axis 1 from 1 to 4 step 2 :
// CHECK: sphere.concat %{{.*}} axis -1 :
// CHECK: sphere.einsum "ij->ji" %
// CHECK: sphere.integrate %{{.*}} on <equiangular_north_pole, 4 x 3> mean :
// CHECK: sphere.broadcast %{{.*}} axes [] :
// CHECK: sphere.reshape
// CHECK: sphere.reduce product %{{.*}} axes [0] :
func.func @prints_the_other_ops(%x: tensor<9x16xf64>, %w: tensor<3x3xf64>) -> tensor<2xf64> {
  %0 = sphere.resample %x from #fine to <cell_centred, 3 x 4> mode bilinear_spherical : tensor<9x16xf64> -> tensor<3x4xf64>
  %1 = sphere.linear %0, %w axis -2 : tensor<3x4xf64>, tensor<3x3xf64> -> tensor<3x4xf64>
  %2 = sphere.slice %1 axis 1 from 1 to 4 step 2 : tensor<3x4xf64> -> tensor<3x2xf64>
  %3 = sphere.concat %2, %2 axis -1 : tensor<3x2xf64>, tensor<3x2xf64> -> tensor<3x4xf64>
  %4 = sphere.einsum "ij->ji" %3 : tensor<3x4xf64> -> tensor<4x3xf64>
  %5 = sphere.integrate %4 on <equiangular_north_pole, 4 x 3> mean : tensor<4x3xf64> -> tensor<f64>
  %6 = sphere.broadcast %5 axes [] : tensor<f64> -> tensor<6xf64>
  %7 = sphere.reshape %6 : tensor<6xf64> -> tensor<3x2xf64>
  %8 = sphere.reduce product %7 axes [0] : tensor<3x2xf64> -> tensor<2xf64>
  return %8 : tensor<2xf64>
}
