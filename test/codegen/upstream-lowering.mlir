// Upstream's tools read and lower our kernels, also for transforms, stencils and messages.
// REQUIRES: mlir-opt
// RUN: sphere-opt %S/../../bench/graphs/global_block.mlir --mesh polar=2 --sphere-pipeline --sphere-lower-kernels -o %t.global.mlir
// RUN: sphere-opt %S/../../examples/geoid.mlir --sphere-pipeline --sphere-lower-kernels -o %t.geoid.mlir
// DEFINE: %{lower} = mlir-opt --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts
// RUN: %{lower} %t.global.mlir | FileCheck %s --implicit-check-not='{{scf[.]|vector[.]|arith[.]|math[.]}}'
// RUN: %{lower} %t.geoid.mlir | FileCheck %s --implicit-check-not='{{scf[.]|vector[.]|arith[.]|math[.]}}'

// CHECK: llvm.intr.fmuladd
