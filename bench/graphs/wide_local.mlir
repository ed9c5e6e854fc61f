// FourCastNet 3's local block at its real 677 channels, on a coarse grid: x + scale * mlp(disco(x)).
#gauss = #sphere.grid<legendre_gauss, 90 x 180>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
!field = tensor<1x677x90x180xf32>
!hidden = tensor<1x1354x90x180xf32>
func.func @wide_local(
    %x: !field {sphere.name = "x", sphere.sharding = #field}, %w: tensor<677x677x9xf32>,
    %w1: tensor<1354x677xf32>, %b1: tensor<1354xf32>, %w2: tensor<677x1354xf32>, %b2: tensor<677xf32>,
    %scale: tensor<677xf32>) -> (!field {sphere.name = "y", sphere.sharding = #field}) {
  %mixed = sphere.disco_conv %x, %w from #gauss to #gauss basis <harmonic, 3 x 3> norm mean
      cutoff 0.1411951754422379 : !field, tensor<677x677x9xf32> -> !field
  %h = sphere.linear %mixed, %w1, %b1 axis 1 : !field, tensor<1354x677xf32>, tensor<1354xf32> -> !hidden
  %half = arith.constant dense<0.5> : !hidden
  %one = arith.constant dense<1.0> : !hidden
  %root_of_half = arith.constant dense<0.70710678> : !hidden
  %narrowed = arith.mulf %h, %root_of_half : !hidden
  %erf = math.erf %narrowed : !hidden
  %gate = arith.addf %erf, %one : !hidden
  %halved = arith.mulf %h, %half : !hidden
  %gelu = arith.mulf %halved, %gate : !hidden
  %z = sphere.linear %gelu, %w2, %b2 axis 1 : !hidden, tensor<677x1354xf32>, tensor<677xf32> -> !field
  %scaled = sphere.einsum "bc...,c->bc..." %z, %scale : !field, tensor<677xf32> -> !field
  %y = arith.addf %x, %scaled : !field
  return %y : !field
}
