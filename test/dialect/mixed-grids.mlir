// RUN: split-file %s %t
// RUN: sphere-run %t/rings.mlir --explain 2>&1 | FileCheck %s --check-prefix=RINGS
// RUN: sphere-run %t/order.mlir --explain 2>&1 | FileCheck %s --check-prefix=ORDER
// RUN: sphere-run %t/columns.mlir --explain 2>&1 | FileCheck %s --check-prefix=COLUMNS
// RUN: sphere-run %t/resampled.mlir --explain 2>&1 | FileCheck %s --check-prefix=RESAMPLED

// The grid is followed through a transpose, a sum and the way back.
// RINGS: rings.mlir:6:8: warning: this op pairs the points of {{.*}}<legendre_gauss, 6 x 8>
// RINGS: rings.mlir:2:8: note: the grid #sphere.grid<legendre_gauss, 6 x 8> comes from here
// RINGS-NOT: warning
//--- rings.mlir
func.func @f(%c: tensor<2x2xcomplex<f32>>, %b: tensor<8x6xf32>) -> tensor<f32> {
  %x = sphere.isht %c on <legendre_gauss, 6 x 8> : tensor<2x2xcomplex<f32>> -> tensor<6x8xf32>
  %t = sphere.einsum "hw->wh" %x : tensor<6x8xf32> -> tensor<8x6xf32>
  %s = arith.addf %t, %b : tensor<8x6xf32>
  %u = sphere.einsum "wh->hw" %s : tensor<8x6xf32> -> tensor<6x8xf32>
  %y = sphere.integrate %u on <equiangular, 6 x 8> : tensor<6x8xf32> -> tensor<f32>
  return %y : tensor<f32>
}

// ORDER: order.mlir:4:8: warning: this op pairs the points of {{.*}}<healpix_nested, 2>
//--- order.mlir
func.func @f(%c: tensor<2x2xcomplex<f32>>) -> tensor<48xf32> {
  %a = sphere.isht %c on <healpix, 2> : tensor<2x2xcomplex<f32>> -> tensor<48xf32>
  %b = sphere.isht %c on <healpix_nested, 2> : tensor<2x2xcomplex<f32>> -> tensor<48xf32>
  %y = arith.subf %a, %b : tensor<48xf32>
  return %y : tensor<48xf32>
}

// COLUMNS: columns.mlir:4:8: warning: this op pairs the points of {{.*}}first_longitude 22.5
//--- columns.mlir
func.func @f(%x: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %a = sphere.resample %x from <lobatto, 6 x 8> to <lobatto, 6 x 8, first_longitude 22.5>
      : tensor<6x8xf32> -> tensor<6x8xf32>
  %y = arith.subf %a, %x : tensor<6x8xf32>
  return %y : tensor<6x8xf32>
}

// RESAMPLED-NOT: warning
// RESAMPLED: step 0
//--- resampled.mlir
func.func @f(%x: tensor<48xf32>) -> tensor<f32> {
  %a = sphere.resample %x from <healpix, 2> to <healpix_nested, 2> : tensor<48xf32> -> tensor<48xf32>
  %y = sphere.integrate %a on <healpix_nested, 2> : tensor<48xf32> -> tensor<f32>
  return %y : tensor<f32>
}
