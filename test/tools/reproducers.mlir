// The gradient finds its variable by name, and the rank is past the mesh only after --mesh.
// DEFINE: %{passes} = --mesh polar=2 --sphere-derive=wrt=wind --sphere-pipeline
// DEFINE: %{replay} = not sphere-opt --run-reproducer

// RUN: rm -f %t.*
// RUN: not sphere-opt %s %{passes}=rank=2 --mlir-pass-pipeline-crash-reproducer=%t.whole
// RUN: FileCheck %s --check-prefix=WHOLE < %t.whole
// RUN: %{replay} %t.whole 2>&1 | FileCheck %s
// WHOLE: sphere.integrate
// WHOLE: pipeline: "builtin.module(func.func(sphere-derive

// RUN: not sphere-opt %s %{passes}=rank=2 --mlir-pass-pipeline-crash-reproducer=%t.local \
// RUN:   --mlir-pass-pipeline-local-reproducer
// RUN: FileCheck %s --check-prefix=LOCAL < %t.local
// RUN: %{replay} %t.local 2>&1 | FileCheck %s
// LOCAL-NOT: sphere.integrate
// LOCAL: pipeline: "builtin.module(func.func(sphere-localise{rank=2}))"

// CHECK: error: {{.*}}rank 2

// RUN: sphere-opt %s %{passes}=rank=1 --mlir-generate-reproducer=%t.asked -o %t.first
// RUN: sphere-opt --run-reproducer %t.asked | diff - %t.first

sphere.mesh @mesh <polar = 3>
func.func @average(%wind: tensor<9x16xf32> {sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>})
    -> tensor<f32> {
  %mean = sphere.integrate %wind on <equiangular, 9 x 16> mean : tensor<9x16xf32> -> tensor<f32>
  return %mean : tensor<f32>
}
