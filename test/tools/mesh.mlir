// RUN: sphere-run %s --explain --mesh polar=3,azimuth=2 | FileCheck %s
// CHECK: mesh: polar=3, azimuth=2; this is rank 0 of 6
// CHECK: input x: f32[3, 8] at [0, 0] of [9, 16]
// CHECK: collective all_reduce of 16 over polar: the busiest rank sends 64 B, this rank 64 B, all ranks 384 B
// CHECK: sent: 64 B (64 bytes) by the busiest rank

// RUN: sphere-opt %s --mesh azimuth=4 --sphere-shard --draw -o %t.dot
// RUN: FileCheck %s --check-prefix=DRAWN < %t.dot
// RUN: dot -Tsvg %t.dot | FileCheck %s --check-prefix=SVG
// DRAWN: label="a \"sum\" &amp; \\N on polar=2, azimuth=4"
// DRAWN: [label="9x16\n[polar, azimuth]"]
// DRAWN: [label="all_reduce", shape=hexagon
// DRAWN: [label="16\n[azimuth], partial polar"]
// SVG: a &quot;sum&quot; &amp; \N on polar=2

// RUN: not sphere-run %s --explain --mesh pole=3 2>&1 | FileCheck %s --check-prefix=BAD -DCAUSE="the graph's mesh has no axis 'pole'"
// RUN: not sphere-run %s --explain --mesh polar 2>&1 | FileCheck %s --check-prefix=BAD -DCAUSE="expected AXIS=SIZE, but got 'polar'"
// RUN: not sphere-run %s --explain --mesh polar=2,polar=3 2>&1 | FileCheck %s --check-prefix=BAD -DCAUSE="'polar' is given twice"
// RUN: not sphere-run %s --explain --mesh polar=0 2>&1 | FileCheck %s --check-prefix=BAD -DCAUSE="expects a positive size"
// RUN: not sphere-run %s --explain --mesh polar=999,azimuth=999 2>&1 | FileCheck %s --check-prefix=BAD -DCAUSE="the mesh is past the limit of 16384 ranks"
// RUN: not sphere-opt %S/explain.mlir --mesh polar=2 2>&1 | FileCheck %s --check-prefix=BAD -DCAUSE="the graph has no sphere.mesh"
// BAD: .mlir:{{[0-9:]+}} error: cannot use the mesh '{{.*}}': [[CAUSE]]

sphere.mesh @mesh <polar = 2, azimuth = 1>
func.func @"a \22sum\22 & \\N"(%x: tensor<9x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{polar}, {azimuth}]>}) -> tensor<16xf32> {
  %y = sphere.reduce sum %x axes [0] : tensor<9x16xf32> -> tensor<16xf32>
  return %y : tensor<16xf32>
}
