// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @two_numbers() {
  // expected-error @below {{expects one number as the size of this kind of grid}}
  %y = sphere.latitudes on <healpix, 2 x 3> : tensor<4xf32>
  return
}

// -----

func.func @nested_size() {
  // expected-error @below {{expects a power of two in the nested order, but got 3}}
  %y = sphere.latitudes on <healpix_nested, 3> : tensor<4xf32>
  return
}

// -----

func.func @healpix_size() {
  // expected-error @below {{as the nside of a HEALPix grid}}
  %y = sphere.latitudes on <healpix, 4097> : tensor<4xf32>
  return
}

// -----

func.func @octahedral_size() {
  // expected-error @below {{rings in a hemisphere}}
  %y = sphere.latitudes on <octahedral, 0> : tensor<4xf32>
  return
}

// -----

func.func @empty_ring() {
  // expected-error @below {{longitudes}}
  %y = sphere.latitudes on <reduced_gauss, [4, 0]> : tensor<4xf32>
  return
}

// -----

func.func @ring_longitude() {
  // expected-error @below {{expects no first longitude on a ring grid}}
  %y = sphere.latitudes on <healpix, 2, first_longitude 3> : tensor<4xf32>
  return
}

// -----

func.func @far_longitude() {
  // expected-error @below {{expects a first longitude from -360 to 360 degrees}}
  %y = sphere.latitudes on <equiangular, 4 x 8, first_longitude 361> : tensor<4xf32>
  return
}

// -----

func.func @no_longitude() {
  // expected-error @below {{expects a number of degrees}}
  %y = sphere.latitudes on <equiangular, 4 x 8, first_longitude "east"> : tensor<4xf32>
  return
}

// -----

func.func @points(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects the input shape to end in 12 to match}}
  %y = sphere.integrate %x on <healpix, 1> : tensor<1x48xf32> -> tensor<1xf32>
  return
}

// -----

func.func @components(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects an axis of 2 components before the last axis}}
  %y = sphere.sht %x on <healpix, 2> vector : tensor<1x48xf32> -> tensor<1x4x4xcomplex<f32>>
  return
}

// -----

func.func @iterations(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects 0 to 32 iterations, but got 33}}
  %y = sphere.sht %x on <healpix, 2> iterations 33 : tensor<1x48xf32> -> tensor<1x4x4xcomplex<f32>>
  return
}

// -----

func.func @mode(%x: tensor<1x48xf32>) {
  // expected-error @below {{takes only the mode bilinear on a ring grid}}
  %y = sphere.resample %x from <healpix, 2> to <healpix, 1> mode shortest_arc
      : tensor<1x48xf32> -> tensor<1x12xf32>
  return
}

// -----

func.func @pairs(%x: tensor<1x48xf32>) {
  // expected-error @below {{the limit on a ring grid is 2^31}}
  %y = sphere.resample %x from <healpix, 2> to <equiangular, 16384 x 65536>
      : tensor<1x48xf32> -> tensor<1x16384x65536xf32>
  return
}

// -----

func.func @disco(%x: tensor<1x48xf32>, %w: tensor<1x1x4xf32>) {
  // expected-error @below {{use sphere.resample to go onto a rectangular grid first}}
  %y = sphere.disco_conv %x, %w from <healpix, 2> to <healpix, 2> basis <morlet, 2 x 2>
      : tensor<1x48xf32>, tensor<1x1x4xf32> -> tensor<1x48xf32>
  return
}

// -----

func.func @shifted(%x: tensor<1x4x8xf32>, %w: tensor<1x1x4xf32>) {
  // expected-error @below {{needs two grids with the same first longitude}}
  %y = sphere.disco_conv %x, %w from <equiangular, 4 x 8, first_longitude 1>
      to <equiangular, 4 x 8> basis <morlet, 2 x 2>
      : tensor<1x4x8xf32>, tensor<1x1x4xf32> -> tensor<1x4x8xf32>
  return
}

// -----

func.func @fft_order(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects a ring grid whose points go ring by ring}}
  %y = sphere.ring_fft %x on <healpix_nested, 2> : tensor<1x48xf32> -> tensor<1x7x2x4xf32>
  return
}

// -----

func.func @fft_part(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects the begin and the end of some rings, and of their points}}
  %y = sphere.ring_fft %x on <healpix, 2> part [0, 1] : tensor<1x48xf32> -> tensor<1x7x2x4xf32>
  return
}

// -----

func.func @fft_shape(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects shapes [..., 48] and [..., 7, 2, orders]}}
  %y = sphere.ring_fft %x on <healpix, 2> : tensor<1x48xf32> -> tensor<1x6x2x4xf32>
  return
}

// -----

func.func @interpolation_part(%x: tensor<1x48xf32>) {
  // expected-error @below {{expects the begin and the end of its operand's and its result's points}}
  %y = sphere.interpolate %x from <healpix, 2> to <healpix, 1> part [0, 1]
      : tensor<1x48xf32> -> tensor<1x12xf32>
  return
}

// -----

func.func @interpolation_shape(%x: tensor<1x48xf32>) {
  // expected-error @below {{has shapes or a part that do not fit its grids}}
  %y = sphere.interpolate %x from <healpix, 2> to <healpix, 1> : tensor<1x48xf32> -> tensor<1x13xf32>
  return
}
