// A layer of neighbourhood attention with one head, and nine neighbours at the equator.
#grid = #sphere.grid<equiangular, 180 x 360>
!field = tensor<1x64x180x360xf32>
!weight = tensor<64x64xf32>
!bias = tensor<64xf32>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @attention_narrow(
    %x: !field {sphere.name = "x", sphere.sharding = #field},
    %wq: !weight, %wk: !weight, %wv: !weight, %wo: !weight,
    %bq: !bias, %bk: !bias, %bv: !bias, %bo: !bias)
    -> (!field {sphere.name = "y", sphere.sharding = #field}) {
  %q = sphere.linear %x, %wq, %bq axis 1 : !field, !weight, !bias -> !field
  %k = sphere.linear %x, %wk, %bk axis 1 : !field, !weight, !bias -> !field
  %v = sphere.linear %x, %wv, %bv axis 1 : !field, !weight, !bias -> !field
  %o = sphere.neighbourhood_attention %q, %k, %v from #grid to #grid heads 1 cutoff 0.03
      : !field, !field, !field -> !field
  %y = sphere.linear %o, %wo, %bo axis 1 : !field, !weight, !bias -> !field
  return %y : !field
}
