// RUN: sphere-opt %s --split-input-file --shapes=x=3x5 --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @a_reshape_keeps_matching_open_axes
// CHECK: -> tensor<5x3x2x2xf32>
func.func @a_reshape_keeps_matching_open_axes(%x: tensor<?x?x4xf32>) -> tensor<?x?x2x2xf32> {
  %t = sphere.broadcast %x axes [1, 0, 2] : tensor<?x?x4xf32> -> tensor<?x?x4xf32>
  %y = sphere.reshape %t : tensor<?x?x4xf32> -> tensor<?x?x2x2xf32>
  return %y : tensor<?x?x2x2xf32>
}

// -----
// CHECK-LABEL: @a_later_op_fixes_a_reshape
// CHECK: tensor<15xf32> -> tensor<3x5xf32>
func.func @a_later_op_fixes_a_reshape(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %flat = sphere.reshape %x : tensor<?x?xf32> -> tensor<?xf32>
  %back = sphere.reshape %flat : tensor<?xf32> -> tensor<?x?xf32>
  %y = sphere.add %back, %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----
// CHECK-LABEL: @a_free_constant_is_like_the_arguments
// CHECK-SAME: {sphere.name = "ones"}
// CHECK: arith.constant dense<(1.000000e+00,0.000000e+00)> : tensor<3x2xcomplex<f32>>
func.func @a_free_constant_is_like_the_arguments(%x: tensor<?x5xf32>) -> tensor<?x2xcomplex<f32>> {
  %ones = arith.constant
      dense<(1.0, 0.0)> : tensor<?x2xcomplex<f32>>
  return %ones : tensor<?x2xcomplex<f32>>
}

// -----
func.func @an_ambiguous_reshape(%x: tensor<?x?xf32>) {
  %flat = sphere.reshape %x : tensor<?x?xf32> -> tensor<?xf32>
  // expected-error @below {{has an extent '?' that does not follow from the inputs, in 'tensor<?x?xf32>'}}
  %back = sphere.reshape %flat : tensor<?xf32> -> tensor<?x?xf32>
  return
}

// -----
func.func @an_ambiguous_broadcast(%x: tensor<?x?xf32>, %s: tensor<f32>) {
  // expected-error @below {{does not follow from the inputs}}
  %y = sphere.broadcast %s axes [] : tensor<f32> -> tensor<?xf32>
  return
}

// -----
func.func @a_conflict(%x: tensor<?x?xf32>) {
  %t = sphere.broadcast %x axes [1, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
  // expected-error @below {{conflicting extents: it needs 'tensor<5x3xf32>' where there is 'tensor<3x5xf32>' (with x=3x5)}}
  %y = arith.addf %x, %t : tensor<?x?xf32>
  return
}

// -----
func.func @a_shape_rule(%x: tensor<?x5xf32>) {
  // expected-error @below {{expects 0 <= start <= stop <= 3, but got 0 to 4 (with x=3x5)}}
  %y = sphere.slice %x axis 0 from 0 to 4 : tensor<?x5xf32> -> tensor<4x5xf32>
  return
}

// -----
func.func @a_remainder(%x: tensor<?x5xf32>) {
  // expected-error @below {{cannot give the 15 elements of 'tensor<3x5xf32>' the type 'tensor<?x2xf32>'}}
  %y = sphere.reshape %x : tensor<?x5xf32> -> tensor<?x2xf32>
  return
}

// -----
// expected-error @below {{the given shape 3x5 ends before its last '?'}}
func.func @too_few_extents(%x: tensor<?x5x?xf32>) { return }

// -----
func.func @a_missing_clause(%x: tensor<?x5xf32>) {
  // expected-error @below {{requires attribute 'axes'}}
  %y = "sphere.broadcast"(%x) : (tensor<?x5xf32>) -> tensor<?x5xf32>
  return
}

// -----
func.func @a_mistake_beside_the_open_ops(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  // expected-error @below {{has 0 operands, but enclosing function}}
  return
}

// -----
func.func @recursion(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %y = sphere.concat %x, %x axis 0 : tensor<?x5xf32>, tensor<?x5xf32> -> tensor<?x5xf32>
  // expected-error @below {{calls itself}}
  %z = func.call @recursion(%y) : (tensor<?x5xf32>) -> tensor<?x5xf32>
  return %z : tensor<?x5xf32>
}

// -----
func.func private @elsewhere(tensor<?x5xf32>)
func.func @no_body(%x: tensor<?x5xf32>) {
  // expected-error @below {{the graph does not define it}}
  func.call @elsewhere(%x) : (tensor<?x5xf32>) -> ()
  return
}

// -----
func.func @no_such_axis(%x: tensor<?x5xf32>) {
  %c2 = arith.constant 2 : index
  // expected-error @below {{expects a constant that is the number of an axis}}
  %n = tensor.dim %x, %c2 : tensor<?x5xf32>
  return
}

// -----
func.func @a_negative_size(%x: tensor<?x5xf32>) {
  %n = arith.constant -2 : index
  // expected-error @below {{has the negative size -2}}
  %e = tensor.empty(%n) : tensor<?xf32>
  return
}

// -----
func.func @a_computed_size(%x: tensor<?x5xf32>, %n: index) {
  // expected-error @below {{expects sizes that are constants, or come from tensor.dim}}
  %e = tensor.extract_slice %x[0, 0] [%n, 5] [1, 1] : tensor<?x5xf32> to tensor<?x5xf32>
  %y = arith.addf %e, %x : tensor<?x5xf32>
  return
}
