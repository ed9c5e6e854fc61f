// RUN: sphere-opt %s --split-input-file --verify-diagnostics --sphere-insert-collectives

// expected-error @below {{expects a mesh of 1 to 8 axes}}
sphere.mesh @mesh <>

// -----

// expected-error @below {{two axes named "a"}}
sphere.mesh @mesh <a = 2, a = 3>

// -----

// expected-error @below {{expects a positive size for mesh axis "a", but got -1}}
sphere.mesh @mesh <a = -1>

// -----

// expected-error @below {{past the limit of 16384 ranks}}
sphere.mesh @mesh <a = 4294967296, b = 4294967296>

// -----

// expected-error @below {{'at' cannot name a mesh axis}}
sphere.mesh @mesh <at = 2>

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{to be a #sphere.sharding}}
func.func @not_a_sharding(%x: tensor<4x6xf32> {sphere.sharding = "a"}) {
  return
}

// -----

// expected-error @below {{names @mesh, but there is no such sphere.mesh}}
func.func @no_mesh(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{names @other, but the function uses the mesh @mesh}}
func.func @another_mesh(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@other, [{}, {}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{has 1 entries, but its tensor of shape [4, 6] has 2 axes}}
func.func @too_few_entries(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{a}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{names the axis "c", but the mesh is a=2, b=3}}
func.func @unknown_axis(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{c}, {}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{uses the mesh axis "a" twice}}
func.func @axis_twice(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{a}, {}], partial {a}>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{has 3 boundaries on axis 1, but its 6 shards on the mesh a=2, b=3 need 7}}
func.func @boundaries_for_another_size(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {a, b at [0, 3, 6]}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{needs boundaries on axis 1 that rise from 0 to 6}}
func.func @boundaries_that_fall(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {b at [0, 4, 3, 6]}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{rise from 0 to 4}}
func.func @boundaries_that_stop_short(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{a at [0, 1, 3]}, {}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{expected 'work'}}
func.func @by_something_else(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {a by size}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{expected a boundary}}
func.func @mixed_boundaries(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{a at [0, [1, 4]]}, {}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{internal to the compiler}}
func.func @overlapping_shards(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{a at [[0, 3], [1, 4]]}, {}]>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
// expected-error @below {{internal to the compiler}}
func.func @partial_maxima(%x: tensor<4x6xf32> {sphere.sharding = #sphere.sharding<@mesh, [{}, {}], partial max {a}>}) {
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @bad_reshard(%x: tensor<6xf32>) {
  // expected-error @below {{has 2 entries}}
  %y = sphere.reshard %x to <@mesh, [{a}, {}]> : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @sharding_on_a_model_op(%x: tensor<6xf32>) {
  // expected-error @below {{to shard its result, pass that to sphere.reshard}}
  %y = math.exp %x {sphere.sharding = #sphere.sharding<@mesh, [{a}]>} : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @route_for_another_shape(%x: tensor<6xf32>) {
  // expected-error @below {{has a route for another shape}}
  %y = sphere.collective %x <slice of [5] from <@mesh, [{}]> to <@mesh, [{a}]>> : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @misnamed_route(%x: tensor<6xf32>) {
  // expected-error @below {{has a route whose kind is slice}}
  %y = sphere.collective %x <halo of [6] from <@mesh, [{}]> to <@mesh, [{a}]>> : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @intervals_outside(%x: tensor<6xf32>) {
  // expected-error @below {{needs rising intervals within axis 0 for each of 2 shards}}
  %y = sphere.collective %x <slice of [6] from <@mesh, [{}]> to <@mesh, [{a at [[0, 7], []]}]>> : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @elements_that_nobody_holds(%x: tensor<6xf32>) {
  // expected-error @below {{no messages can follow}}
  %y = sphere.collective %x <halo of [6] from <@mesh, [{a at [[0, 1], []]}]> to <@mesh, [{a}]>> : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @start_without_routes(%x: tensor<6xf32>) {
  // expected-error @below {{expects one route for each operand}}
  %t = sphere.start %x [] : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @start_without_wait(%x: tensor<6xf32>) {
  // expected-error @below {{expects one wait}}
  %t = sphere.start %x [#sphere.route<all_gather of [6] from <@mesh, [{a}]> to <@mesh, [{}]>>] : tensor<6xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @wait_for_another_type(%x: tensor<6xf32>) {
  %t = sphere.start %x [#sphere.route<all_gather of [6] from <@mesh, [{a}]> to <@mesh, [{}]>>] : tensor<6xf32>
  // expected-error @below {{expects one result for each operand of a start}}
  %y = sphere.wait %t : tensor<6xf64>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @pieces_too_long(%x: tensor<6xf32>) {
  // expected-error @below {{do not make up its result}}
  %y = sphere.assemble %x, %x axis 0 : tensor<6xf32>, tensor<6xf32> -> tensor<7xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @a_cut_that_an_fft_cannot_have(%x: tensor<6xf32>) {
  // expected-error @below {{cannot be sharded as it says}}
  %y = sphere.fft %x {sphere.sharding = #sphere.sharding<@mesh, [{}, {a}]>} : tensor<6xf32> -> tensor<2x4xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @incomplete_runs(%x: tensor<6xf32>) {
  // expected-error @below {{a start, a step and a count for each run}}
  %y = sphere.gather %x at #sphere.runs<[0, 1]> axis 0 : tensor<6xf32> -> tensor<1xf32>
  return
}

// -----

sphere.mesh @mesh <a = 2, b = 3>
func.func @windows_outside(%x: tensor<6xf32>) {
  // expected-error @below {{windows that do not fit}}
  %y = sphere.unfold %x strides [2] dilations [1] : tensor<6xf32> -> tensor<3x3xf32>
  return
}

// -----

sphere.mesh @one <polar = 1>
func.func @sharded_pieces_on_one_rank(%x: tensor<6xf32>) {
  // expected-error @below {{needs a mesh of several ranks}}
  %y = sphere.assemble %x, %x axis 0 {sphere.sharding = #sphere.sharding<@one, [{polar}]>}
      : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
  return
}

// -----

// expected-error @below {{sphere.shard is internal to the compiler; write sphere.sharding}}
func.func @a_shard_by_hand(%x: tensor<6xf32> {sphere.shard = #sphere.shard<shape = [9], offset = [], term = 0, terms = 1, replica = 0>}) {
  return
}
