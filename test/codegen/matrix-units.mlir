// The real instructions of each matrix unit compile, also on a machine that would run their model.
// DEFINE: %{compile} = sed -E '/^target /d; s/"target-(cpu|features)"="[^"]*"/nounwind/g' %t/kernel0.ll | llc -mtriple=x86_64-linux
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --matrix-unit avx512_bf16
// RUN: %{compile} -mcpu=znver4 | FileCheck %s --check-prefix=PAIRS
// RUN: rm -rf %t && sphere-run %s --emit-dir %t --matrix-unit amx
// RUN: %{compile} -mcpu=sapphirerapids | FileCheck %s --check-prefix=TILES

// PAIRS: {{^}}product{{[0-9]+}}:
// PAIRS: vdpbf16ps
// PAIRS-NOT: {{Spill|Reload}}
// PAIRS: {{j[a-z]+[[:space:]]+\.LBB}}

// TILES: {{^}}product{{[0-9]+}}:
// TILES: ldtilecfg
// TILES: tdpbf16ps %tmm6, %tmm4, %tmm0
// TILES: tdpbf16ps %tmm7, %tmm5, %tmm3
// TILES: tilerelease
func.func @mix(%x: tensor<256x3072xf32>, %w: tensor<224x256xbf16>) -> tensor<224x3072xf32> {
  %y = sphere.contract %w[0, 2], %x[2, 1] precision bf16
      : tensor<224x256xbf16>, tensor<256x3072xf32> -> tensor<224x3072xf32>
  return %y : tensor<224x3072xf32>
}
