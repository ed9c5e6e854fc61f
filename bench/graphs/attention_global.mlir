// A layer of global attention.
#grid = #sphere.grid<equiangular, 48 x 96>
!field = tensor<1x64x48x96xf32>
!weight = tensor<64x64xf32>
!bias = tensor<64xf32>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @attention_global(
    %x: !field {sphere.name = "x", sphere.sharding = #field},
    %wq: !weight, %wk: !weight, %wv: !weight, %wo: !weight,
    %bq: !bias, %bk: !bias, %bv: !bias, %bo: !bias)
    -> (!field {sphere.name = "y", sphere.sharding = #field}) {
  %q = sphere.linear %x, %wq, %bq axis 1 : !field, !weight, !bias -> !field
  %k = sphere.linear %x, %wk, %bk axis 1 : !field, !weight, !bias -> !field
  %v = sphere.linear %x, %wv, %bv axis 1 : !field, !weight, !bias -> !field
  %o = sphere.attention %q, %k, %v from #grid to #grid heads 4
      : !field, !field, !field -> !field
  %y = sphere.linear %o, %wo, %bo axis 1 : !field, !weight, !bias -> !field
  return %y : !field
}
