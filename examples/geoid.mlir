// Applies three filters to the EGM96 geoid, resamples them onto a Gauss grid, and finds its mean.
#quarter_degree = #sphere.grid<equiangular, 721 x 1440>
#gauss = #sphere.grid<legendre_gauss, 360 x 720>

// The mesh has one rank unless --mesh overrides it. Only the input needs to be given a sharding.
sphere.mesh @mesh <polar = 1, azimuth = 1>
#tiles = #sphere.sharding<@mesh, [{}, {polar}, {azimuth}]>

func.func @filter_geoid(%geoid: tensor<1x721x1440xf32> {sphere.sharding = #tiles})
    -> (tensor<3x360x720xf32>, tensor<1xf32>) {
  // Each filter is one basis function: the first smooths, the others give the slope east and south.
  %bank = arith.constant dense<[[[1.0, 0.0, 0.0, 0.0]],
                                [[0.0, 1.0, 0.0, 0.0]],
                                [[0.0, 0.0, 1.0, 0.0]]]> : tensor<3x1x4xf32>
  %fine = sphere.disco_conv %geoid, %bank from #quarter_degree to #quarter_degree
      basis <harmonic, 2 x 2> norm nodal cutoff 0.0175
      : tensor<1x721x1440xf32>, tensor<3x1x4xf32> -> tensor<3x721x1440xf32>
  %filtered = sphere.resample %fine from #quarter_degree to #gauss
      : tensor<3x721x1440xf32> -> tensor<3x360x720xf32>
  %area_weighted_mean = sphere.integrate %geoid on #quarter_degree mean
      : tensor<1x721x1440xf32> -> tensor<1xf32>
  return %filtered, %area_weighted_mean : tensor<3x360x720xf32>, tensor<1xf32>
}
