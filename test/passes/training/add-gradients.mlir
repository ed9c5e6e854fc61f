// RUN: sphere-opt %s --sphere-add-gradients=weights=w,c | sphere-opt | FileCheck %s
// RUN: not sphere-opt %s --sphere-add-gradients 2>&1 | FileCheck %s --check-prefix=NO-WEIGHTS

// CHECK-LABEL: @fit
// CHECK-SAME: %[[W:[^:]+]]:{{[^%]*}}%[[C:[^:]+]]:
// CHECK-SAME: "sphere.gradient.w"
// CHECK-SAME: sphere.gradient_of = 1 : i64, sphere.name = "sphere.gradient.c"
// CHECK: %[[LOSS:.*]] = sphere.cross_entropy
// CHECK: %[[BY_W:.*]] = sphere.gradient %[[LOSS]] by %[[W]]
// CHECK: %[[BY_C:.*]] = sphere.gradient %[[LOSS]] by %[[C]]
// CHECK: return %[[LOSS]], %[[BY_W]], %[[BY_C]]

// NO-WEIGHTS: error: the option 'weights' must name what to train; the arguments are: w, c
sphere.mesh @mesh <polar = 2>
func.func @fit(
    %w: tensor<3x2xf32> {sphere.name = "w", sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>},
    %c: tensor<3xcomplex<f32>> {sphere.name = "c"}) -> tensor<f32> {
  %0 = sphere.as_real %c : tensor<3xcomplex<f32>> -> tensor<3x2xf32>
  %loss = sphere.cross_entropy %w, %0 : tensor<3x2xf32>, tensor<3x2xf32> -> tensor<f32>
  return %loss : tensor<f32>
}
