// One evaluation of the tendencies of examples/shallow_water.mlir, at T85 in f64.
#gauss = #sphere.grid<legendre_gauss, 128 x 256>
#earth = 6.37122e6
!rings = tensor<128xf64>
!field = tensor<1x128x256xf64>
!pair = tensor<2x128x256xf64>
!one = tensor<1x86x86xcomplex<f64>>
!two = tensor<2x86x86xcomplex<f64>>
// The coefficients of the vorticity, the divergence and the geopotential, in SI units.
!state = tensor<3x86x86xcomplex<f64>>

func.func @shallow_water(%state: !state {sphere.name = "x"}) -> (!state {sphere.name = "y"}) {
  %flow = sphere.slice %state axis 0 from 0 to 2 : !state -> !two
  %wind = sphere.winds %flow on #gauss radius #earth : !two -> !pair
  %scalars = sphere.slice %state axis 0 from 0 to 3 step 2 : !state -> !two
  %relative = sphere.isht %scalars on #gauss : !two -> !pair

  // The wind carries the absolute vorticity and the geopotential.
  %latitudes = sphere.latitudes on #gauss : !rings
  %sines = math.sin %latitudes : !rings
  %rotation = arith.constant dense<[1.4584e-4, 0.0]> : tensor<2xf64>
  %by_ring = sphere.einsum "q,j->qj" %rotation, %sines : tensor<2xf64>, !rings -> tensor<2x128xf64>
  %coriolis = sphere.broadcast %by_ring axes [0, 1] : tensor<2x128xf64> -> !pair
  %carried = arith.addf %relative, %coriolis : !pair
  %fluxes = sphere.einsum "qjp,cjp->qcjp" %carried, %wind : !pair, !pair -> tensor<2x2x128x256xf64>
  %c = sphere.vorticity_divergence %fluxes on #gauss radius #earth lmax 86
      : tensor<2x2x128x256xf64> -> tensor<2x2x86x86xcomplex<f64>>
  %four = sphere.reshape %c : tensor<2x2x86x86xcomplex<f64>> -> tensor<4x86x86xcomplex<f64>>
  %curl = sphere.slice %four axis 0 from 0 to 1 : tensor<4x86x86xcomplex<f64>> -> !one
  %vorticity_loss = sphere.slice %four axis 0 from 1 to 2 : tensor<4x86x86xcomplex<f64>> -> !one
  %mass_loss = sphere.slice %four axis 0 from 3 to 4 : tensor<4x86x86xcomplex<f64>> -> !one

  // The fluid spreads out from where its kinetic energy and its geopotential are high.
  %half = arith.constant dense<0.5> : tensor<1xf64>
  %kinetic = sphere.einsum "q,cjp,cjp->qjp" %half, %wind, %wind : tensor<1xf64>, !pair, !pair -> !field
  %k = sphere.sht %kinetic on #gauss lmax 86 : !field -> !one
  %geopotential = sphere.slice %state axis 0 from 2 to 3 : !state -> !one
  %energy = sphere.add %k, %geopotential : !one, !one
  %curvature = sphere.laplacian %energy radius #earth : !one -> !one
  %divergence_loss = sphere.sub %curvature, %curl : !one, !one

  %losses = sphere.concat %vorticity_loss, %divergence_loss, %mass_loss axis 0 : !one, !one, !one -> !state
  %tendency = sphere.neg %losses : !state
  return %tendency : !state
}
