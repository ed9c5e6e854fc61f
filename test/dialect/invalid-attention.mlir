// RUN: sphere-opt %s --sphere-choose-algorithms --sphere-decompose --split-input-file --verify-diagnostics

func.func @query_off_its_grid(%q: tensor<4x5x8xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{expects a query of shape [..., channels, 3, 4] to match #sphere.grid<lobatto, 3 x 4>}}
  %y = sphere.attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> : tensor<4x5x8xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @value_without_channels(%q: tensor<4x3x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<5x8xf32>) {
  // expected-error @below {{expects a value of shape [..., channels, 5, 8]}}
  %y = sphere.neighbourhood_attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> : tensor<4x3x4xf32>, tensor<4x5x8xf32>, tensor<5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @batches_differ(%q: tensor<2x4x3x4xf32>, %k: tensor<1x4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{expects the key to have the query's leading axes [2], but got 'tensor<1x4x5x8xf32>'}}
  %y = sphere.neighbourhood_attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> : tensor<2x4x3x4xf32>, tensor<1x4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @channels_differ(%q: tensor<4x3x4xf32>, %k: tensor<2x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{the same positive number of channels, but got 4 and 2}}
  %y = sphere.attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> : tensor<4x3x4xf32>, tensor<2x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @heads_do_not_divide(%q: tensor<4x3x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{expects the number of heads to divide the 4 channels of the key and the 6 of the value, but got 4}}
  %y = sphere.attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> heads 4 : tensor<4x3x4xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @infinite_scale(%q: tensor<4x3x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{expects a finite scale}}
  %y = sphere.attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> scale 0x7FF0000000000000 : tensor<4x3x4xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @mask_without_heads(%q: tensor<4x3x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>, %m: tensor<3x4x5x8xf32>) {
  // expected-error @below {{expects a mask of shape 1x3x4x5x8}}
  %y = sphere.attention %q, %k, %v, %m from <equiangular, 5 x 8> to <lobatto, 3 x 4> : tensor<4x3x4xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32>, tensor<3x4x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @global_with_a_cutoff(%q: tensor<4x3x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{has no clause 'cutoff'; expected heads or scale}}
  %y = sphere.attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> cutoff 0.5 : tensor<4x3x4xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @negative_cutoff(%q: tensor<4x3x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{expects a positive, finite cutoff}}
  %y = sphere.neighbourhood_attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 4> cutoff -0.5 : tensor<4x3x4xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @longitudes_do_not_divide(%q: tensor<4x3x3xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{but the keys have 8 and the queries 3}}
  %y = sphere.neighbourhood_attention %q, %k, %v from <equiangular, 5 x 8> to <lobatto, 3 x 3> : tensor<4x3x3xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @one_ring(%q: tensor<4x1x4xf32>, %k: tensor<4x5x8xf32>, %v: tensor<6x5x8xf32>) {
  // expected-error @below {{needs a cutoff, since a grid of one ring has no default}}
  %y = sphere.neighbourhood_attention %q, %k, %v from <equiangular, 5 x 8> to <legendre_gauss, 1 x 4> : tensor<4x1x4xf32>, tensor<4x5x8xf32>, tensor<6x5x8xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @too_many_ring_pairs(%q: tensor<1x4000x1xf32>, %k: tensor<1x4000x1xf32>, %v: tensor<1x4000x1xf32>) {
  // expected-error @below {{pairs of rings, but the limit is 4194304}}
  %y = sphere.neighbourhood_attention %q, %k, %v from <equiangular, 4000 x 1> to <equiangular, 4000 x 1> cutoff 1.0 : tensor<1x4000x1xf32>, tensor<1x4000x1xf32>, tensor<1x4000x1xf32> -> tensor<6x3x4xf32>
  return
}

// -----

func.func @partners_off_their_grid(%x: tensor<2x3x4xf32>) {
  // expected-error @below {{has operands or a result that do not fit its pairs}}
  %y = sphere.attend normalises (%x) to (%x) over <queries = <lobatto, 3 x 4>, keys = <lobatto, 4 x 4>> scale 1.0 dots [0, 0] sums [0] terms [] factors [] : (tensor<2x3x4xf32>, tensor<2x3x4xf32>) -> tensor<3x3x4xf32>
  return
}

// -----

func.func @dot_of_a_missing_operand(%x: tensor<2x3x4xf32>) {
  // expected-error @below {{has dots, sums or terms that do not fit its operands or its result}}
  %y = sphere.attend normalises (%x) to (%x) over <queries = <lobatto, 3 x 4>, keys = <lobatto, 3 x 4>> scale 1.0 dots [0, 1] sums [0] terms [] factors [] : (tensor<2x3x4xf32>, tensor<2x3x4xf32>) -> tensor<3x3x4xf32>
  return
}

// -----

func.func @known_as_another_shape(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{expects two operands of one type}}
  %z = sphere.known %x as %y : tensor<2xf32>, tensor<3xf32> -> tensor<2xf32>
  return
}

// -----

sphere.mesh @mesh <polar = 2>
func.func @patches_for_one_of_two_shards(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @below {{needs patches of four numbers for each shard of its last two axes}}
  %y = sphere.collective %x <slice of [4, 4] from <@mesh, [{}, {}]> to <@mesh, [{polar}, {}] patches [[0, 1, 0, 2]]>> : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
