// Both tools warn, once for each op, and go on.
// RUN: sphere-opt %s -o %t 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sphere-run %s --random-inputs 0 --mesh polar=3 2>&1 | FileCheck %s --implicit-check-not=warning:
sphere.mesh @mesh <polar = 1>
#grid = #sphere.grid<equiangular, 9 x 16>
!field = tensor<1x9x16xf32>

func.func @beyond_the_grid(%x: !field, %c: tensor<10x10xcomplex<f32>>, %w: tensor<1x1x1x6xcomplex<f32>>,
                           %g: tensor<4x4x4xf32>, %k: tensor<3xf32>) -> tensor<1x5x5xcomplex<f32>> {
  %fine = sphere.sht %x on #grid : !field -> tensor<1x5x5xcomplex<f32>>
  // CHECK: warnings.mlir:[[@LINE+1]]:{{.*}} warning: the analysis goes up to degree 5, but {{.*}} resolves only degrees up to 4; with 'exact', up to 7
  %0 = sphere.sht %x on #grid lmax 6 : !field -> tensor<1x6x6xcomplex<f32>>
  // CHECK: warning: the analysis goes up to degree 8, but {{.*}} resolves only degrees up to 7{{$}}
  %1 = sphere.sht %x on #grid lmax 9 exact : !field -> tensor<1x9x9xcomplex<f32>>
  // CHECK: warning: the orders go up to 9, but {{.*}} holds only those up to 8; the others are dropped
  %2 = sphere.isht %c on #grid : tensor<10x10xcomplex<f32>> -> tensor<9x16xf32>
  // CHECK: warning: the analysis goes up to degree 5, but {{.*}} resolves only degrees up to 4{{$}}
  %3 = sphere.spectral_conv %x, %w from #grid to #grid : !field, tensor<1x1x1x6xcomplex<f32>> -> !field
  // CHECK: warning: the analysis goes up to degree 2, but a grid of bandwidth 2 resolves only degrees up to 1
  %4 = sphere.so3_fft %g real bandwidth 3 : tensor<4x4x4xf32> -> tensor<35x2xf32>
  // CHECK: warning: 2 points have beta = 0, where alpha and gamma turn about the same axis
  %5 = sphere.so3_rft %k bandwidth 2 points [[0, 1, 0], [0, 0, 1], [1, 0, 0]] : tensor<3xf32> -> tensor<10x2xf32>
  return %fine : tensor<1x5x5xcomplex<f32>>
}
