// RUN: sphere-opt %s --split-input-file --sphere-schedule --verify-diagnostics

func.func @gpu_routine(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{needs a schedule of `loops` with a tile and lanes on the target cpu}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <map, lanes = 4>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @many_lanes(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{needs from 4 to 16 lanes}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [6, 200], lanes = 32>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @few_sizes(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{expects a tile size for each axis of 6x200}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [6], lanes = 8>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @large_tile(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{has the tile size 7 on axis 0, but needs 6 or a smaller multiple of 1}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [7, 200], lanes = 8>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @split_vectors(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{has the tile size 40 on axis 1, but needs 200 or a smaller multiple of 32}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [6, 40], lanes = 8>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @argument_in_strips(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{can have only the buffers [] in strips}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [6, 200], lanes = 8, strips = [0]>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @skips_results(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{has unread_orders that its users do read}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [6, 200], lanes = 8, unread_orders = [-2, 0]>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @empty_tile(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{expects positive tile sizes}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [0, 200], lanes = 8>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @odd_lanes(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{expects lanes and threads to be powers of two}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [6, 200], lanes = 6>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @one_number(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{expects unread_orders to hold the axis of degrees and the first order}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, unread_orders = [1]>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

func.func @overlapping_update(%x: tensor<6x200xf32>) -> (tensor<6x200xf32> {sphere.updates = 0}) {
  // expected-error @below {{needs a divisor of 6, since the kernel updates an operand}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <loops, tile = [4, 200], lanes = 8>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}

// -----

module attributes {sphere.target = #sphere.target<cuda>} {
func.func @other_template(%x: tensor<6x200xf32>) -> tensor<6x200xf32> {
  // expected-error @below {{it can have #sphere.schedule<map, lanes = 4, threads = 256>}}
  %y = sphere.kernel(%x) tiled [0, 1] schedule <product, tile = [64, 64]>
      : (tensor<6x200xf32>) -> tensor<6x200xf32> {
  ^bb0(%a: tensor<6x200xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6x200xf32> -> tensor<6x200xf32>
    sphere.yield %b : tensor<6x200xf32>
  }
  return %y : tensor<6x200xf32>
}
}

// -----

func.func @loops_for_a_call(%x: tensor<1x6xf32>) -> tensor<1x3x3xf32> {
  // expected-error @below {{can only have the schedule #sphere.schedule<library>}}
  %y = sphere.kernel(%x) tiled [0] schedule <loops> : (tensor<1x6xf32>) -> tensor<1x3x3xf32> {
  ^bb0(%a: tensor<1x6xf32>):
    %b = sphere.kfac_unpack %a : tensor<1x6xf32> -> tensor<1x3x3xf32>
    sphere.yield %b : tensor<1x3x3xf32>
  }
  return %y : tensor<1x3x3xf32>
}

// -----

func.func @returns_an_operand(%x: tensor<6xf32>) -> tensor<6xf32> {
  // expected-error @below {{expects result 0 to be a value of its own}}
  %y:2 = sphere.kernel(%x) tiled [0] : (tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  ^bb0(%a: tensor<6xf32>):
    %b = sphere.gather %a at #sphere.range<5 step -1> axis 0 : tensor<6xf32> -> tensor<6xf32>
    sphere.yield %a, %b : tensor<6xf32>, tensor<6xf32>
  }
  return %y#0 : tensor<6xf32>
}

// -----

// expected-error @below {{the target cpu needs vector_bytes of 16, 32 or 64}}
module attributes {sphere.target = #sphere.target<cpu>} {}

// -----

// expected-error @below {{the target cpu has no arch}}
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 16, vector_registers = 16, arch = 90>} {}

// -----

// expected-error @below {{the target cuda has only an arch such as 90}}
module attributes {sphere.target = #sphere.target<cuda, vector_bytes = 16>} {}

// -----

// expected-error @below {{expects the figures of a card to be from 1 to 1000000}}
module attributes {card = #sphere.card<arch = 90, multiprocessors = 0, megahertz = 1980, gigabytes_per_second = 3352>} {}

// -----

// expected-error @below {{a matrix_unit needs vector_bytes of 64 and 32 vector_registers}}
module attributes {sphere.target = #sphere.target<cpu, vector_bytes = 32, vector_registers = 16, matrix_unit = amx>} {}
