// RUN: sphere-opt %s --sphere-derive="wrt=w" | FileCheck %s --check-prefix=LOSS
// RUN: sphere-opt %s --sphere-derive="kind=vjp partial" | FileCheck %s --check-prefix=VJP
// RUN: sphere-opt %s --sphere-derive="kind=jvp wrt=x" | FileCheck %s --check-prefix=JVP
// RUN: sphere-opt %s --sphere-derive="kind=forward" | FileCheck %s --check-prefix=FORWARD
// RUN: sphere-opt %s --sphere-derive="kind=backward" | FileCheck %s --check-prefix=BACKWARD
// RUN: not sphere-opt %s --sphere-derive="kind=slope" 2>&1 | FileCheck %s --check-prefix=KIND
// RUN: not sphere-opt %s --sphere-derive="wrt=z" 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not sphere-opt %s --sphere-derive="wrt=x,x" 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not sphere-opt %s --sphere-derive="kind=forward" --sphere-derive 2>&1 | FileCheck %s --check-prefix=LAST

// LOSS: %[[W:[^:]+]]: tensor<4xf32>
// LOSS-SAME: -> (tensor<f32> {sphere.name = "loss"}, tensor<4xf32> {sphere.name = "grad_w", sphere.sharding = #sphere.sharding<@mesh, [{}]>})
// LOSS: %[[LOSS:.*]] = sphere.reduce sum
// LOSS-NEXT: %[[G:.*]] = sphere.gradient %[[LOSS]] by %[[W]]
// LOSS-NEXT: return %[[LOSS]], %[[G]]

// VJP: tensor<f32> {sphere.name = "grad_loss"}
// VJP-SAME: {sphere.name = "grad_x", sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}]>}
// VJP-SAME: {sphere.name = "grad_w", sphere.sharding = #sphere.sharding<@mesh, [{}], partial {polar}>}

// JVP: {sphere.name = "tangent_x", sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}]>}
// JVP-SAME: {sphere.name = "tangent_loss"}
// JVP-COUNT-2: sphere.gradient

// FORWARD: {sphere.name = "grad_loss"}) -> {{.*}}"grad_x"{{.*}}"grad_w"{{.*}} attributes {sphere.forward = 1
// BACKWARD: {sphere.name = "grad_loss"}) -> {{.*}}"grad_x"{{.*}}"grad_w"{{.*}} attributes {sphere.backward = 1

// KIND: error: cannot derive 'slope'; expected value_and_gradient, vjp, jvp, forward or backward
// NAME: error: cannot differentiate by 'z'; the arguments are: x, w
// TWICE: error: 'x' is listed twice to differentiate by
// LAST: error: forward and backward must be the last derivation

sphere.mesh @mesh <polar = 2>
func.func @loss(%x: tensor<4x6xf32> {sphere.name = "x", sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}]>},
                %w: tensor<4xf32> {sphere.name = "w"}) -> (tensor<f32> {sphere.name = "loss"}) {
  %0 = sphere.einsum "c,ct->t" %w, %x : tensor<4xf32>, tensor<4x6xf32> -> tensor<6xf32>
  %1 = math.sin %0 : tensor<6xf32>
  %2 = sphere.reduce sum %1 axes [0] : tensor<6xf32> -> tensor<f32>
  return %2 : tensor<f32>
}
