// Each sharding pass refuses IR that the ones before it have not prepared.
// RUN: split-file %s %t
// RUN: sphere-opt %t/model-op.mlir --verify-diagnostics --sphere-propagate-shardings
// RUN: sphere-opt %t/sharded.mlir --verify-diagnostics --sphere-propagate-shardings
// RUN: sphere-opt %t/unplaced.mlir --verify-diagnostics --sphere-insert-collectives
// RUN: sphere-opt %t/reshard.mlir --verify-diagnostics --sphere-optimise-collectives
// RUN: sphere-opt %t/unconnected.mlir --verify-diagnostics --sphere-overlap-collectives
// RUN: sphere-opt %t/blocking.mlir --verify-diagnostics --sphere-localise
// RUN: sphere-opt %t/local.mlir --verify-diagnostics --sphere-localise

//--- model-op.mlir
sphere.mesh @mesh <a = 2>
#halves = #sphere.sharding<@mesh, [{a}]>
#whole = #sphere.sharding<@mesh, [{}]>
!x = tensor<6xf32>
func.func @f(%x: !x {sphere.sharding = #halves}) -> (!x {sphere.sharding = #whole}) {
  // expected-error @below {{is no primitive; run --sphere-decompose first}}
  %y = math.exp %x : !x
  return %y : !x
}

//--- sharded.mlir
sphere.mesh @mesh <a = 2>
#halves = #sphere.sharding<@mesh, [{a}]>
#whole = #sphere.sharding<@mesh, [{}]>
!x = tensor<6xf32>
func.func @f(%x: !x {sphere.sharding = #halves}) -> (!x {sphere.sharding = #whole}) {
  // expected-error @below {{has been sharded or fused already}}
  %y = sphere.collective %x <all_gather of [6] from #halves to #whole> : !x
  return %y : !x
}

//--- unplaced.mlir
sphere.mesh @mesh <a = 2>
#halves = #sphere.sharding<@mesh, [{a}]>
#whole = #sphere.sharding<@mesh, [{}]>
!x = tensor<6xf32>
func.func @f(%x: !x {sphere.sharding = #halves}) -> (!x {sphere.sharding = #whole}) {
  // expected-error @below {{has no sharding; run --sphere-propagate-shardings first}}
  %y = sphere.reshape %x : !x -> !x
  return %y : !x
}

//--- reshard.mlir
sphere.mesh @mesh <a = 2>
#halves = #sphere.sharding<@mesh, [{a}]>
#whole = #sphere.sharding<@mesh, [{}]>
!x = tensor<6xf32>
func.func @f(%x: !x {sphere.sharding = #halves}) -> (!x {sphere.sharding = #whole}) {
  // expected-error @below {{is not yet a collective}}
  %y = sphere.reshard %x to #whole : !x
  return %y : !x
}

//--- unconnected.mlir
sphere.mesh @mesh <a = 2>
#halves = #sphere.sharding<@mesh, [{a}]>
#whole = #sphere.sharding<@mesh, [{}]>
!x = tensor<6xf32>
func.func @f(%x: !x {sphere.sharding = #halves}) -> (!x {sphere.sharding = #whole}) {
  // expected-error @below {{needs operand 0 as #sphere.sharding<@mesh, [{}]>}}
  %y = sphere.reshape %x {sphere.sharding = #whole} : !x -> !x
  return %y : !x
}

//--- blocking.mlir
sphere.mesh @mesh <a = 2>
#halves = #sphere.sharding<@mesh, [{a}]>
#whole = #sphere.sharding<@mesh, [{}]>
!x = tensor<6xf32>
func.func @f(%x: !x {sphere.sharding = #halves}) -> (!x {sphere.sharding = #whole}) {
  // expected-error @below {{has no start and wait}}
  %y = sphere.collective %x <all_gather of [6] from #halves to #whole> : !x
  return %y : !x
}

//--- local.mlir
sphere.mesh @mesh <a = 2>
// expected-error @below {{is that of one rank already}}
func.func @f(%x: tensor<3xf32>) -> tensor<3xf32> attributes {sphere.rank = 0} {
  return %x : tensor<3xf32>
}
