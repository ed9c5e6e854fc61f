// These promises take several passes to keep. All other tests in the folders here run one pass.
// RUN: split-file %s %t
// RUN: sphere-opt %t/stencil.mlir --sphere-pipeline=rank=1 | sphere-opt -o %t/rank.mlir
// RUN: FileCheck %s --check-prefix=FUSED < %t/rank.mlir
// RUN: sphere-run %t/rank.mlir --explain | FileCheck %s --check-prefix=LOCAL
// RUN: not sphere-run %t/rank.mlir --random-inputs 0 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: not sphere-run %t/rank.mlir --explain --derive vjp 2>&1 | FileCheck %s --check-prefix=DERIVE
// RUN: sed 's/sphere.rank = 1/sphere.rank = 3/' %t/rank.mlir | not sphere-run - --explain 2>&1 | FileCheck %s --check-prefix=SHARDS
// RUN: sed 's/offset = \[0, 21/offset = [0, 50/' %t/rank.mlir | not sphere-run - --explain 2>&1 | FileCheck %s --check-prefix=SHARDS
// RUN: sed 's/sphere.rank = 1/sphere.rank = 0/' %t/rank.mlir | not sphere-run - --explain 2>&1 | FileCheck %s --check-prefix=ROUTES
// RUN: sphere-opt %t/kfac.mlir --sphere-kfac --sphere-pipeline=rank=1 | FileCheck %s --check-prefix=OWNER
// RUN: sphere-opt %t/kfac.mlir --sphere-kfac --sphere-shard | FileCheck %s --check-prefix=EARLY
// RUN: sphere-opt %t/kfac.mlir --sphere-kfac=set=kfac_group=batch --sphere-pipeline=rank=1 | FileCheck %s --check-prefix=GROUP

//--- stencil.mlir
sphere.mesh @mesh <polar = 3>
#bands = #sphere.sharding<@mesh, [{}, {polar}, {}]>
#grid = #sphere.grid<equiangular, 61 x 8>
!x = tensor<1x61x8xf32>

// LOCAL: this is rank 1 of 3
// OTHER: error: {{.*}}the graph was compiled for rank 1, but this is rank {{0|2}}
// DERIVE: error: the graph is already compiled for one rank, so it cannot be differentiated
// SHARDS: error: the graph is that of one rank, but does not fit its mesh or its shards
// ROUTES: error: 'sphere.wait' op does not fit the program of rank 0

// The pieces are written straight to the result; only the halos are in the arena.
// FUSED-LABEL: @the_interior_is_computed_while_the_edges_travel
// FUSED-SAME: sphere.arena_bytes = 384
// FUSED-COUNT-3: sphere.kernel
// FUSED-NOT: sphere.kernel
// FUSED: sphere.assemble {{.*}} {sphere.arena_offsets = array<i64: -1>}
func.func @the_interior_is_computed_while_the_edges_travel(%x: !x {sphere.sharding = #bands}, %w: tensor<1x1x1xf32>) -> !x {
  %0 = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 1> cutoff 0.11 algorithm direct mix after schedule halo
      : !x, tensor<1x1x1xf32> -> !x
  %1 = math.tanh %0 : !x
  return %1 : !x
}

//--- kfac.mlir
sphere.mesh @mesh <batch = 2>
#samples = #sphere.sharding<@mesh, [{batch}, {}, {}]>
!x = tensor<6x200x902xf32>
!y = tensor<6x300x900xf32>
!z = tensor<6x5x900xf32>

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
// GROUP: func.func @two_layers(%{{[^:]+}}: tensor<0x200x902xf32>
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
