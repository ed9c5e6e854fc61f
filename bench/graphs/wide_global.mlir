// A global block at SFNO's real 384 channels: x + scale * mlp(spectral_conv(x)).
#gauss = #sphere.grid<legendre_gauss, 240 x 480>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
!field = tensor<1x384x240x480xf32>
!hidden = tensor<1x768x240x480xf32>
func.func @wide_global(
    %x: !field {sphere.name = "x", sphere.sharding = #field}, %w: tensor<1x384x384x240xcomplex<f32>>,
    %w1: tensor<768x384xf32>, %b1: tensor<768xf32>, %w2: tensor<384x768xf32>, %b2: tensor<384xf32>,
    %scale: tensor<384xf32>) -> (!field {sphere.name = "y", sphere.sharding = #field}) {
  %mixed = sphere.spectral_conv %x, %w from #gauss to #gauss
      : !field, tensor<1x384x384x240xcomplex<f32>> -> !field
  %h = sphere.linear %mixed, %w1, %b1 axis 1 : !field, tensor<768x384xf32>, tensor<768xf32> -> !hidden
  %half = arith.constant dense<0.5> : !hidden
  %one = arith.constant dense<1.0> : !hidden
  %root_of_half = arith.constant dense<0.70710678> : !hidden
  %narrowed = arith.mulf %h, %root_of_half : !hidden
  %erf = math.erf %narrowed : !hidden
  %gate = arith.addf %erf, %one : !hidden
  %halved = arith.mulf %h, %half : !hidden
  %gelu = arith.mulf %halved, %gate : !hidden
  %z = sphere.linear %gelu, %w2, %b2 axis 1 : !hidden, tensor<384x768xf32>, tensor<384xf32> -> !field
  %scaled = sphere.einsum "bc...,c->bc..." %z, %scale : !field, tensor<384xf32> -> !field
  %y = arith.addf %x, %scaled : !field
  return %y : !field
}
