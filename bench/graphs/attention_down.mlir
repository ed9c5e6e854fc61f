// A layer of neighbourhood attention onto a grid of half the resolution.
#fine = #sphere.grid<equiangular, 360 x 720>
#coarse = #sphere.grid<equiangular, 180 x 360>
!fine = tensor<1x64x360x720xf32>
!coarse = tensor<1x64x180x360xf32>
!weight = tensor<64x64xf32>
!bias = tensor<64xf32>
sphere.mesh @mesh <polar = 1, azimuth = 1>
#field = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
func.func @attention_down(
    %query: !coarse {sphere.name = "query", sphere.sharding = #field},
    %x: !fine {sphere.name = "x", sphere.sharding = #field},
    %wq: !weight, %wk: !weight, %wv: !weight, %wo: !weight,
    %bq: !bias, %bk: !bias, %bv: !bias, %bo: !bias)
    -> (!coarse {sphere.name = "y", sphere.sharding = #field}) {
  %q = sphere.linear %query, %wq, %bq axis 1 : !coarse, !weight, !bias -> !coarse
  %k = sphere.linear %x, %wk, %bk axis 1 : !fine, !weight, !bias -> !fine
  %v = sphere.linear %x, %wv, %bv axis 1 : !fine, !weight, !bias -> !fine
  %o = sphere.neighbourhood_attention %q, %k, %v from #fine to #coarse heads 4 cutoff 0.03
      : !coarse, !fine, !fine -> !coarse
  %y = sphere.linear %o, %wo, %bo axis 1 : !coarse, !weight, !bias -> !coarse
  return %y : !coarse
}
