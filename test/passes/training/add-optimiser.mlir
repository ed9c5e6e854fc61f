// RUN: split-file %s %t
// RUN: sphere-opt %t/two.mlir --sphere-add-optimiser='optimiser=sgd' | sphere-opt \
// RUN:   | FileCheck %s --check-prefix=SGD --implicit-check-not=gradient_of
// RUN: sphere-opt %t/one.mlir --sphere-add-optimiser='optimiser=sgd momentum=0.5 weight-decay=0.25' \
// RUN:   | FileCheck %s --check-prefix=MOMENTUM
// RUN: sphere-opt %t/one.mlir --sphere-add-optimiser | FileCheck %s --check-prefix=ADAM
// RUN: not sphere-opt %t/none.mlir --sphere-add-optimiser 2>&1 | FileCheck %s --check-prefix=NO-GRADIENTS
// RUN: not sphere-opt %t/one.mlir --sphere-add-optimiser=optimiser=lion 2>&1 | FileCheck %s --check-prefix=LION

// SGD: @two_weights(%[[OLD:[^:]+]]:
// SGD-SAME: tensor<f64> {sphere.name = "sphere.learning_rate"})
// SGD-SAME: "sphere.new.w", sphere.updates = 0
// SGD-SAME: tensor<3xcomplex<f32>> {sphere.name = "sphere.new.c", sphere.updates = 1
// SGD: %[[W:.*]] = arith.subf %[[OLD]]
// SGD: %[[PARTS:.*]] = arith.subf
// SGD: %[[C:.*]] = sphere.as_complex %[[PARTS]]
// SGD: return %[[W]], %[[C]]

// MOMENTUM: @one_weight(%[[OLD:[^:]+]]:{{[^%]*}}%[[GRADIENT:[^:]+]]:
// MOMENTUM-SAME: %[[MOMENTUM:[^:]+]]: tensor<3x2xf32> {sphere.name = "sphere.momentum.w", sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>}
// MOMENTUM-SAME: sphere.updates = 2
// MOMENTUM-SAME: sphere.updates = 0
// MOMENTUM: %[[FACTOR:.*]] = arith.constant dense<2.500000e-01>
// MOMENTUM: %[[DECAY:.*]] = arith.mulf %[[FACTOR]], %[[OLD]]
// MOMENTUM: %[[TERM:.*]] = arith.addf %[[GRADIENT]], %[[DECAY]]
// MOMENTUM: %[[KEPT:.*]] = arith.mulf %{{.*}}, %[[MOMENTUM]]
// MOMENTUM: %[[VELOCITY:.*]] = arith.addf %[[KEPT]], %[[TERM]]
// MOMENTUM: return %[[VELOCITY]],

// ADAM: "sphere.first_moment.w"
// ADAM-SAME: "sphere.second_moment.w"
// ADAM-SAME: tensor<f64> {sphere.name = "sphere.second_correction"}
// ADAM-SAME: tensor<f64> {sphere.name = "sphere.step_size"}
// ADAM: math.sqrt

// NO-GRADIENTS: error: no result is a gradient; run --sphere-add-gradients first
// LION: error: there is no optimiser 'lion'; expected sgd or adam

//--- one.mlir
sphere.mesh @mesh <polar = 2>
#rows = #sphere.sharding<@mesh, [{polar}, {}]>
!w = tensor<3x2xf32>
func.func @one_weight(%w: !w {sphere.name = "w", sphere.sharding = #rows}, %g: !w) -> (!w {sphere.gradient_of = 0}) {
  return %g : !w
}

//--- two.mlir
!w = tensor<3x2xf32>
!c = tensor<3xcomplex<f32>>
func.func @two_weights(%w: !w {sphere.name = "w"}, %c: !c {sphere.name = "c"}, %by_w: !w, %by_c: !c)
    -> (!w {sphere.gradient_of = 0}, !c {sphere.gradient_of = 1}) {
  return %by_w, %by_c : !w, !c
}

//--- none.mlir
func.func @no_gradient(%w: tensor<f32>) -> tensor<f32> {
  return %w : tensor<f32>
}
