// RUN: sphere-opt %s --split-input-file --sphere-schedule --mlir-print-op-generic \
// RUN:   | sphere-opt --split-input-file | FileCheck %s

// CHECK-LABEL: @takes_the_lanes_of_the_target
// CHECK: schedule <loops, tile = [{{[0-9]+, [0-9]+}}], lanes = 8>
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 32, vector_registers = 16>} {
func.func @takes_the_lanes_of_the_target(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  %y = sphere.kernel(%x) tiled [0, 1]
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}
}

// -----

// CHECK-LABEL: @keeps_a_given_schedule
// CHECK: schedule <loops, tile = [4, 32], lanes = 4>
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 32, vector_registers = 16>} {
func.func @keeps_a_given_schedule(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [4, 32], lanes = 4>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}
}

// -----

// CHECK-LABEL: @picks_a_template_for_a_gpu
// CHECK: schedule <map, lanes = 4, threads = 256>
module attributes {sphere.target = #sphere.target<cuda, arch = 90>} {
func.func @picks_a_template_for_a_gpu(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  %y = sphere.kernel(%x) tiled [0, 1]
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}
}

// -----

// CHECK-LABEL: @picks_a_library
// CHECK: schedule <library>
func.func @picks_a_library(%x: tensor<1x6xf32>) -> tensor<1x3x3xf32> {
  %y = sphere.kernel(%x) tiled [0] : (tensor<1x6xf32>) -> tensor<1x3x3xf32> {
  ^bb0(%a: tensor<1x6xf32>):
    %b = sphere.kfac_unpack %a : tensor<1x6xf32> -> tensor<1x3x3xf32>
    sphere.yield %b : tensor<1x3x3xf32>
  }
  return %y : tensor<1x3x3xf32>
}
