// Each sharding pass refuses IR that the ones before it have not prepared.
// DEFINE: %{primitives} = sphere-opt %s --sphere-decompose
// DEFINE: %{fails} = not sphere-opt

// RUN: %{fails} %s --sphere-propagate-shardings 2>&1 | FileCheck %s -DCAUSE="is no primitive; run --sphere-decompose first"
// RUN: %{primitives} | %{fails} --sphere-insert-collectives 2>&1 | FileCheck %s -DCAUSE="has no sharding; run --sphere-propagate-shardings first"
// RUN: %{primitives} --sphere-propagate-shardings -o %t
// RUN: %{fails} %t --sphere-optimise-collectives 2>&1 | FileCheck %s -DCAUSE="is not yet a collective"
// RUN: sed 's/sphere.reshard %%[0-9a-z]* to .*/sphere.reshape %%0 {sphere.sharding = #sphere.sharding<@mesh, [{a}]>} : tensor<6xf32> -> tensor<6xf32>/' %t > %t.unconnected
// RUN: %{fails} %t.unconnected --sphere-overlap-collectives 2>&1 | FileCheck %s -DCAUSE="needs operand 0 as #sphere.sharding<@mesh, [{}]>"
// RUN: sphere-opt %s --sphere-shard | %{fails} --sphere-localise 2>&1 | FileCheck %s -DCAUSE="has no start and wait"
// RUN: sphere-opt %s --sphere-shard | %{fails} --sphere-shard 2>&1 | FileCheck %s -DCAUSE="has been sharded or fused already"
// RUN: sphere-opt %s --sphere-pipeline | %{fails} --sphere-localise 2>&1 | FileCheck %s -DCAUSE="is that of one rank already"
// RUN: sphere-opt %s --sphere-pipeline | not sphere-run - --explain 2>&1 | FileCheck %s -DCAUSE="is that of one rank; compile it from its model ops"
// CHECK: error: {{.*}}[[CAUSE]]

sphere.mesh @mesh <a = 2>
func.func @f(%x: tensor<6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{a}]>}) -> tensor<6xf32> {
  %0 = math.exp %x : tensor<6xf32>
  %1 = sphere.reshard %0 to <@mesh, [{}]> : tensor<6xf32>
  return %1 : tensor<6xf32>
}
