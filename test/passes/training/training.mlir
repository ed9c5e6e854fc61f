// RUN: sphere-opt %s --sphere-add-gradients=weights=w,c | sphere-opt | FileCheck %s --check-prefix=GRADIENTS
// RUN: sphere-opt %s --sphere-add-gradients=weights=w,c --sphere-add-optimiser='optimiser=sgd' \
// RUN:   | sphere-opt | FileCheck %s --check-prefix=SGD --implicit-check-not=gradient_of
// RUN: sphere-opt %s --sphere-add-gradients=weights=w \
// RUN:   --sphere-add-optimiser='optimiser=sgd momentum=0.5 weight-decay=0.25' | FileCheck %s --check-prefix=MOMENTUM
// RUN: sphere-opt %s --sphere-add-gradients=weights=w --sphere-add-optimiser | FileCheck %s --check-prefix=ADAM
// RUN: not sphere-opt %s --sphere-add-gradients 2>&1 | FileCheck %s --check-prefix=NO-WEIGHTS
// RUN: not sphere-opt %s --sphere-add-optimiser 2>&1 | FileCheck %s --check-prefix=NO-GRADIENTS
// RUN: not sphere-opt %s --sphere-add-optimiser=optimiser=lion 2>&1 | FileCheck %s --check-prefix=LION

// GRADIENTS: "sphere.gradient.w"
// GRADIENTS-SAME: sphere.gradient_of = 1 : i64, sphere.name = "sphere.gradient.c"
// GRADIENTS: %[[LOSS:.*]] = sphere.cross_entropy
// GRADIENTS: %[[W:.*]] = sphere.gradient %[[LOSS]] by %arg0
// GRADIENTS: %[[C:.*]] = sphere.gradient %[[LOSS]] by %arg1
// GRADIENTS: return %[[LOSS]], %[[W]], %[[C]]

// SGD: %arg2: tensor<f64> {sphere.name = "sphere.learning_rate"})
// SGD-SAME: "sphere.new.w", sphere.updates = 0
// SGD-SAME: tensor<3xcomplex<f32>> {sphere.name = "sphere.new.c", sphere.updates = 1
// SGD: %[[W:.*]] = arith.subf %arg0
// SGD: %[[PARTS:.*]] = arith.subf
// SGD: %[[C:.*]] = sphere.as_complex %[[PARTS]]
// SGD: return %{{.*}}, %[[W]], %[[C]]

// MOMENTUM: %arg2: tensor<3x2xf32> {sphere.name = "sphere.momentum.w", sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>}
// MOMENTUM-SAME: sphere.updates = 2
// MOMENTUM-SAME: sphere.updates = 0
// MOMENTUM: %[[GRADIENT:.*]] = sphere.gradient
// MOMENTUM: %[[FACTOR:.*]] = arith.constant dense<2.500000e-01>
// MOMENTUM: %[[DECAY:.*]] = arith.mulf %[[FACTOR]], %arg0
// MOMENTUM: %[[TERM:.*]] = arith.addf %[[GRADIENT]], %[[DECAY]]
// MOMENTUM: %[[KEPT:.*]] = arith.mulf %{{.*}}, %arg2
// MOMENTUM: %[[VELOCITY:.*]] = arith.addf %[[KEPT]], %[[TERM]]
// MOMENTUM: return %{{.*}}, %[[VELOCITY]],

// ADAM: "sphere.first_moment.w"
// ADAM-SAME: "sphere.second_moment.w"
// ADAM-SAME: tensor<f64> {sphere.name = "sphere.second_correction"}
// ADAM-SAME: tensor<f64> {sphere.name = "sphere.step_size"}
// ADAM: math.sqrt

// NO-WEIGHTS: error: the option 'weights' must name what to train; the arguments are: w, c
// NO-GRADIENTS: error: no result is a gradient; run --sphere-add-gradients first
// LION: error: there is no optimiser 'lion'; expected sgd or adam
sphere.mesh @mesh <polar = 2>
func.func @fit(
    %w: tensor<3x2xf32> {sphere.name = "w", sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>},
    %c: tensor<3xcomplex<f32>> {sphere.name = "c"}) -> tensor<f32> {
  %0 = sphere.as_real %c : tensor<3xcomplex<f32>> -> tensor<3x2xf32>
  %loss = sphere.cross_entropy %w, %0 : tensor<3x2xf32>, tensor<3x2xf32> -> tensor<f32>
  return %loss : tensor<f32>
}
