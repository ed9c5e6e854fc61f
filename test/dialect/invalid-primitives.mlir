// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @fft_rank(%x: tensor<8xf32>) {
  // expected-error @below {{expects shapes [..., points] and [..., planes, orders]}}
  %y = sphere.fft %x : tensor<8xf32> -> tensor<5xf32>
  return
}

// -----

func.func @fft_orders(%x: tensor<8xf32>) {
  // expected-error @below {{cannot hold the spectrum of 8 points in 2 planes of 6 orders}}
  %y = sphere.fft %x : tensor<8xf32> -> tensor<2x6xf32>
  return
}

// -----

func.func @banded_shape(%x: tensor<3x4xf32>) {
  // expected-error @below {{expects to map 3x4 to 4x3x4}}
  %y = sphere.banded %x by #sphere.filter<centres = <lobatto, 3 x 4>, samples = <lobatto, 3 x 4>, basis = <morlet, 2>, norm = mean, cutoff = 0.5, rules = v09, transposed = false> {} : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @contract_result(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @below {{has no operand with the label 0}}
  %y = sphere.contract %x[1], %w[1] : tensor<2xf32>, tensor<2xf32> -> tensor<3xf32>
  return
}

// -----

func.func @contract_extents(%x: tensor<2xf32>, %w: tensor<3xf32>) {
  // expected-error @below {{has labels that do not fit its operands}}
  %y = sphere.contract %x[0], %w[0] : tensor<2xf32>, tensor<3xf32> -> tensor<f32>
  return
}

// -----

func.func @gather_range(%x: tensor<4xf32>) {
  // expected-error @below {{has indices that do not fit its operand or result}}
  %y = sphere.gather %x at #sphere.range<2 step 2> axis 0 : tensor<4xf32> -> tensor<2xf32>
  return
}

// -----

func.func @gather_axis(%x: tensor<4xf32>) {
  // expected-error @below {{expects an axis of its operand and result}}
  %y = sphere.gather %x at #sphere.range<0 step 1> axis 1 : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @table_length() {
  // expected-error @below {{has a recipe of 3 values}}
  %y = "sphere.table"() {recipe = #sphere.profile<ring_weight, <lobatto, 3 x 4> to <lobatto, 3 x 4>>} : () -> tensor<4xf32>
  return
}

// -----

func.func @map_axes(%x: tensor<4xf32>) {
  // expected-error @below {{operand 0 does not fit its axes or its argument}}
  %y = sphere.map(%x[0] : tensor<4xf32>) -> tensor<5xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return
}

// -----

func.func @map_arguments() {
  // expected-error @below {{expects a list of axes and a block argument for each operand}}
  %y = sphere.map() -> tensor<5xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return
}

// -----

func.func @map_yield(%x: tensor<4xf32>) {
  // expected-error @below {{expects its region to yield 'f64'}}
  %y = sphere.map(%x[0] : tensor<4xf32>) -> tensor<4xf64> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return
}

// -----

func.func @map_reduce_result(%x: tensor<4xf32>) {
  // expected-error @below {{expects its result to be its domain without the reduced axes}}
  %y = sphere.map_reduce sum axes [0] of [4] (%x[0] : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%a: f32):
    sphere.yield %a : f32
  }
  return
}

// -----

func.func @map_scalar_op(%x: tensor<f32>) {
  %y = sphere.map(%x[] : tensor<f32>) -> tensor<f32> {
  ^bb0(%a: f32):
    // expected-error @below {{is not a supported scalar operation}}
    %b = math.isnormal %a : f32
    sphere.yield %a : f32
  }
  return
}

// -----

func.func @empty_kernel(%x: tensor<8xf32>) {
  // expected-error @below {{expects primitives that lead from its operands to its result}}
  %y = sphere.kernel(%x) tiled [] : (tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: tensor<8xf32>):
    sphere.yield %a : tensor<8xf32>
  }
  return
}

// -----

func.func @tiled_through_an_fft(%x: tensor<8xf32>) {
  // expected-error @below {{cannot be tiled and streamed as it says}}
  %y = sphere.kernel(%x) tiled [1] : (tensor<8xf32>) -> tensor<2x5xf32> {
  ^bb0(%a: tensor<8xf32>):
    %b = sphere.fft %a : tensor<8xf32> -> tensor<2x5xf32>
    sphere.yield %b : tensor<2x5xf32>
  }
  return
}

// -----

func.func @column_fft_planes(%x: tensor<8x3x4xf32>) {
  // expected-error @below {{differ only on the axis it transforms, with 2 planes}}
  %0 = sphere.column_fft %x : tensor<8x3x4xf32> -> tensor<7x3x4xf32>
  return
}

// -----

func.func @column_fft_orders(%x: tensor<8x2x4xf32>) {
  // expected-error @below {{expects an odd number of orders, and at least as many points}}
  %0 = sphere.column_fft %x : tensor<8x2x4xf32> -> tensor<9x2x4xf32>
  return
}

// -----

func.func @wigner_rings(%x: tensor<5x2x4xf32>) {
  // expected-error @below {{expects the rings of}}
  %0 = sphere.wigner %x on <legendre_gauss, 4 x 8> : tensor<5x2x4xf32> -> tensor<4x2x4xf32>
  return
}

// -----

func.func @wigner_orders(%x: tensor<4x2x4xf32>) {
  // expected-error @below {{differ only on the axis it transforms}}
  %0 = sphere.wigner %x on <legendre_gauss, 4 x 8> : tensor<4x2x4xf32> -> tensor<4x2x3xf32>
  return
}

// -----

func.func @wigner_rows(%x: tensor<4x3x2x4xf32>) {
  // expected-error @below {{expects a first row, a positive step}}
  %0 = sphere.wigner %x on <legendre_gauss, 4 x 8> rows [-1, 0]
      : tensor<4x3x2x4xf32> -> tensor<4x3x2x4xf32>
  return
}

// -----
func.func @dft_with_too_many_modes(%x: tensor<8xf32>) {
  // expected-error @below {{expects points and their modes}}
  %y = sphere.dft real %x : tensor<8xf32> -> tensor<8x2xf32>
  return
}

// -----

func.func @contract_types(%w: tensor<2xf16>, %x: tensor<2xf32>) {
  // expected-error @below {{expects one element type, but for a left operand of bf16 beside f32}}
  %y = sphere.contract %w[0], %x[0] : tensor<2xf16>, tensor<2xf32> -> tensor<f32>
  return
}

// -----

func.func @complex_contract_parts(%x: tensor<5x3xf32>) {
  // expected-error @below {{expects `parts` to label an axis of 2 in both operands and the result}}
  %y = sphere.complex_contract %x[1, 0], %x[1, 0] parts 0 : tensor<5x3xf32>, tensor<5x3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @complex_contract_triangle(%x: tensor<2x5xf32>) {
  // expected-error @below {{expects `triangle` to hold a label that all three tensors have, and the first order}}
  %y = sphere.complex_contract %x[0, 1], %x[0, 1] parts 0 triangle [1, 0]
      : tensor<2x5xf32>, tensor<2x5xf32> -> tensor<2xf32>
  return
}

// -----

func.func @gemm_types(%x: tensor<4x4xf32>) {
  // expected-error @below {{expects operands of one type, and a result of that type or of f32}}
  %y = sphere.gemm %x[0, 0, 4, 1], %x[0, 0, 4, 1] depth 4
      : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<1x4x4xf64>
  return
}

// -----

func.func @gemm_depth(%x: tensor<4x4xf32>) {
  // expected-error @below {{expects batches, rows, columns and a depth from 1 to 2^31 - 1}}
  %y = sphere.gemm %x[0, 0, 4, 1], %x[0, 0, 4, 1] depth 0
      : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<1x4x4xf32>
  return
}

// -----

func.func @gemm_strides(%x: tensor<4x4xf32>) {
  // expected-error @below {{has strides that do not fit its operands}}
  %y = sphere.gemm %x[1, 0, 4, 1], %x[0, 0, 4, 1] depth 4
      : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<1x4x4xf32>
  return
}
