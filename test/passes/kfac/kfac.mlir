// RUN: sphere-opt %s --sphere-kfac | FileCheck %s --check-prefixes=CHECK,FRESH,ALL
// RUN: sphere-opt %s --sphere-kfac=refresh=false | FileCheck %s --check-prefix=STORED
// RUN: sphere-opt %s --sphere-kfac=precondition=false | FileCheck %s --check-prefix=PLAIN
// RUN: sphere-opt %s --sphere-kfac=set=inverse_strategy=each | FileCheck %s --check-prefixes=CHECK,EACH
// RUN: sphere-opt %s --sphere-kfac --sphere-pipeline=rank=1 | FileCheck %s --check-prefix=OWNER
// RUN: sphere-opt %s --sphere-kfac --sphere-shard | FileCheck %s --check-prefix=EARLY
// RUN: sphere-opt %s --sphere-kfac=set=kfac_group=batch --sphere-pipeline=rank=1 | FileCheck %s --check-prefix=GROUP

sphere.mesh @mesh <batch = 2>
#samples = #sphere.sharding<@mesh, [{batch}, {}, {}]>
!x = tensor<6x200x902xf32>
!y = tensor<6x300x900xf32>
!z = tensor<6x5x900xf32>

// CHECK-LABEL: func.func @two_layers(
// CHECK-SAME: tensor<2x45451xf32> {sphere.name = "sphere.kfac.w.A_avg", sphere.sharding = #sphere.sharding<@mesh, [{batch at [0, 2, 2]}, {}]>}
// ALL-SAME: "sphere.kfac.v.A_avg", sphere.sharding = #sphere.sharding<@mesh, [{batch at [0, 0, 1]}, {}]>}
// EACH-SAME: "sphere.kfac.v.A_avg", sphere.sharding = #sphere.sharding<@mesh, [{batch at [0, 1, 1]}, {}]>}
// CHECK-SAME: {sphere.name = "sphere.kfac.w.A_inv"}
// FRESH: %[[Y:.*]] = sphere.conv
// FRESH: %[[E:.*]] = sphere.gradient %{{.*}} by %[[Y]]
// FRESH: sphere.kfac_factor %arg0 kernel [3] groups 2 bias
// FRESH: sphere.kfac_factor %[[E]] groups 2 errors
// FRESH-COUNT-4: sphere.kfac_inverse
// FRESH-COUNT-2: sphere.einsum "gop,gpq,gqi->goi"

// STORED-NOT: {{A_avg|kfac_factor|kfac_inverse}}
// STORED-COUNT-2: sphere.einsum "gop,gpq,gqi->goi"

// PLAIN-COUNT-4: sphere.kfac_inverse
// PLAIN-NOT: sphere.einsum

// The owner of the second layer does not wait for the inverses of the first before it inverts.
// OWNER: %[[FIRST:.*]] = sphere.start {{.*}}all_gather of [2, 45451]
// OWNER-NOT: sphere.wait %[[FIRST]]
// OWNER: sphere.kfac_inverse {{.*}} -> tensor<1x45150xf32>
// OWNER-NOT: sphere.wait %[[FIRST]]
// OWNER: sphere.kfac_inverse {{.*}} -> tensor<1x15xf32>
// OWNER: sphere.wait %[[FIRST]]

// A factor of inputs is on its way, packed, before the layer runs, and one of errors before the
// backward pass goes on.
// EARLY: %[[A:.*]] = sphere.pack {{.*}} -> tensor<2x45451xf32>
// EARLY-NEXT: sphere.collective pinned %[[A]] <reduce_scatter
// EARLY: sphere.contract {{.*}} -> tensor<6x2x150x900xf32>
// EARLY: sphere.pack {{.*}} -> tensor<1x15xf32>
// EARLY: sphere.contract {{.*}} -> tensor<6x300x900xf32>
// EARLY: sphere.pack {{.*}} -> tensor<2x11325xf32>

// A separate group gets no samples, and no message waits for its factors.
// GROUP: func.func @two_layers(%arg0: tensor<0x200x902xf32>
// GROUP: sphere.outer_sum {{.*}} by itself
// GROUP-NOT: sphere.start
// GROUP-COUNT-4: sphere.kfac_inverse
// GROUP-NOT: sphere.start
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
