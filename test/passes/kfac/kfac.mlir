// RUN: sphere-opt %s --sphere-kfac | FileCheck %s --check-prefixes=CHECK,FRESH,ALL
// RUN: sphere-opt %s --sphere-kfac=refresh=false | FileCheck %s --check-prefix=STORED
// RUN: sphere-opt %s --sphere-kfac=precondition=false | FileCheck %s --check-prefix=PLAIN
// RUN: sphere-opt %s --sphere-kfac=set=inverse_strategy=each | FileCheck %s --check-prefixes=CHECK,EACH

sphere.mesh @mesh <batch = 2>
#samples = #sphere.sharding<@mesh, [{batch}, {}, {}]>
!x = tensor<6x200x902xf32>
!y = tensor<6x300x900xf32>
!z = tensor<6x5x900xf32>

// CHECK-LABEL: func.func @two_layers(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-SAME: tensor<2x45451xf32> {sphere.name = "sphere.kfac.w.A_avg", sphere.sharding = #sphere.sharding<@mesh, [{batch at [0, 2, 2]}, {}]>}
// ALL-SAME: "sphere.kfac.v.A_avg", sphere.sharding = #sphere.sharding<@mesh, [{batch at [0, 0, 1]}, {}]>}
// EACH-SAME: "sphere.kfac.v.A_avg", sphere.sharding = #sphere.sharding<@mesh, [{batch at [0, 1, 1]}, {}]>}
// CHECK-SAME: {sphere.name = "sphere.kfac.w.A_inv"}
// FRESH: %[[Y:.*]] = sphere.conv
// FRESH: %[[E:.*]] = sphere.gradient %{{.*}} by %[[Y]]
// FRESH: sphere.kfac_factor %[[X]] kernel [3] groups 2 bias
// FRESH: sphere.kfac_factor %[[E]] groups 2 errors
// FRESH-COUNT-4: sphere.kfac_inverse
// FRESH-COUNT-2: sphere.einsum "gop,gpq,gqi->goi"

// STORED-NOT: {{A_avg|kfac_factor|kfac_inverse}}
// STORED-COUNT-2: sphere.einsum "gop,gpq,gqi->goi"

// PLAIN-COUNT-4: sphere.kfac_inverse
// PLAIN-NOT: sphere.einsum
func.func @two_layers(%x: !x {sphere.sharding = #samples}, %w: tensor<300x100x3xf32> {sphere.name = "w"},
                      %b: tensor<300xf32>, %v: tensor<5x300xf32> {sphere.name = "v"})
    -> (tensor<300x100x3xf32>, tensor<300xf32>, tensor<5x300xf32>) {
  %y = sphere.conv %x, %w, %b groups 2 : !x, tensor<300x100x3xf32>, tensor<300xf32> -> !y
  %z = sphere.linear %y, %v axis 1 : !y, tensor<5x300xf32> -> !z
  %e = math.exp %z : !z
  %loss = sphere.reduce mean %e axes [0, 1, 2] : !z -> tensor<f32>
  %0 = sphere.gradient %loss by %w : tensor<f32>, tensor<300x100x3xf32> -> tensor<300x100x3xf32>
  %1 = sphere.gradient %loss by %b : tensor<f32>, tensor<300xf32> -> tensor<300xf32>
  %2 = sphere.gradient %loss by %v : tensor<f32>, tensor<5x300xf32> -> tensor<5x300xf32>
  return %0, %1, %2 : tensor<300x100x3xf32>, tensor<300xf32>, tensor<5x300xf32>
}
