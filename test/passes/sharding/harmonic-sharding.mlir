// RUN: sphere-opt %s --split-input-file --sphere-propagate-shardings | FileCheck %s

sphere.mesh @mesh <polar = 4>
#tiles = #sphere.sharding<@mesh, [{}, {polar}, {}]>
!field = tensor<1x2048x4096xf64>
!modes = tensor<1x2048x2x2048xf64>

// Order m has 2048 - m degrees, so a quarter of the work ends at 2048 (1 - sqrt(3/4)), half at
// 2048 (1 - sqrt(1/2)), and three quarters at 1024.
// CHECK-LABEL: @with_one_field_ranks_share_out_the_orders
// CHECK: sphere.fft {{.*}} [{}, {polar}, {}, {}]
// CHECK: sphere.wigner recurs {{.*}} [{}, {}, {}, {polar at [0, 274, 600, 1024, 2048]}]
// CHECK: sphere.wigner adjoint recurs {{.*}} [{}, {}, {}, {polar at [0, 274, 600, 1024, 2048]}]
// CHECK: sphere.fft adjoint {{.*}} [{}, {polar}, {}]
func.func @with_one_field_ranks_share_out_the_orders(%x: !field {sphere.sharding = #tiles}) -> (!field {sphere.sharding = #tiles}) {
  %modes = sphere.fft %x : !field -> !modes
  %spectrum = sphere.wigner recurs %modes on <legendre_gauss, 2048 x 4096> : !modes -> !modes
  %back = sphere.wigner adjoint recurs %spectrum on <legendre_gauss, 2048 x 4096> : !modes -> !modes
  %y = sphere.fft adjoint %back : !modes -> !field
  return %y : !field
}

// -----

sphere.mesh @mesh <polar = 2, azimuth = 2>
#tiles = #sphere.sharding<@mesh, [{}, {polar}, {azimuth}]>
!field = tensor<64x360x720xf32>
!modes = tensor<64x360x2x360xf32>

// All stages are split alike, so no transpose lies between them.
// CHECK-LABEL: @with_many_they_share_out_the_fields
// CHECK: sphere.fft {{.*}}<@mesh, [{[[AXES:polar, azimuth|azimuth, polar]]}, {}, {}, {}]>
// CHECK-COUNT-2: sphere.wigner {{.*}}<@mesh, [{[[AXES]]}, {}, {}, {}]>
// CHECK: sphere.fft adjoint {{.*}}<@mesh, [{[[AXES]]}, {}, {}]>
func.func @with_many_they_share_out_the_fields(%x: !field {sphere.sharding = #tiles}) -> (!field {sphere.sharding = #tiles}) {
  %modes = sphere.fft %x : !field -> !modes
  %spectrum = sphere.wigner %modes on <legendre_gauss, 360 x 720> : !modes -> !modes
  %back = sphere.wigner adjoint %spectrum on <legendre_gauss, 360 x 720> : !modes -> !modes
  %y = sphere.fft adjoint %back : !modes -> !field
  return %y : !field
}
