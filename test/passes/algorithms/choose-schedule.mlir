// RUN: sphere-opt %s --sphere-choose-algorithms | FileCheck %s

sphere.mesh @mesh <polar = 4>
#bands = #sphere.sharding<@mesh, [{}, {polar}, {}]>
#grid = #sphere.grid<legendre_gauss, 64 x 128>
!x = tensor<32x64x128xf32>

// CHECK-LABEL: @a_narrow_filter_takes_a_halo
// CHECK: schedule halo {{.*}}schedule halo by cost; relative costs: direct/after/halo {{.*}} fourier/before/reduce_scatter
func.func @a_narrow_filter_takes_a_halo(%x: !x {sphere.sharding = #bands}, %w: tensor<32x32x4xf32>) -> !x {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 2> cutoff 0.1 : !x, tensor<32x32x4xf32> -> !x
  return %y : !x
}

// CHECK-LABEL: @a_wide_filter_with_one_output_sends_its_result
// CHECK: mix before schedule reduce_scatter
func.func @a_wide_filter_with_one_output_sends_its_result(%x: !x {sphere.sharding = #bands}, %w: tensor<1x32x9xf32>) -> tensor<1x64x128xf32> {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 3> cutoff 1.5 : !x, tensor<1x32x9xf32> -> tensor<1x64x128xf32>
  return %y : tensor<1x64x128xf32>
}

// CHECK-LABEL: @the_schedule_can_be_asked_for
// CHECK: schedule reduce_scatter as asked
func.func @the_schedule_can_be_asked_for(%x: !x {sphere.sharding = #bands}, %w: tensor<32x32x4xf32>) -> !x {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 2> cutoff 0.1 schedule reduce_scatter : !x, tensor<32x32x4xf32> -> !x
  return %y : !x
}
