// RUN: sphere-opt %s --sphere-choose-algorithms | FileCheck %s
#grid = #sphere.grid<legendre_gauss, 90 x 180>
!field = tensor<16x90x180xf32>

// CHECK-LABEL: @wide_filters_use_the_fft
// CHECK: algorithm fourier mix after {sphere.note = "disco_conv: algorithm fourier by cost, mix after by cost; relative costs: direct/after
func.func @wide_filters_use_the_fft(%x: !field, %w: tensor<16x16x9xf32>) -> !field {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 3> cutoff 0.2 : !field, tensor<16x16x9xf32> -> !field
  return %y : !field
}

// CHECK-LABEL: @a_narrow_filter_on_one_field_is_direct
// CHECK: algorithm direct
func.func @a_narrow_filter_on_one_field_is_direct(%x: tensor<1x90x180xf32>, %w: tensor<1x1x2xf32>) -> tensor<1x90x180xf32> {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <piecewise_linear, 3>
      : tensor<1x90x180xf32>, tensor<1x1x2xf32> -> tensor<1x90x180xf32>
  return %y : tensor<1x90x180xf32>
}

// CHECK-LABEL: @few_outputs_mix_first
// CHECK: mix before
func.func @few_outputs_mix_first(%x: !field, %w: tensor<2x16x9xf32>) -> tensor<2x90x180xf32> {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 3> cutoff 0.2 : !field, tensor<2x16x9xf32> -> tensor<2x90x180xf32>
  return %y : tensor<2x90x180xf32>
}

// CHECK-LABEL: @keeps_what_was_asked_for
// CHECK: algorithm direct mix after {sphere.note = "disco_conv: algorithm direct as asked, mix after by cost
func.func @keeps_what_was_asked_for(%x: !field, %w: tensor<16x16x9xf32>) -> !field {
  %y = sphere.disco_conv %x, %w from #grid to #grid basis <morlet, 3> cutoff 0.2 algorithm direct : !field, tensor<16x16x9xf32> -> !field
  return %y : !field
}
