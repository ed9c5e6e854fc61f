// The instances on which PrimitiveContractTest.cpp checks each primitive. Every primitive needs at
// least one: a function of f64 tensors with one result, in which it is the first primitive. The
// arguments are drawn from [-1, 1). An attribute of the function declares an exception:
//
//   contract.no_adjoint        Differentiation must refuse the op.
//   contract.gpu_only          The CPU back end must refuse it.
//   contract.writes_constants  It is linear but for a constant, which only one rank writes.
//
// RUN: sphere-opt %s -o %t && sphere-opt %t | diff %t -

#strided = #sphere.filter<centres = <legendre_gauss, 4 x 3>, samples = <equiangular, 7 x 6>,
    basis = <morlet, 2 x 2>, norm = mean, cutoff = 0.9, rules = v09, transposed = false>
#lobes = #sphere.filter<centres = <lobatto, 5 x 4>, samples = <cell_centred, 4 x 4>,
    basis = <piecewise_linear, 2 x 3>, norm = nodal, cutoff = 0.9, rules = v08, transposed = true>
#composed = #sphere.filter<centres = <legendre_gauss, 3 x 2>, samples = <equiangular, 5 x 4>,
    basis = <morlet, 1 x 2>, norm = support, cutoff = 0.8, rules = v09, transposed = true,
    through = <equiangular, 6 x 8>>

#everywhere = #sphere.pairs<queries = <legendre_gauss, 3 x 4>, keys = <equiangular, 4 x 3>>
#upwards = #sphere.pairs<queries = <equiangular, 7 x 8>, keys = <legendre_gauss, 5 x 4>, cutoff = 0.7>

func.func @attend_with_a_mask(%q: tensor<2x3x3x4xf64>, %k: tensor<2x3x4x3xf64>, %m: tensor<2x4x3x3x4xf64>)
    -> tensor<2x4x3x4xf64> {
  %y = sphere.attend normalises (%q) to (%k) mask %m over #everywhere scale 0.7
      dots [0, 0, -1, -1] sums [0] terms [array<i64: 0, 1>] factors [1.0]
      : (tensor<2x3x3x4xf64>, tensor<2x3x4x3xf64>, tensor<2x4x3x3x4xf64>) -> tensor<2x4x3x4xf64>
  return %y : tensor<2x4x3x4xf64>
}

func.func @attend_to_the_queries(%k: tensor<2x5x4xf64>, %q: tensor<2x7x8xf64>, %l: tensor<1x7x8xf64>)
    -> tensor<3x5x4xf64> {
  %y = sphere.attend exchanged (%k) to (%q, %l) over #upwards scale 0.7 dots [0, 0, -1, 1]
      sums [0, -1] terms [array<i64: 0, 0, 0>, array<i64: 0>, array<i64: 1, 1>] factors [2.0, -1.0, 0.5]
      : (tensor<2x5x4xf64>, tensor<2x7x8xf64>, tensor<1x7x8xf64>) -> tensor<3x5x4xf64>
  return %y : tensor<3x5x4xf64>
}

func.func @fft_of_a_prime_length(%x: tensor<4x23xf64>) -> tensor<4x2x12xf64> {
  %y = sphere.fft %x : tensor<4x23xf64> -> tensor<4x2x12xf64>
  return %y : tensor<4x2x12xf64>
}

func.func @fft_with_aliases(%x: tensor<2x12xf64>) -> tensor<2x6x3xf64> {
  %y = sphere.fft %x : tensor<2x12xf64> -> tensor<2x6x3xf64>
  return %y : tensor<2x6x3xf64>
}

func.func @fft_adjoint_of_few_orders(%x: tensor<4x2x3xf64>) -> tensor<4x10xf64> {
  %y = sphere.fft adjoint %x : tensor<4x2x3xf64> -> tensor<4x10xf64>
  return %y : tensor<4x10xf64>
}

func.func @fft_adjoint_with_aliases(%x: tensor<2x4x4xf64>) -> tensor<2x12xf64> {
  %y = sphere.fft adjoint %x : tensor<2x4x4xf64> -> tensor<2x12xf64>
  return %y : tensor<2x12xf64>
}

func.func @column_fft(%x: tensor<2x6x2x4xf64>) -> tensor<2x3x2x4xf64> {
  %y = sphere.column_fft %x : tensor<2x6x2x4xf64> -> tensor<2x3x2x4xf64>
  return %y : tensor<2x3x2x4xf64>
}

func.func @column_fft_adjoint(%x: tensor<7x2x5xf64>) -> tensor<7x2x5xf64> {
  %y = sphere.column_fft adjoint %x : tensor<7x2x5xf64> -> tensor<7x2x5xf64>
  return %y : tensor<7x2x5xf64>
}

func.func @gemm(%a: tensor<4x6xf64>, %b: tensor<2x3x5xf64>) -> tensor<2x4x3xf64>
    attributes {contract.no_adjoint, contract.gpu_only} {
  %y = sphere.gemm %a[1, 0, 6, 1], %b[0, 15, 1, 5] depth 5
      : tensor<4x6xf64>, tensor<2x3x5xf64> -> tensor<2x4x3xf64>
  return %y : tensor<2x4x3xf64>
}

func.func @dft(%x: tensor<4x5x2xf64>) -> tensor<4x5x2xf64>
    attributes {contract.no_adjoint, contract.gpu_only} {
  %y = sphere.dft %x : tensor<4x5x2xf64> -> tensor<4x5x2xf64>
  return %y : tensor<4x5x2xf64>
}

func.func @dft_inverse(%x: tensor<2x6x2xf64>) -> tensor<2x6x2xf64>
    attributes {contract.no_adjoint, contract.gpu_only} {
  %y = sphere.dft inverse %x : tensor<2x6x2xf64> -> tensor<2x6x2xf64>
  return %y : tensor<2x6x2xf64>
}

func.func @dft_real(%x: tensor<4x7xf64>) -> tensor<4x4x2xf64>
    attributes {contract.no_adjoint, contract.gpu_only} {
  %y = sphere.dft real %x : tensor<4x7xf64> -> tensor<4x4x2xf64>
  return %y : tensor<4x4x2xf64>
}

func.func @dft_real_inverse(%x: tensor<2x4x2xf64>) -> tensor<2x6xf64>
    attributes {contract.no_adjoint, contract.gpu_only} {
  %y = sphere.dft real inverse %x : tensor<2x4x2xf64> -> tensor<2x6xf64>
  return %y : tensor<2x6xf64>
}

func.func @wigner_folded(%x: tensor<2x5x2x4xf64>) -> tensor<2x6x2x4xf64> {
  %y = sphere.wigner %x on <equiangular, 5 x 8> : tensor<2x5x2x4xf64> -> tensor<2x6x2x4xf64>
  return %y : tensor<2x6x2x4xf64>
}

func.func @wigner_adjoint_recurs(%x: tensor<4x5x2x4xf64>) -> tensor<4x4x2x4xf64> {
  %y = sphere.wigner adjoint recurs %x on <legendre_gauss, 4 x 8> first_order 2
      : tensor<4x5x2x4xf64> -> tensor<4x4x2x4xf64>
  return %y : tensor<4x4x2x4xf64>
}

func.func @wigner_recurs_without_symmetry(%x: tensor<4x2x2x3xf64>) -> tensor<4x2x2x3xf64> {
  %y = sphere.wigner recurs %x on <equiangular_north_pole, 4 x 8> rows [-1, 2]
      : tensor<4x2x2x3xf64> -> tensor<4x2x2x3xf64>
  return %y : tensor<4x2x2x3xf64>
}

func.func @wigner_adjoint_of_rows(%x: tensor<4x5x2x2xf64>) -> tensor<6x5x2x2xf64> {
  %y = sphere.wigner adjoint %x on <cell_centred, 6 x 6> rows [-2, 1] first_order 1
      : tensor<4x5x2x2xf64> -> tensor<6x5x2x2xf64>
  return %y : tensor<6x5x2x2xf64>
}

func.func @banded(%x: tensor<2x7x6xf64>) -> tensor<2x4x4x3xf64> {
  %y = sphere.banded %x by #strided : tensor<2x7x6xf64> -> tensor<2x4x4x3xf64>
  return %y : tensor<2x4x4x3xf64>
}

func.func @banded_summing_scatters(%x: tensor<3x4x4xf64>) -> tensor<5x4xf64> {
  %y = sphere.banded summing scatters %x by #lobes : tensor<3x4x4xf64> -> tensor<5x4xf64>
  return %y : tensor<5x4xf64>
}

func.func @banded_adjoint(%x: tensor<5x4xf64>) -> tensor<3x4x4xf64> {
  %y = sphere.banded adjoint %x by #lobes : tensor<5x4xf64> -> tensor<3x4x4xf64>
  return %y : tensor<3x4x4xf64>
}

func.func @banded_adjoint_summing_scatters(%x: tensor<4x4x3xf64>) -> tensor<7x6xf64> {
  %y = sphere.banded adjoint summing scatters %x by #strided : tensor<4x4x3xf64> -> tensor<7x6xf64>
  return %y : tensor<7x6xf64>
}

func.func @banded_fourier_scatters(%x: tensor<7x4x2xf64>) -> tensor<4x4x2x2xf64> {
  %y = sphere.banded fourier scatters %x by #strided : tensor<7x4x2xf64> -> tensor<4x4x2x2xf64>
  return %y : tensor<4x4x2x2xf64>
}

func.func @banded_fourier_summing(%x: tensor<3x4x2x3xf64>) -> tensor<5x2x3xf64> {
  %y = sphere.banded fourier summing %x by #lobes : tensor<3x4x2x3xf64> -> tensor<5x2x3xf64>
  return %y : tensor<5x2x3xf64>
}

func.func @banded_fourier_adjoint(%x: tensor<2x4x2x2xf64>) -> tensor<2x4x7x4x2xf64> {
  %y = sphere.banded fourier adjoint %x by #strided : tensor<2x4x2x2xf64> -> tensor<2x4x7x4x2xf64>
  return %y : tensor<2x4x7x4x2xf64>
}

func.func @banded_composed(%x: tensor<2x3x2x2xf64>) -> tensor<5x4x2xf64> {
  %y = sphere.banded fourier adjoint summing %x by #composed
      : tensor<2x3x2x2xf64> -> tensor<5x4x2xf64>
  return %y : tensor<5x4x2xf64>
}

func.func @banded_on_some_rings(%x: tensor<5x6xf64>) -> tensor<4x2x3xf64> {
  %y = sphere.banded %x by #strided rings [1, 6, 1, 3] : tensor<5x6xf64> -> tensor<4x2x3xf64>
  return %y : tensor<4x2x3xf64>
}

func.func @contract_with_a_batch(%a: tensor<5x2x4xf64>, %b: tensor<2x7x5xf64>) -> tensor<2x4x7xf64> {
  %y = sphere.contract %a[3, 0, 1], %b[0, 2, 3]
      : tensor<5x2x4xf64>, tensor<2x7x5xf64> -> tensor<2x4x7xf64>
  return %y : tensor<2x4x7xf64>
}

func.func @contract_to_a_scalar(%a: tensor<4x5xf64>, %b: tensor<5x4xf64>) -> tensor<f64> {
  %y = sphere.contract %a[0, 1], %b[1, 0] : tensor<4x5xf64>, tensor<5x4xf64> -> tensor<f64>
  return %y : tensor<f64>
}

func.func @contract_by_a_constant(%x: tensor<2x9xf64>) -> tensor<2x9xf64> {
  %w = arith.constant dense<[[1.0, -2.0], [0.5, 3.0]]> : tensor<2x2xf64>
  %y = sphere.contract %w[0, 2], %x[2, 1] : tensor<2x2xf64>, tensor<2x9xf64> -> tensor<2x9xf64>
  return %y : tensor<2x9xf64>
}

func.func @contract_by_a_table(%x: tensor<2x5x3xf64>) -> tensor<2x5x3xf64> {
  %w = sphere.table #sphere.exact_weights<<equiangular, 5 x 8>> -> tensor<2x5x5xf64>
  %y = sphere.contract %w[0, 1, 3], %x[0, 3, 2]
      : tensor<2x5x5xf64>, tensor<2x5x3xf64> -> tensor<2x5x3xf64>
  return %y : tensor<2x5x3xf64>
}

func.func @complex_contract(%w: tensor<3x4x5x2xf64>, %x: tensor<3x5x2x4xf64>) -> tensor<4x5x2x4xf64> {
  %y = sphere.complex_contract %w[4, 0, 1, 2], %x[4, 1, 2, 3] parts 2
      : tensor<3x4x5x2xf64>, tensor<3x5x2x4xf64> -> tensor<4x5x2x4xf64>
  return %y : tensor<4x5x2x4xf64>
}

func.func @outer_sum_in_parts(%a: tensor<2x4x9xf64>, %b: tensor<5x4x9xf64>) -> tensor<2x5xf64>
    attributes {contract.no_adjoint} {
  %parts = sphere.outer_sum %a [1, 3, 4] by %b [2, 3, 4]
      : tensor<2x4x9xf64>, tensor<5x4x9xf64> -> tensor<3x2x5xf64>
  %y = sphere.reduce sum %parts axes [0] : tensor<3x2x5xf64> -> tensor<2x5xf64>
  return %y : tensor<2x5xf64>
}

func.func @outer_sum_symmetric(%x: tensor<2x5x7xf64>) -> tensor<1x2x5x5xf64>
    attributes {contract.no_adjoint} {
  %y = sphere.outer_sum %x [1, 2, 4] by itself [1, 3, 4] : tensor<2x5x7xf64> -> tensor<1x2x5x5xf64>
  return %y : tensor<1x2x5x5xf64>
}

func.func @map_with_a_transpose_and_a_diagonal(%a: tensor<7x4xf64>, %b: tensor<4x4xf64>) -> tensor<4x2x7xf64> {
  %y = sphere.map(%a[2, 0] : tensor<7x4xf64>, %b[0, 0] : tensor<4x4xf64>) -> tensor<4x2x7xf64> {
  ^bb0(%p: f64, %q: f64):
    %product = arith.mulf %p, %q : f64
    %value = math.tanh %product : f64
    sphere.yield %value : f64
  }
  return %y : tensor<4x2x7xf64>
}

func.func @map_that_is_linear(%a: tensor<4x5xf64>, %b: tensor<5xf64>, %c: tensor<4xf64>) -> tensor<4x5xf64> {
  %zero = arith.constant dense<0.0> : tensor<4xf64>
  %mask = arith.cmpf ogt, %c, %zero : tensor<4xf64>
  %y = sphere.map(%a[0, 1] : tensor<4x5xf64>, %b[1] : tensor<5xf64>, %mask[0] : tensor<4xi1>)
      -> tensor<4x5xf64> {
  ^bb0(%p: f64, %q: f64, %chosen: i1):
    %three = arith.constant 3.0 : f64
    %scaled = arith.divf %p, %three : f64
    %value = arith.select %chosen, %scaled, %q : f64
    sphere.yield %value : f64
  }
  return %y : tensor<4x5xf64>
}

func.func @map_reduce_sum_of_products(%a: tensor<4x7xf64>, %b: tensor<4xf64>) -> tensor<7xf64> {
  %y = sphere.map_reduce sum axes [0] of [4, 7](%a[0, 1] : tensor<4x7xf64>, %b[0] : tensor<4xf64>)
      -> tensor<7xf64> {
  ^bb0(%p: f64, %q: f64):
    %value = arith.mulf %p, %q : f64
    sphere.yield %value : f64
  }
  return %y : tensor<7xf64>
}

func.func @map_reduce_mean(%x: tensor<5x2x4xf64>) -> tensor<2xf64> {
  %y = sphere.map_reduce mean axes [2, 0] of [4, 2, 5](%x[2, 1, 0] : tensor<5x2x4xf64>) -> tensor<2xf64> {
  ^bb0(%p: f64):
    sphere.yield %p : f64
  }
  return %y : tensor<2xf64>
}

func.func @map_reduce_product(%x: tensor<5x4xf64>) -> tensor<5xf64> {
  %y = sphere.map_reduce product axes [1] of [5, 4](%x[0, 1] : tensor<5x4xf64>) -> tensor<5xf64> {
  ^bb0(%p: f64):
    sphere.yield %p : f64
  }
  return %y : tensor<5xf64>
}

func.func @map_reduce_max(%x: tensor<2x7xf64>) -> tensor<7xf64> {
  %y = sphere.map_reduce max axes [0] of [2, 7](%x[0, 1] : tensor<2x7xf64>) -> tensor<7xf64> {
  ^bb0(%p: f64):
    sphere.yield %p : f64
  }
  return %y : tensor<7xf64>
}

func.func @map_reduce_min(%x: tensor<4x7xf64>) -> tensor<7xf64> {
  %y = sphere.map_reduce min axes [1] of [7, 4](%x[1, 0] : tensor<4x7xf64>) -> tensor<7xf64> {
  ^bb0(%p: f64):
    sphere.yield %p : f64
  }
  return %y : tensor<7xf64>
}

func.func @gather_a_range(%x: tensor<2x8xf64>) -> tensor<2x4xf64> {
  %y = sphere.gather %x at #sphere.range<6 step -2> axis 1 : tensor<2x8xf64> -> tensor<2x4xf64>
  return %y : tensor<2x4xf64>
}

func.func @gather_with_fill(%x: tensor<5x4xf64>) -> tensor<9x4xf64>
    attributes {contract.writes_constants} {
  %y = sphere.gather %x at #sphere.runs<[-1, 0, 2, 0, 1, 5, 1, 0, 2] shift 2> axis 0 fill 7.0
      : tensor<5x4xf64> -> tensor<9x4xf64>
  return %y : tensor<9x4xf64>
}

func.func @gather_by_a_profile(%x: tensor<4x2xf64>) -> tensor<7x2xf64> {
  %y = sphere.gather %x at #sphere.profile<ring_low, <lobatto, 4 x 2> to <equiangular, 7 x 2>> axis 0
      : tensor<4x2xf64> -> tensor<7x2xf64>
  return %y : tensor<7x2xf64>
}

func.func @unfold(%x: tensor<2x8x7xf64>) -> tensor<2x3x2x3x4xf64> attributes {contract.no_adjoint} {
  %y = sphere.unfold %x strides [2, 1] dilations [1, 3]
      : tensor<2x8x7xf64> -> tensor<2x3x2x3x4xf64>
  return %y : tensor<2x3x2x3x4xf64>
}

func.func @unfold_in_a_convolution(%x: tensor<2x11xf64>, %w: tensor<2x3xf64>) -> tensor<3xf64> {
  %windows = sphere.unfold %x strides [3] dilations [2] : tensor<2x11xf64> -> tensor<2x3x3xf64>
  %y = sphere.contract %w[1, 2], %windows[1, 2, 0] : tensor<2x3xf64>, tensor<2x3x3xf64> -> tensor<3xf64>
  return %y : tensor<3xf64>
}

func.func @concat(%a: tensor<4x5xf64>, %b: tensor<4x1xf64>) -> tensor<4x11xf64> {
  %y = sphere.concat %a, %b, %a axis -1
      : tensor<4x5xf64>, tensor<4x1xf64>, tensor<4x5xf64> -> tensor<4x11xf64>
  return %y : tensor<4x11xf64>
}

func.func @reshape_that_splits_and_merges(%x: tensor<8x5x3xf64>) -> tensor<4x2x15xf64> {
  %y = sphere.reshape %x : tensor<8x5x3xf64> -> tensor<4x2x15xf64>
  return %y : tensor<4x2x15xf64>
}

func.func @reshape_across_axes(%x: tensor<6x1x4xf64>) -> tensor<4x6xf64> {
  %y = sphere.reshape %x : tensor<6x1x4xf64> -> tensor<4x6xf64>
  return %y : tensor<4x6xf64>
}

func.func @pack(%x: tensor<4x3x3xf64>) -> tensor<4x6xf64> attributes {contract.no_adjoint} {
  %y = sphere.pack %x : tensor<4x3x3xf64> -> tensor<4x6xf64>
  return %y : tensor<4x6xf64>
}

func.func @kfac_unpack(%x: tensor<2x10xf64>) -> tensor<2x4x4xf64> attributes {contract.no_adjoint} {
  %y = sphere.kfac_unpack %x : tensor<2x10xf64> -> tensor<2x4x4xf64>
  return %y : tensor<2x4x4xf64>
}

func.func @kfac_inverse(%x: tensor<4x6xf64>, %d: tensor<4xf64>) -> tensor<4x6xf64>
    attributes {contract.no_adjoint} {
  %five = arith.constant dense<5.0> : tensor<4xf64>
  %damping = arith.addf %d, %five : tensor<4xf64>
  %y = sphere.kfac_inverse %x, %damping : tensor<4x6xf64>, tensor<4xf64> -> tensor<4x6xf64>
  return %y : tensor<4x6xf64>
}

func.func @kfac_inverse_eigen(%x: tensor<2x3xf64>) -> tensor<2x3xf64>
    attributes {contract.no_adjoint} {
  %damping = arith.constant dense<[3.0, -3.0]> : tensor<2xf64>
  %y = sphere.kfac_inverse %x, %damping eigen : tensor<2x3xf64>, tensor<2xf64> -> tensor<2x3xf64>
  return %y : tensor<2x3xf64>
}

func.func @ring_fft(%x: tensor<2x48xf64>) -> tensor<2x7x2x6xf64> {
  %y = sphere.ring_fft %x on <healpix, 2> : tensor<2x48xf64> -> tensor<2x7x2x6xf64>
  return %y : tensor<2x7x2x6xf64>
}

func.func @ring_fft_adjoint(%x: tensor<2x4x2x3xf64>) -> tensor<2x17xf64> {
  %y = sphere.ring_fft adjoint %x on <reduced_gauss, [1, 7, 6, 3]>
      : tensor<2x4x2x3xf64> -> tensor<2x17xf64>
  return %y : tensor<2x17xf64>
}

func.func @interpolate(%x: tensor<2x48xf64>) -> tensor<2x40xf64> {
  %y = sphere.interpolate %x from <healpix_nested, 2> to <octahedral, 1>
      : tensor<2x48xf64> -> tensor<2x40xf64>
  return %y : tensor<2x40xf64>
}
