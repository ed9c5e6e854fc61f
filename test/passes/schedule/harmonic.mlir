// RUN: split-file %s %t
// RUN: sphere-opt %t/lanes.mlir --split-input-file --sphere-pipeline | FileCheck %t/lanes.mlir
// RUN: sphere-opt %t/ragged.mlir --sphere-pipeline -o %t/planned.mlir
// RUN: FileCheck %t/ragged.mlir < %t/planned.mlir
// RUN: sed 's/360, 2, 16\], lanes/360, 2, 32], lanes/' %t/planned.mlir \
// RUN:   | not sphere-opt --sphere-schedule 2>&1 | FileCheck %t/ragged.mlir --check-prefix=WIDER

//--- lanes.mlir
// CHECK-LABEL: @a_slow_far_cache_keeps_to_256_bits
// CHECK-COUNT-2: lanes = 8
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 64, vector_registers = 32, slow_far_cache = true>} {
  func.func @a_slow_far_cache_keeps_to_256_bits(%x: tensor<8x360x720xf32>) -> tensor<8x360x360xcomplex<f32>> {
    %c = sphere.sht %x on <legendre_gauss, 360 x 720> : tensor<8x360x720xf32> -> tensor<8x360x360xcomplex<f32>>
    return %c : tensor<8x360x360xcomplex<f32>>
  }
}

// -----
// CHECK-LABEL: @other_processors_take_512_bits
// CHECK-COUNT-2: lanes = 16
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 64, vector_registers = 32>} {
  func.func @other_processors_take_512_bits(%x: tensor<8x360x720xf32>) -> tensor<8x360x360xcomplex<f32>> {
    %c = sphere.sht %x on <legendre_gauss, 360 x 720> : tensor<8x360x720xf32> -> tensor<8x360x360xcomplex<f32>>
    return %c : tensor<8x360x360xcomplex<f32>>
  }
}

//--- ragged.mlir
// The arena holds two spectra, each with 368 columns for its 360 orders.
// CHECK: sphere.arena_bytes = 16957440
// CHECK: lanes = 16, strips = [1]
// CHECK: 360, 2, 16], lanes = 16, strips = [0, {{[0-9]}}]
// CHECK: lanes = 16, strips = [0]
// WIDER: has the tile size 32 on axis 3, but needs 16, which is one of its strips
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 64, vector_registers = 32>} {
  func.func @round_trip(%x: tensor<8x360x720xf32>) -> tensor<8x360x720xf32> {
    %c = sphere.sht %x on <legendre_gauss, 360 x 720> : tensor<8x360x720xf32> -> tensor<8x360x360xcomplex<f32>>
    %y = sphere.isht %c on <legendre_gauss, 360 x 720> : tensor<8x360x360xcomplex<f32>> -> tensor<8x360x720xf32>
    return %y : tensor<8x360x720xf32>
  }
}
