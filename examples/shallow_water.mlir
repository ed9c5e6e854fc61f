// The shallow-water equations on the rotating Earth, at the truncation T85. To draw the jet, run:
//   sphere-run examples/shallow_water.mlir --function galewsky --plot jet.png
#gauss = #sphere.grid<legendre_gauss, 128 x 256>
#earth = 6.37122e6
!rings = tensor<128xf64>
!field = tensor<1x128x256xf64>
!pair = tensor<2x128x256xf64>
!degrees = tensor<86xf64>
!one = tensor<1x86x86xcomplex<f64>>
!two = tensor<2x86x86xcomplex<f64>>
// The coefficients of the vorticity, the divergence and the geopotential, in SI units.
!state = tensor<3x86x86xcomplex<f64>>

func.func private @tendency(%state: !state) -> !state {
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

// Advances by 12 hours, in 100 steps of RK4. After each, the factor exp(-(l / 86)^16) damps the finest waves.
func.func @forecast(%state: !state) -> !state {
  %l = sphere.degrees on #gauss lmax 86 : !degrees
  %fineness = sphere.div %l, 86.0 : !degrees
  %sixteen = arith.constant dense<16.0> : !degrees
  %power = math.powf %fineness, %sixteen : !degrees
  %exponent = arith.negf %power : !degrees
  %filter = math.exp %exponent : !degrees

  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 100 : index
  %later = scf.for %i = %c0 to %steps step %c1 iter_args(%x = %state) -> !state {
    %k1 = func.call @tendency(%x) : (!state) -> !state
    %x1 = sphere.fma 216.0, %k1, %x : !state, !state
    %k2 = func.call @tendency(%x1) : (!state) -> !state
    %x2 = sphere.fma 216.0, %k2, %x : !state, !state
    %k3 = func.call @tendency(%x2) : (!state) -> !state
    %x3 = sphere.fma 432.0, %k3, %x : !state, !state
    %k4 = func.call @tendency(%x3) : (!state) -> !state
    %s1 = sphere.fma 72.0, %k1, %x : !state, !state
    %s2 = sphere.fma 144.0, %k2, %s1 : !state, !state
    %s3 = sphere.fma 144.0, %k3, %s2 : !state, !state
    %s4 = sphere.fma 72.0, %k4, %s3 : !state, !state
    %next = sphere.einsum "qlm,l->qlm" %s4, %filter : !state, !degrees -> !state
    scf.yield %next : !state
  }
  return %later : !state
}

// The unstable jet of Galewsky, Scott and Polvani (Tellus A, 2004).
func.func @jet() -> !state {
  // Between the latitudes π/7 and π/2 - π/7, the wind peaks at 80 m/s. Elsewhere the exponential is 0.
  %phi = sphere.latitudes on #gauss : !rings
  %off_axis = sphere.sub %phi, 0.78539816339744831 : !rings
  %square = arith.mulf %off_axis, %off_axis : !rings
  %room = sphere.sub 0.11329903011454620, %square : !rings
  %tiny = arith.constant dense<1.0e-9> : !rings
  %inside = arith.maximumf %room, %tiny : !rings
  %steepness = sphere.div -1.0, %inside : !rings
  %exponent = sphere.add %steepness, 8.8262008861769805 : !rings
  %profile = math.exp %exponent : !rings
  %peak = arith.constant dense<[80.0, 0.0]> : tensor<2xf64>
  %by_ring = sphere.einsum "c,j->cj" %peak, %profile : tensor<2xf64>, !rings -> tensor<2x128xf64>
  %wind = sphere.broadcast %by_ring axes [0, 1] : tensor<2x128xf64> -> !pair
  %flow = sphere.vorticity_divergence %wind on #gauss radius #earth lmax 86 : !pair -> !two

  // The geopotential that balances the jet is the one that keeps its divergence at 0.
  %flat = sphere.take %flow axis 0 at [0, 1, -1] fill 0.0 : !two -> !state
  %drift = func.call @tendency(%flat) : (!state) -> !state
  %imbalance = sphere.slice %drift axis 0 from 1 to 2 : !state -> !one
  %balanced = sphere.laplacian %imbalance inverse radius #earth : !one -> !one

  // The fluid is 10 km deep on average, and a bump of 120 cos φ metres at 180° E disturbs the jet.
  %lambda = sphere.longitudes on #gauss : tensor<256xf64>
  %east = sphere.fma 3.0, %lambda, -9.4247779607693797 : tensor<256xf64>
  %west = arith.negf %east : tensor<256xf64>
  %zonal = arith.mulf %east, %west : tensor<256xf64>
  %along = math.exp %zonal : tensor<256xf64>
  %meridional = sphere.mul -225.0, %square : !rings
  %across = math.exp %meridional : !rings
  %cosines = math.cos %phi : !rings
  %height = arith.constant dense<120.0> : tensor<1xf64>
  %bump = sphere.einsum "q,j,j,p->qjp" %height, %cosines, %across, %along
      : tensor<1xf64>, !rings, !rings, tensor<256xf64> -> !field
  %depth = sphere.add %bump, 1.0e4 : !field
  %d = sphere.sht %depth on #gauss lmax 86 : !field -> !one
  %geopotential = sphere.fma 9.80616, %d, %balanced : !one, !one
  %start = sphere.concat %flow, %geopotential axis 0 : !two, !one -> !state
  return %start : !state
}

// The vorticity of that jet after six days.
func.func @galewsky() -> !field {
  %start = func.call @jet() : () -> !state
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half_days = arith.constant 12 : index
  %end = scf.for %i = %c0 to %half_days step %c1 iter_args(%x = %start) -> !state {
    %next = func.call @forecast(%x) : (!state) -> !state
    scf.yield %next : !state
  }
  %zeta = sphere.slice %end axis 0 from 0 to 1 : !state -> !one
  %vorticity = sphere.isht %zeta on #gauss : !one -> !field
  return %vorticity : !field
}

// Improves a guess of the state whose forecast was observed, by one step down the gradient of the misfit.
func.func @recover(%guess: !state, %observed: !state) -> (!state, tensor<f64>) {
  // Divided by these scales, each coefficient of the error is the root of its energy, for waves of 300 m/s.
  %l = sphere.degrees on #gauss lmax 86 : !degrees
  %wavenumbers = sphere.add %l, 0.5 : !degrees
  %by_flow = arith.constant dense<[5.0e-10, 5.0e-10, 0.0]> : tensor<3xf64>
  %by_depth = arith.constant dense<[0.0, 0.0, 1.0]> : tensor<3xf64>
  %of_flow = sphere.einsum "q,l->ql" %by_flow, %wavenumbers : tensor<3xf64>, !degrees -> tensor<3x86xf64>
  %of_depth = sphere.broadcast %by_depth axes [0] : tensor<3xf64> -> tensor<3x86xf64>
  %by_degree = arith.addf %of_flow, %of_depth : tensor<3x86xf64>
  %squares = arith.mulf %by_degree, %by_degree : tensor<3x86xf64>
  %weights = sphere.div 1.0, %squares : tensor<3x86xf64>

  %predicted = func.call @forecast(%guess) : (!state) -> !state
  %error = sphere.sub %predicted, %observed : !state, !state
  %parts = sphere.as_real %error : !state -> tensor<3x86x86x2xf64>
  %misfit = sphere.einsum "qlmp,qlmp,ql->" %parts, %parts, %weights
      : tensor<3x86x86x2xf64>, tensor<3x86x86x2xf64>, tensor<3x86xf64> -> tensor<f64>

  // The least misfit is 0. If it were quadratic, a step of this length would come closest to the truth.
  %slope = sphere.gradient %misfit by %guess : tensor<f64>, !state -> !state
  %direction = sphere.einsum "qlm,ql->qlm" %slope, %squares : !state, tensor<3x86xf64> -> !state
  %rises = sphere.as_real %slope : !state -> tensor<3x86x86x2xf64>
  %steepness = sphere.einsum "qlmp,qlmp,ql->" %rises, %rises, %squares
      : tensor<3x86x86x2xf64>, tensor<3x86x86x2xf64>, tensor<3x86xf64> -> tensor<f64>
  %never_flat = sphere.add %steepness, 1.0e-300 : tensor<f64>
  %ratio = arith.divf %misfit, %never_flat : tensor<f64>
  %length = sphere.mul -2.0, %ratio : tensor<f64>
  %better = sphere.fma %length, %direction, %guess : tensor<f64>, !state, !state
  return %better, %misfit : !state, tensor<f64>
}
