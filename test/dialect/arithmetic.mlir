// RUN: sphere-opt %s | sphere-opt | FileCheck %s
// RUN: sphere-opt %s --mlir-print-op-generic | sphere-opt | FileCheck %s
// RUN: sphere-opt %s --emit-bytecode | sphere-opt | FileCheck %s

// CHECK-LABEL: @numbers_keep_their_places_and_their_bits
// CHECK: sphere.fma -5.000000e-01, %arg0, (0.30000000000000004, 0x7FF0000000000000) : tensor<3xf64>
func.func @numbers_keep_their_places_and_their_bits(%x: tensor<3xf64>) -> tensor<3xcomplex<f64>> {
  %y = sphere.fma -0.5, %x, (0.30000000000000004, 0x7FF0000000000000) : tensor<3xf64>
  return %y : tensor<3xcomplex<f64>>
}

// CHECK-LABEL: @equal_types_are_written_once
// CHECK: sphere.add %arg0, %arg0 : tensor<3xf32>{{$}}
// CHECK: sphere.mul %arg1, %0 : tensor<f32>, tensor<3xf32>{{$}}
func.func @equal_types_are_written_once(%x: tensor<3xf32>, %dt: tensor<f32>) -> tensor<3xf32> {
  %0 = sphere.add %x, %x : tensor<3xf32>, tensor<3xf32> -> tensor<3xf32>
  %1 = sphere.mul %dt, %0 : tensor<f32>, tensor<3xf32>
  return %1 : tensor<3xf32>
}
