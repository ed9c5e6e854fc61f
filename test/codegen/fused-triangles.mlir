// RUN: not sphere-run %s --explain 2>&1 | FileCheck %s
// RUN: not sphere-run %s --explain --target cuda 2>&1 | FileCheck %s

func.func @fused(%x: tensor<1x6xf32>) -> tensor<1x6xf32> {
  %y = sphere.kernel(%x) tiled [0] : (tensor<1x6xf32>) -> tensor<1x6xf32> {
  ^bb0(%a: tensor<1x6xf32>):
    // CHECK: :[[@LINE+1]]:10: error: {{.*}} must be a kernel of its own
    %b = sphere.kfac_unpack %a : tensor<1x6xf32> -> tensor<1x3x3xf32>
    %c = sphere.pack %b : tensor<1x3x3xf32> -> tensor<1x6xf32>
    sphere.yield %c : tensor<1x6xf32>
  }
  return %y : tensor<1x6xf32>
}
