// A layer of neighbourhood attention with eight heads. The cutoff is 4 pi / 179.
#grid = #sphere.grid<legendre_gauss, 180 x 360>
!field = tensor<1x128x180x360xf32>
!weight = tensor<128x128xf32>
!bias = tensor<128xf32>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @attention_heads(
    %x: !field {sphere.name = "x", sphere.sharding = #field},
    %wq: !weight, %wk: !weight, %wv: !weight, %wo: !weight,
    %bq: !bias, %bk: !bias, %bv: !bias, %bo: !bias)
    -> (!field {sphere.name = "y", sphere.sharding = #field}) {
  %q = sphere.linear %x, %wq, %bq axis 1 : !field, !weight, !bias -> !field
  %k = sphere.linear %x, %wk, %bk axis 1 : !field, !weight, !bias -> !field
  %v = sphere.linear %x, %wv, %bv axis 1 : !field, !weight, !bias -> !field
  %o = sphere.neighbourhood_attention %q, %k, %v from #grid to #grid heads 8 cutoff 0.07020318778971604
      : !field, !field, !field -> !field
  %y = sphere.linear %o, %wo, %bo axis 1 : !field, !weight, !bias -> !field
  return %y : !field
}
