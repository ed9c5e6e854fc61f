// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-decompose | FileCheck %s
// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-pipeline | FileCheck %s --check-prefix=KERNELS

// CHECK-LABEL: @elementwise_ops_compute_in_f32
// CHECK: arith.extf %{{.*}} : f16 to f32
// CHECK: %[[SUM:.*]] = arith.addf %{{.*}} : f32
// CHECK: arith.truncf %[[SUM]] : f32 to f16
func.func @elementwise_ops_compute_in_f32(%x: tensor<5xf16>, %y: tensor<5xf16>) -> tensor<5xf16> {
  %z = arith.addf %x, %y : tensor<5xf16>
  return %z : tensor<5xf16>
}

// -----

// CHECK-LABEL: @copies_keep_their_type
// CHECK-NOT: arith.extf
// CHECK: sphere.gather {{.*}} -> tensor<3xbf16>
func.func @copies_keep_their_type(%x: tensor<5xbf16>) -> tensor<3xbf16> {
  %y = sphere.slice %x axis 0 from 1 to 4 : tensor<5xbf16> -> tensor<3xbf16>
  return %y : tensor<3xbf16>
}

// -----

// CHECK-LABEL: @channel_products_may_round
// CHECK: sphere.contract {{.*}} precision tf32 : tensor<3x4xf32>, tensor<4x40xf32> -> tensor<3x40xf32>
func.func @channel_products_may_round(%x: tensor<4x40xf16>, %w: tensor<3x4xf16>) -> tensor<3x40xf16> {
  %y = sphere.linear %x, %w axis 0 : tensor<4x40xf16>, tensor<3x4xf16> -> tensor<3x40xf16>
  return %y : tensor<3x40xf16>
}

// -----

// CHECK-LABEL: @transforms_do_not_round
// CHECK-NOT: precision
// CHECK: sphere.contract
// CHECK-NOT: precision
// CHECK: return {{.*}} : tensor<8x8x2xf32>
func.func @transforms_do_not_round(%x: tensor<9x16xbf16>) -> tensor<8x8xcomplex<f32>> {
  %c = sphere.sht %x on <equiangular, 9 x 16> lmax 8 mmax 8 exact : tensor<9x16xbf16> -> tensor<8x8xcomplex<f32>>
  return %c : tensor<8x8xcomplex<f32>>
}

// -----

// The cotangent has two users. It is stored in 16 bits, and each of them widens it.
// KERNELS-LABEL: @gradients_keep_the_precision
// KERNELS: sphere.contract {{.*}} precision bf16
// KERNELS: sphere.yield %{{.*}} : tensor<3x9x400xbf16>
// KERNELS-DAG: sphere.contract {{.*}} precision bf16
// KERNELS-DAG: sphere.outer_sum {{.*}} precision bf16
func.func @gradients_keep_the_precision(%x: tensor<4x9x400xbf16>, %w: tensor<3x4xbf16>)
    -> (tensor<4x9x400xbf16>, tensor<3x4xbf16>) {
  %y = sphere.linear %x, %w axis 0 : tensor<4x9x400xbf16>, tensor<3x4xbf16> -> tensor<3x9x400xbf16>
  %z = math.sin %y : tensor<3x9x400xbf16>
  %loss = sphere.reduce sum %z axes [0, 1, 2] : tensor<3x9x400xbf16> -> tensor<bf16>
  %dx = sphere.gradient %loss by %x : tensor<bf16>, tensor<4x9x400xbf16> -> tensor<4x9x400xbf16>
  %dw = sphere.gradient %loss by %w : tensor<bf16>, tensor<3x4xbf16> -> tensor<3x4xbf16>
  return %dx, %dw : tensor<4x9x400xbf16>, tensor<3x4xbf16>
}

// -----

// KERNELS-LABEL: @the_input_of_a_convolution_is_widened_once
// KERNELS: sphere.yield %{{.*}} : tensor<2x9x40xf32>
// KERNELS-NOT: arith.extf %{{.*}} : f16 to f32
// KERNELS: sphere.unfold
// KERNELS-NOT: -> tensor<2x9x40xf32>
// KERNELS: sphere.unfold
func.func @the_input_of_a_convolution_is_widened_once(%x: tensor<2x9x40xf16>, %w: tensor<3x2x3x3xf32>,
    %seed: tensor<3x7x38xf32>) -> (tensor<3x7x38xf32>, tensor<3x2x3x3xf32>) {
  %wide = arith.extf %x : tensor<2x9x40xf16> to tensor<2x9x40xf32>
  %y = sphere.conv %wide, %w : tensor<2x9x40xf32>, tensor<3x2x3x3xf32> -> tensor<3x7x38xf32>
  %dw = sphere.gradient %y by %w seed %seed
      : tensor<3x7x38xf32>, tensor<3x2x3x3xf32>, tensor<3x7x38xf32> -> tensor<3x2x3x3xf32>
  return %y, %dw : tensor<3x7x38xf32>, tensor<3x2x3x3xf32>
}

// -----

func.func @rejects_arithmetic_in_a_region(%x: tensor<5xbf16>) {
  %y = sphere.map(%x[0] : tensor<5xbf16>) -> tensor<5xbf16> {
  ^bb0(%a: bf16):
    // expected-error @below {{computes in 16 bits, but a region may only convert}}
    %b = arith.negf %a : bf16
    sphere.yield %b : bf16
  }
  return
}

// -----

func.func @rejects_a_narrow_primitive(%x: tensor<8xbf16>) {
  // expected-error @below {{must be a tensor of f32 or f64 with a static shape}}
  %y = sphere.fft %x : tensor<8xbf16> -> tensor<2x5xbf16>
  return
}

// -----

func.func @rejects_too_many_classes(%x: tensor<2x257xbf16>, %labels: tensor<2xbf16>) {
  // expected-error @below {{cannot tell 257 class indices apart in 16 bits}}
  %y = sphere.cross_entropy %x, %labels axis 1 : tensor<2x257xbf16>, tensor<2xbf16> -> tensor<bf16>
  return
}
