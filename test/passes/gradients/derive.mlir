// RUN: sphere-opt %s --sphere-derive="wrt=input1" | FileCheck %s --check-prefix=LOSS
// RUN: sphere-opt %s --sphere-derive="kind=vjp partial" | FileCheck %s --check-prefix=VJP
// RUN: sphere-opt %s --sphere-derive="kind=jvp wrt=input0" | FileCheck %s --check-prefix=JVP
// RUN: sphere-opt %s --sphere-derive="kind=forward" --sphere-shard | FileCheck %s --check-prefix=FORWARD
// RUN: sphere-opt %s --sphere-derive="kind=backward" --sphere-shard | FileCheck %s --check-prefix=BACKWARD
// RUN: not sphere-opt %s --sphere-derive="kind=slope" 2>&1 | FileCheck %s --check-prefix=KIND
// RUN: not sphere-opt %s --sphere-derive="wrt=z" 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not sphere-opt %s --sphere-derive="wrt=input0,input0" 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not sphere-opt %s --sphere-derive="kind=forward" --sphere-derive 2>&1 | FileCheck %s --check-prefix=LAST
// RUN: not sphere-opt %s --sphere-derive="kind=forward" --sphere-split-tape 2>&1 | FileCheck %s --check-prefix=EARLY

// LOSS: -> (tensor<f32>, tensor<4xf32> {sphere.name = "grad_input1", sphere.sharding = #sphere.sharding<@mesh, [{}]>})
// LOSS: %[[LOSS:.*]] = sphere.reduce sum
// LOSS-NEXT: %[[G:.*]] = sphere.gradient %[[LOSS]] by %arg1
// LOSS-NEXT: return %[[LOSS]], %[[G]]

// VJP: %arg2: tensor<f32> {sphere.name = "grad_output0"}
// VJP-SAME: {sphere.name = "grad_input0", sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}]>}
// VJP-SAME: {sphere.name = "grad_input1", sphere.sharding = #sphere.sharding<@mesh, [{}], partial {polar}>}

// JVP: {sphere.name = "tangent_input0", sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}]>}
// JVP-SAME: {sphere.name = "tangent_output0"}
// JVP-COUNT-2: sphere.gradient

// FORWARD: -> (tensor<f32> {{.*}}, tensor<6xf32> {sphere.name = "saved0", sphere.sharding = #sphere.sharding<@mesh, [{polar}]>})
// FORWARD-NOT: math.cos
// BACKWARD: %arg2: tensor<6xf32> {sphere.name = "saved0", sphere.sharding = #sphere.sharding<@mesh, [{polar}]>}, %arg3: tensor<f32> {sphere.name = "grad_output0"}
// BACKWARD-NOT: math.sin
// BACKWARD: math.cos

// KIND: error: cannot derive 'slope'; expected value_and_gradient, vjp, jvp, forward or backward
// NAME: error: cannot differentiate by 'z'; the arguments are: input0, input1
// TWICE: error: 'input0' is listed twice to differentiate by
// LAST: error: forward and backward must be the last derivation
// EARLY: error: has gradient ops; run --sphere-differentiate first

sphere.mesh @mesh <polar = 2>
func.func @loss(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}]>},
                %w: tensor<4xf32>) -> tensor<f32> {
  %0 = sphere.einsum "c,ct->t" %w, %x : tensor<4xf32>, tensor<4x6xf32> -> tensor<6xf32>
  %1 = math.sin %0 : tensor<6xf32>
  %2 = sphere.reduce sum %1 axes [0] : tensor<6xf32> -> tensor<f32>
  return %2 : tensor<f32>
}
