// DEFINE: %{refused} = not sphere-run %s --explain --target interpreter
// RUN: %{refused} --function layer 2>&1 | FileCheck %s --check-prefix=LAYER
// RUN: %{refused} --function stencil 2>&1 | FileCheck %s --check-prefix=STENCIL
// RUN: %{refused} --function internal 2>&1 | FileCheck %s --check-prefix=INTERNAL

#grid = #sphere.grid<legendre_gauss, 1 x 1>
#basis = #sphere.basis<sampled, 1, "AAAAAAAA8D8AAAAAAAAAQA==">
#filter = #sphere.filter<centres = #grid, samples = #grid, basis = #basis, norm = none, cutoff = 0.5,
    rules = v09, transposed = false>
!x = tensor<1x1x1xf32>

func.func @layer(%x: !x, %w: !x) -> !x {
  // LAYER: :[[@LINE+1]]:{{.*}} has a sampled basis, which the interpreter cannot evaluate
  %y = sphere.disco_conv %x, %w from #grid to #grid basis #basis cutoff 0.5 : !x, !x -> !x
  return %y : !x
}

func.func @stencil(%x: tensor<1x1xf32>) -> !x {
  // STENCIL: :[[@LINE+1]]:{{.*}} has a sampled basis, which the interpreter cannot evaluate
  %y = sphere.banded %x by #filter : tensor<1x1xf32> -> !x
  return %y : !x
}

func.func @internal(%x: !x) -> !x {
  // INTERNAL: :[[@LINE+1]]:{{.*}} is internal to the compiler
  %y = sphere.tap %x : !x
  return %y : !x
}
