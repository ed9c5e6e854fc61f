// RUN: split-file %s %t
// RUN: sphere-opt %t/others.mlir --sphere-kfac --verify-diagnostics
// RUN: sphere-opt %t/no-gradient.mlir --sphere-kfac --verify-diagnostics
// RUN: sphere-opt %t/layer.mlir --sphere-kfac=set=disable_layers=w 2>&1 | FileCheck %s --check-prefix=DISABLED
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac=set=damping=1 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac=set=disable_layers=u 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac=set=kfac_group=role 2>&1 | FileCheck %s --check-prefix=GROUP
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac=set=position_weights=x:x 2>&1 | FileCheck %s --check-prefix=LAYER
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac=set=position_weights=w:u 2>&1 | FileCheck %s --check-prefix=ARGUMENT
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac=set=position_weights=w:x 2>&1 | FileCheck %s --check-prefix=SHAPE
// RUN: not sphere-opt %t/layer.mlir --sphere-kfac --sphere-kfac 2>&1 | FileCheck %s --check-prefix=TWICE

// DISABLED: remark: 'w' keeps its plain gradient, since it is in disable_layers
// OPTION: layer.mlir:1:1: error: K-FAC has no option 'damping'; expected one of damping_act,
// NAME: error: disable_layers names 'u', but the weights are: w
// GROUP: error: kfac_group names the axis 'role', but the graph has no mesh
// LAYER: error: position_weights names 'x', which is not the weight of a preconditioned layer
// ARGUMENT: error: position_weights names 'u', which is not a real argument
// SHAPE: layer.mlir:2:8: error: {{.*}} expects weights for the first axes of the positions
// TWICE: error: two arguments are named 'sphere.kfac.w.A_avg'

//--- layer.mlir
func.func @layer(%x: tensor<2x3xf32> {sphere.name = "x"}, %w: tensor<2x3xf32> {sphere.name = "w"}, %e: tensor<2x2xf32>) -> tensor<2x3xf32> {
  %y = sphere.linear %x, %w : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x2xf32>
  %g = sphere.gradient %y by %w seed %e : tensor<2x2xf32>, tensor<2x3xf32>, tensor<2x2xf32> -> tensor<2x3xf32>
  return %g : tensor<2x3xf32>
}

//--- no-gradient.mlir
// expected-error @below {{K-FAC needs a sphere.gradient by an argument, but there is none}}
func.func @forward(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

//--- others.mlir
!m = tensor<2x2xf32>
!wide = tensor<2x40000xf32>
!none = tensor<2x0xf32>
func.func @others(%x: !m, %shared: !m {sphere.name = "shared"}, %bias: tensor<2xf32>, %gain: !m, %unused: !m, %long: !wide, %wide: !wide, %nothing: !none, %empty: !none) {
  %0 = sphere.linear %x, %shared, %bias : !m, !m, tensor<2xf32> -> !m
  %1 = sphere.linear %0, %shared : !m, !m -> !m
  %2 = arith.mulf %1, %gain : !m
  %3 = sphere.linear %long, %wide : !wide, !wide -> !m
  %4 = sphere.linear %nothing, %empty : !none, !none -> !m
  %loss = sphere.einsum "ij,ij,ij->" %2, %3, %4 : !m, !m, !m -> tensor<f32>
  // expected-remark @below {{'shared' keeps its plain gradient, since it is used 2 times}}
  %a = sphere.gradient %loss by %shared : tensor<f32>, !m -> !m
  // expected-remark @below {{since it is the bias of a layer that is not preconditioned}}
  %b = sphere.gradient %loss by %bias : tensor<f32>, tensor<2xf32> -> tensor<2xf32>
  // expected-remark @below {{since it is an operand of arith.mulf, not the weight of a layer that K-FAC has factors for}}
  %c = sphere.gradient %loss by %gain : tensor<f32>, !m -> !m
  // expected-remark @below {{since the loss does not depend on it}}
  %d = sphere.gradient %loss by %unused : tensor<f32>, !m -> !m
  // expected-remark @below {{since a factor would have more than 32000 rows}}
  %e = sphere.gradient %loss by %wide : tensor<f32>, !wide -> !wide
  // expected-remark @below {{since its layer is empty}}
  %f = sphere.gradient %loss by %empty : tensor<f32>, !none -> !none
  return
}
