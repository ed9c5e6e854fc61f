// RUN: sphere-opt %s --sphere-assign-layouts | FileCheck %s

module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 64, vector_registers = 32,
                                                  matrix_unit = amx, precision = bf16>} {

// CHECK-LABEL: @weights_are_rounded_and_turned
// CHECK: arith.truncf
// CHECK: %[[W:.*]] = sphere.map(%{{.*}}[1, 0] : tensor<40x50xbf16>) -> tensor<50x40xbf16>
// CHECK: sphere.contract %[[W]][0, 2], %arg1[2, 1] precision bf16
func.func @weights_are_rounded_and_turned(%w: tensor<40x50xf32>, %x: tensor<40x64xf32>) -> tensor<50x64xf32> {
  %y = sphere.contract %w[2, 0], %x[2, 1] : tensor<40x50xf32>, tensor<40x64xf32> -> tensor<50x64xf32>
  return %y : tensor<50x64xf32>
}

// CHECK-LABEL: @a_transform_stays_above_bf16
// CHECK: sphere.contract {{.*}} precision tf32 : tensor<2x40x40xf32>
func.func @a_transform_stays_above_bf16(%x: tensor<2x40x64xf32>) -> tensor<2x40x64xf32> {
  %w = sphere.table #sphere.exact_weights<<equiangular, 40 x 80>> -> tensor<2x40x40xf32>
  %y = sphere.contract %w[0, 1, 3], %x[0, 3, 2] : tensor<2x40x40xf32>, tensor<2x40x64xf32> -> tensor<2x40x64xf32>
  return %y : tensor<2x40x64xf32>
}

// CHECK-LABEL: @short_rows_are_joined
// CHECK: sphere.contract {{.*}} tensor<100x245xf32> -> tensor<99x245xf32>
func.func @short_rows_are_joined(%w: tensor<99x100xf32>, %x: tensor<5x100x7x7xf32>) -> tensor<5x99x7x7xf32> {
  %y = sphere.contract %w[1, 4], %x[0, 4, 2, 3] : tensor<99x100xf32>, tensor<5x100x7x7xf32> -> tensor<5x99x7x7xf32>
  return %y : tensor<5x99x7x7xf32>
}

// CHECK-LABEL: @a_mix_after_an_analysis
// CHECK: sphere.complex_contract {{.*}} parts 2 triangle [1, 3] {{.*}} -> tensor<17x20x2x17xf32>
func.func @a_mix_after_an_analysis(%w: tensor<16x17x20x2xf32>, %x: tensor<16x20x2x18xf32>) -> tensor<17x20x2x18xf32> {
  %c = sphere.wigner %x on <legendre_gauss, 20 x 40> first_order 3 : tensor<16x20x2x18xf32> -> tensor<16x20x2x18xf32>
  %y = sphere.complex_contract %w[4, 0, 1, 2], %c[4, 1, 2, 3] parts 2
      : tensor<16x17x20x2xf32>, tensor<16x20x2x18xf32> -> tensor<17x20x2x18xf32>
  return %y : tensor<17x20x2x18xf32>
}

// CHECK-LABEL: @a_mix_of_any_numbers
// CHECK: sphere.complex_contract {{.*}} parts 2 precision
func.func @a_mix_of_any_numbers(%w: tensor<16x17x20x2xf32>, %c: tensor<16x20x2x18xf32>) -> tensor<17x20x2x18xf32> {
  %y = sphere.complex_contract %w[4, 0, 1, 2], %c[4, 1, 2, 3] parts 2
      : tensor<16x17x20x2xf32>, tensor<16x20x2x18xf32> -> tensor<17x20x2x18xf32>
  return %y : tensor<17x20x2x18xf32>
}

// CHECK-LABEL: @a_narrow_mix
// CHECK-NOT: complex_contract
// CHECK-COUNT-2: sphere.contract
func.func @a_narrow_mix(%w: tensor<3x4x20x2xf32>, %c: tensor<3x20x2x18xf32>) -> tensor<4x20x2x18xf32> {
  %y = sphere.complex_contract %w[4, 0, 1, 2], %c[4, 1, 2, 3] parts 2
      : tensor<3x4x20x2xf32>, tensor<3x20x2x18xf32> -> tensor<4x20x2x18xf32>
  return %y : tensor<4x20x2x18xf32>
}

}
