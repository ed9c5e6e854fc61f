import numpy as np
import pytest

import sphere
from graphs import VARIANTS, Graph, Grid, assert_close, pick, random_grid, random_options

# Each with its number of functions.
BASES = [
    ("piecewise_linear, 3", 2),
    ("piecewise_linear, 4 x 3", 6),
    ("piecewise_linear, 5 x 4", 9),
    ("harmonic, 3", 9),
    ("morlet, 2 x 4", 8),
    ("zernike, 1", 1),
    ("zernike, 5", 15),
    ("fourier_bessel, 3", 13),
]
NORMS = ["none", "nodal", "mean", "support", "modal", "geometric"]


@pytest.mark.parametrize("seed", range(96))
def test_random_layer_matches_the_interpreter(seed):
    rng = np.random.default_rng(seed)
    graph = Graph(pick(rng, [np.float32, np.float64]))
    centres = random_grid(rng, pick(rng, [1, 2, 3, 7, 8, 12, 16, 17, 23, 30, 33, 46]))
    samples = random_grid(rng, centres.nlon * pick(rng, [1, 1, 2, 3, 4]))
    transposed = bool(rng.integers(2))
    source, target = (centres, samples) if transposed else (samples, centres)
    basis, functions = pick(rng, BASES)
    groups, inputs, outputs = (pick(rng, [1, 1, 2, 3, 7]) for _ in range(3))
    batch = pick(rng, [(), (1,), (3,), (2, 2)])
    x = graph.input(rng.normal(size=(*batch, groups * inputs, *source.shape)))
    weight = graph.input(rng.normal(size=(groups * outputs, inputs, functions)))
    bias = graph.input(rng.normal(size=groups * outputs)) if rng.integers(2) else None
    clauses = (
        f"basis <{basis}> norm {pick(rng, NORMS)} cutoff {pick(rng, [0.11, 0.45, 0.9, 1.7, 3.3])}"
        f" groups {groups} rules {pick(rng, ['v08', 'v09'])} {VARIANTS[seed % 4]}"
    )
    y = graph.disco(x, weight, bias, source, target, clauses, transposed)
    if rng.integers(2):
        y = graph.map("math.absf", y)
    # Where a function vanishes on a whole ring, its rounding noise is divided by 1e-9.
    graph.check(y, tolerance=2e-5 if graph.dtype == np.float32 else 5e-7, **random_options(rng))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("inputs", "outputs"), [(45, 5), (5, 45), (67, 29)])
def test_wide_layers_are_exact_on_any_number_of_threads(variant, inputs, outputs):
    rng = np.random.default_rng(0)
    graph, grid = Graph(), Grid("legendre_gauss", 21, 42)
    x = graph.input(rng.normal(size=(3, inputs, *grid.shape)))
    weight = graph.input(rng.normal(size=(outputs, inputs, 9)))
    y = graph.disco(x, weight, None, grid, grid, f"basis <harmonic, 3> cutoff 0.4 {variant}")
    np.testing.assert_array_equal(graph.check(y, threads=5), graph.run(y, threads=1))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("stride", [1, 3])
def test_unnormalised_layers_are_adjoint(variant, stride):
    rng = np.random.default_rng(1)
    coarse, fine = Grid("lobatto", 7, 10), Grid("cell_centred", 12, 10 * stride)
    x, y = rng.normal(size=(2, *fine.shape)), rng.normal(size=(3, *coarse.shape))
    w = rng.normal(size=(3, 2, 7))
    clauses = f"basis <piecewise_linear, 5 x 3> rules v08 norm none cutoff 0.8 {variant}"
    graph = Graph()
    forward = graph.disco(graph.input(x), graph.input(w), None, fine, coarse, clauses)
    backward = graph.disco(
        graph.input(y), graph.input(w.swapaxes(0, 1)), None, coarse, fine, clauses, transposed=True
    )
    ax, ay = graph.run(forward, backward)
    assert np.sum(ax * y) == pytest.approx(np.sum(x * ay), rel=1e-12)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_turn_about_the_axis_commutes_and_a_constant_is_kept(variant):
    rng = np.random.default_rng(2)
    source, target = Grid("equiangular", 19, 36), Grid("legendre_gauss", 9, 18)
    x = rng.normal(size=(1, *source.shape))
    graph = Graph()
    fields = graph.input([x, np.roll(x, 10, axis=-1), np.full_like(x, 3)])
    weight = graph.input([[[1, 0, 0, 0]], [[0.3, -1, 2, 0.5]]])
    clauses = f"basis <morlet, 2> cutoff 0.5 {variant}"
    y = graph.run(graph.disco(fields, weight, None, source, target, clauses))
    assert_close(y[1], np.roll(y[0], 5, axis=-1), 1e-13)
    assert_close(y[2, 0], np.full(target.shape, 3.0), 1e-13)


@pytest.mark.parametrize("mix", ["after", "before"])
def test_the_direct_algorithm_keeps_a_nan_under_its_filters(mix):
    grid = Grid("equiangular", 19, 36)
    x = np.ones((1, *grid.shape))
    x[0, 9, 0] = np.nan
    graph = Graph()
    clauses = f"basis <morlet, 2> cutoff 0.2 algorithm direct mix {mix}"
    y = graph.disco(graph.input(x), graph.input(np.ones((1, 1, 4))), None, grid, grid, clauses)
    masked = np.argwhere(np.isnan(graph.run(y)[0])).tolist()
    assert masked == [[8, 0], [9, 0], [9, 1], [9, 35], [10, 0]]


def test_the_local_convolution_is_one_kernel_with_no_intermediate():
    graph, grid = Graph(np.float32), Grid("legendre_gauss", 36, 72)
    x, weight, bias = (graph.input(np.ones(s)) for s in [(2, 8, *grid.shape), (8, 4, 9), (8,)])
    y = graph.disco(x, weight, bias, grid, grid, "basis <harmonic, 3> cutoff 0.35 groups 2")
    plan = sphere.compile(graph.text(graph.map("math.tanh", y))).explain()
    assert "step 0" in plan
    assert "step 1" not in plan
    assert "arena 0 B" in plan


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_scalar_result_sees_every_ring(variant):
    rng = np.random.default_rng(3)
    graph, grid = Graph(), Grid("equiangular", 9, 16)
    x, weight = (graph.input(rng.normal(size=s)) for s in [(2, *grid.shape), (2, 2, 4)])
    for _ in range(2):
        x = graph.disco(x, weight, None, grid, grid, f"basis <morlet, 2> cutoff 0.7 {variant}")
    graph.check(graph.op("reduce sum", [x], "axes [0, 1, 2]", []))
