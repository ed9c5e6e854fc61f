// RUN: sphere-opt %s --sphere-split-tape | FileCheck %s --check-prefix=FORWARD
// RUN: sed 's/{sphere.forward/{sphere.backward/' %s | sphere-opt --sphere-split-tape | FileCheck %s --check-prefix=BACKWARD

// Both halves read the product, so one saves it for the other, sharded as it was computed.
// FORWARD: -> (tensor<6xf32> {{.*}}, tensor<6xf32> {sphere.name = "saved0", sphere.sharding = #sphere.sharding<@mesh, [{polar}]>})
// FORWARD-NOT: math.cos
// FORWARD: math.sin
// FORWARD-NOT: math.cos

// BACKWARD: tensor<6xf32> {sphere.name = "saved0", sphere.sharding = #sphere.sharding<@mesh, [{polar}]>}, %{{[^:]+}}: tensor<6xf32> {sphere.name = "seed"
// BACKWARD-NOT: {{math.sin|sphere.contract}}
// BACKWARD: math.cos

sphere.mesh @mesh <polar = 2>
#points = #sphere.sharding<@mesh, [{polar}]>
#columns = #sphere.sharding<@mesh, [{}, {polar}]>
!y = tensor<6xf32>

func.func @sine(%x: tensor<4x6xf32> {sphere.sharding = #columns}, %w: tensor<4xf32>,
                %seed: !y {sphere.name = "seed", sphere.sharding = #points})
    -> (!y {sphere.sharding = #points}, !y {sphere.sharding = #points}) attributes {sphere.forward = 1} {
  %product = sphere.contract %w[1], %x[1, 0] {sphere.sharding = #points} : tensor<4xf32>, tensor<4x6xf32> -> !y
  %y = sphere.map(%product[0] : !y) -> !y attributes {sphere.sharding = #points} {
  ^bb0(%a: f32):
    %r = math.sin %a : f32
    sphere.yield %r : f32
  }
  %gradient = sphere.map(%product[0] : !y, %seed[0] : !y) -> !y attributes {sphere.sharding = #points} {
  ^bb0(%a: f32, %b: f32):
    %slope = math.cos %a : f32
    %r = arith.mulf %b, %slope : f32
    sphere.yield %r : f32
  }
  return %y, %gradient : !y, !y
}
