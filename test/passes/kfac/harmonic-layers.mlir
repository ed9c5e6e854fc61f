// RUN: split-file %s %t
// RUN: sphere-opt %t/spectral.mlir --sphere-kfac=set=degree_bands=3 --verify-diagnostics | FileCheck %s --check-prefix=BANDS
// RUN: sphere-opt %t/spectral.mlir --sphere-kfac --verify-diagnostics | FileCheck %s --check-prefix=DEGREES
// RUN: sphere-opt %t/rotation.mlir --sphere-kfac --verify-diagnostics | sphere-opt | FileCheck %s --check-prefix=ROTATION
// RUN: sphere-opt %t/others.mlir --sphere-kfac --verify-diagnostics
// RUN: not sphere-opt %t/spectral.mlir --sphere-kfac=set=position_weights=w:x 2>&1 | FileCheck %s --check-prefix=POSITIONS

// Six degrees make the bands 0, 1 to 2 and 3 to 5. Each rank preconditions the degrees that it holds.
// BANDS: tensor<6x3xf32> {sphere.name = "sphere.kfac.w.A_avg"
// BANDS-SAME: tensor<6x6xf32> {sphere.name = "sphere.kfac.w.G_avg"
// BANDS-SAME: tensor<f32> {sphere.name = "sphere.kfac.w.plain"}
// BANDS: sphere.sht
// BANDS: sphere.kfac_factor %{{.*}} groups 12
// BANDS: sphere.isht
// BANDS: sphere.kfac_factor %{{.*}} groups 12
// BANDS: sphere.reshard %{{.*}} to <@mesh, [{}, {polar}, {}, {}, {}]> : tensor<2x6x3x2x2xf32>
// BANDS-COUNT-2: sphere.einsum "bl,gbij->glij"
// BANDS: sphere.einsum "glop,glpcq,glqi->gloci"

// DEGREES: tensor<12x3xf32> {sphere.name = "sphere.kfac.w.A_avg"
// DEGREES-NOT: bl,gbij

// POSITIONS: spectral.mlir:{{.*}} error: position_weights names 'w', but only a linear, conv or DISCO layer takes them

// A has a row for each of 2 inputs and 3 points, and one for the bias.
// ROTATION: tensor<1x28xf32> {sphere.name = "sphere.kfac.k.A_avg"}
// ROTATION-SAME: tensor<1x10xf32> {sphere.name = "sphere.kfac.k.G_avg"}
// ROTATION: sphere.s2_rft {{.*}} : tensor<1x3x3xf64>
// ROTATION: sphere.einsum "geij,gepr->gijpr" {{.*}} -> tensor<1x2x2x3x3xf64>
// ROTATION: sphere.pack
// ROTATION: sphere.kfac_factor %{{.*}} errors

//--- spectral.mlir
sphere.mesh @mesh <polar = 2>
#grid = #sphere.grid<legendre_gauss, 6 x 12>
!x = tensor<5x4x6x12xf32>
!y = tensor<5x6x6x12xf32>
!w = tensor<2x2x3x6xcomplex<f32>>
!b = tensor<1x4x6x6xcomplex<f32>>
func.func @spectral(%x: !x {sphere.name = "x"}, %b: !b, %e: !y,
    %w: !w {sphere.name = "w", sphere.sharding = #sphere.sharding<@mesh, [{}, {}, {}, {polar}]>}) -> (!w, !b) {
  %y = sphere.spectral_conv %x, %w, %b from #grid to #grid : !x, !w, !b -> !y
  %0 = sphere.gradient %y by %w seed %e : !y, !w, !y -> !w
  // expected-remark @below {{since K-FAC has no factors for the bias of a spectral_conv}}
  %1 = sphere.gradient %y by %b seed %e : !y, !b, !y -> !b
  return %0, %1 : !w, !b
}

//--- rotation.mlir
!k = tensor<2x4x3xf32>
!y = tensor<5x4x4x4x4xf32>
func.func @rotation(%x: tensor<5x2x6x6xf32>, %k: !k {sphere.name = "k"}, %b: tensor<4xf32>, %e: !y) -> (!k, tensor<4xf32>) {
  %half = arith.constant dense<0.5> : !k
  %scaled = arith.mulf %half, %k : !k
  %0 = sphere.s2_fft %x real bandwidth 2 : tensor<5x2x6x6xf32> -> tensor<4x5x2x2xf32>
  %1 = sphere.s2_rft %scaled bandwidth 2 points [[0.1, 0.0], [0.1, 2.0], [0.1, 4.0]] : !k -> tensor<4x2x4x2xf32>
  %2 = sphere.s2_mm %0, %1 : tensor<4x5x2x2xf32>, tensor<4x2x4x2xf32> -> tensor<10x5x4x2xf32>
  %3 = sphere.so3_ifft %2 real : tensor<10x5x4x2xf32> -> !y
  %4 = sphere.broadcast %b axes [1] : tensor<4xf32> -> !y
  %y = arith.addf %4, %3 : !y
  %of_k = sphere.gradient %y by %k seed %e : !y, !k, !y -> !k
  %of_b = sphere.gradient %y by %b seed %e : !y, tensor<4xf32>, !y -> tensor<4xf32>
  return %of_k, %of_b : !k, tensor<4xf32>
}

//--- others.mlir
!one = tensor<1x1x1xf32>
!spectrum = tensor<1x1x1x2xf32>
!y = tensor<1x1x2x2x2xf32>
func.func @signal_that_may_be_complex(%f: !spectrum, %k: !one, %e: !y) {
  %0 = sphere.so3_rft %k bandwidth 1 points [[0.1, 0.0, 0.0]] : !one -> !spectrum
  %1 = sphere.so3_mm %f, %0 : !spectrum, !spectrum -> !spectrum
  %y = sphere.so3_ifft %1 real : !spectrum -> !y
  // expected-remark @below {{since its spectrum is not used just once, in a convolution of real signals}}
  %g = sphere.gradient %y by %k seed %e : !y, !one, !y -> !one
  return
}

!m = tensor<2x2xf32>
func.func @reshaped_bias(%x: !m, %w: !m, %b: tensor<1x2xf32>) {
  %0 = sphere.reshape %b : tensor<1x2xf32> -> tensor<2xf32>
  %y = sphere.linear %x, %w, %0 : !m, !m, tensor<2xf32> -> !m
  %of_w = sphere.gradient %y by %w seed %x : !m, !m, !m -> !m
  // expected-remark @below {{since it is reshaped or scaled before it serves as a bias}}
  %of_b = sphere.gradient %y by %b seed %x : !m, tensor<1x2xf32>, !m -> tensor<1x2xf32>
  return
}

!narrow = tensor<2x2xbf16>
func.func @reshaped_weight_of_16_bits(%x: !narrow, %w: tensor<4xf32>) {
  %0 = arith.truncf %w : tensor<4xf32> to tensor<4xbf16>
  %1 = sphere.reshape %0 : tensor<4xbf16> -> !narrow
  %y = sphere.linear %x, %1 : !narrow, !narrow -> !narrow
  // expected-remark @below {{since it is used as a number of 16 bits}}
  %g = sphere.gradient %y by %w seed %x : !narrow, tensor<4xf32>, !narrow -> tensor<4xf32>
  return
}
