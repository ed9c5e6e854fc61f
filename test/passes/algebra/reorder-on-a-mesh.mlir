// RUN: sphere-opt %s --sphere-reorder | FileCheck %s

sphere.mesh @mesh <polar = 4>
#rings = #sphere.sharding<@mesh, [{}, {polar}, {}, {}]>
#bands = #sphere.sharding<@mesh, [{}, {}, {polar}, {}]>
#batch = #sphere.sharding<@mesh, [{polar}, {}, {}, {}]>
#samples = #sphere.sharding<@mesh, [{polar}, {}, {}, {}, {}]>
!signals = tensor<4x64x32x64xf32>
!modes = tensor<4x64x32x2x32xf32>
!fewer = tensor<4x42x32x2x32xf32>

// A third fewer channels save too little work, but they also make the transpose smaller.
// CHECK-LABEL: @messages_make_a_move_pay
// CHECK-NEXT: sphere.contract
func.func @messages_make_a_move_pay(%x: !signals {sphere.sharding = #bands}, %w: tensor<42x64xf32>)
    -> (!fewer {sphere.sharding = #samples}) {
  %modes = sphere.fft %x : !signals -> !modes
  %c = sphere.wigner %modes on <legendre_gauss, 32 x 64> : !modes -> !modes
  %y = sphere.contract %w[1, 5], %c[0, 5, 2, 3, 4] : tensor<42x64xf32>, !modes -> !fewer
  return %y : !fewer
}

// CHECK-LABEL: @without_them_it_does_not
// CHECK-NEXT: sphere.fft
func.func @without_them_it_does_not(%x: !signals {sphere.sharding = #batch}, %w: tensor<42x64xf32>)
    -> (!fewer {sphere.sharding = #samples}) {
  %modes = sphere.fft %x : !signals -> !modes
  %c = sphere.wigner %modes on <legendre_gauss, 32 x 64> : !modes -> !modes
  %y = sphere.contract %w[1, 5], %c[0, 5, 2, 3, 4] : tensor<42x64xf32>, !modes -> !fewer
  return %y : !fewer
}

!field = tensor<16x32x256xf32>
!low = tensor<16x32x2x4xf32>
#by_channels = #sphere.sharding<@mesh, [{polar}, {}, {}]>
#by_rings = #sphere.sharding<@mesh, [{}, {polar}, {}]>

// Adding first would send a whole field, and not only its first four orders.
// CHECK-LABEL: @messages_forbid_a_move
// CHECK-COUNT-2: sphere.fft
func.func @messages_forbid_a_move(%x: !field {sphere.sharding = #by_channels}, %z: !field {sphere.sharding = #by_rings}) -> !low {
  %0 = sphere.fft %x : !field -> !low
  %1 = sphere.fft %z : !field -> !low
  %y = sphere.map(%0[0, 1, 2, 3] : !low, %1[0, 1, 2, 3] : !low) -> !low {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !low
}

// CHECK-LABEL: @terms_that_lie_alike_move
// CHECK: sphere.fft
// CHECK-NEXT: return
func.func @terms_that_lie_alike_move(%x: !field {sphere.sharding = #by_rings}, %z: !field {sphere.sharding = #by_rings}) -> !low {
  %0 = sphere.fft %x : !field -> !low
  %1 = sphere.fft %z : !field -> !low
  %y = sphere.map(%0[0, 1, 2, 3] : !low, %1[0, 1, 2, 3] : !low) -> !low {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    sphere.yield %r : f32
  }
  return %y : !low
}

// CHECK-LABEL: @nothing_passes_a_pin
// CHECK-NEXT: sphere.fft
// CHECK-NEXT: sphere.reshard
// CHECK-NEXT: sphere.gather
func.func @nothing_passes_a_pin(%x: !field {sphere.sharding = #by_rings}) -> tensor<1x32x2x4xf32> {
  %modes = sphere.fft %x : !field -> !low
  %pinned = sphere.reshard %modes to #rings : !low
  %y = sphere.gather %pinned at #sphere.range<3 step 1> axis 0 : !low -> tensor<1x32x2x4xf32>
  return %y : tensor<1x32x2x4xf32>
}
