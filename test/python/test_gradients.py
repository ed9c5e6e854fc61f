"""The derivatives of each kind of op. The reference tests hold those of other libraries."""

import os

import numpy as np
import pytest

from derivatives import check_derivatives, find_differences, random_like
from graphs import VARIANTS, Graph, Grid, assert_close, pick, random_options, shard_at_random
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "40")))
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")

UNARY = """arith.negf math.absf math.ceil math.floor math.round math.roundeven math.trunc math.sqrt
    math.rsqrt math.cbrt math.exp math.exp2 math.expm1 math.log math.log2 math.log10 math.log1p
    math.sin math.cos math.tan math.asin math.acos math.atan math.sinh math.cosh math.tanh
    math.asinh math.acosh math.atanh math.erf math.erfc"""
BINARY = """arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf arith.minimumf
    arith.maxnumf arith.minnumf math.copysign math.powf math.atan2"""


def slopes(graph, y, *variables, **options):
    """Of an elementwise function."""
    ones = graph.input(np.ones(y.shape))
    return graph.run(*(graph.gradient(y, x, ones) for x in variables), **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    rng = np.random.default_rng([seed, 2])
    graph = (RandomGraph if seed % 5 else HarmonicGraph)(rng)
    check_derivatives(rng, graph, graph.finish(seed), pushes=seed % 2, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS)
def test_sharded_random_graph(seed):
    rng = np.random.default_rng([seed, 3])
    graph, results = make_sharded_graph(seed + 1000, RandomGraph if seed % 5 else HarmonicGraph)
    check_derivatives(rng, graph, results, pushes=seed % 4 == 0, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 10])
def test_random_graph_on_cuda(seed):
    rng = np.random.default_rng([seed, 4])
    graph = RandomGraph(rng)
    check_derivatives(rng, graph, graph.finish(seed), pushes=False, target="cuda")


def test_every_elementwise_op_has_the_slope_of_its_differences():
    rng = np.random.default_rng(0)
    graph = Graph()
    results = []
    for name in UNARY.split():
        x = rng.uniform(0.1, 0.9, 7) + (name == "math.acosh")
        signs = 1 if "log" in name or "sqrt" in name or "acosh" in name else (-1) ** np.arange(7)
        results.append(graph.map(name, graph.input(x * signs)))
    for name in BINARY.split():
        a, b = rng.normal(size=(2, 9))
        results.append(graph.map(name, graph.input(abs(a) if "pow" in name else a), graph.input(b)))
    a, b, c = (graph.input(rng.normal(size=21) + shift) for shift in (0, -3, 3))
    results.append(graph.map("math.fma", a, b, c))
    wide = graph.input(5 * rng.normal(size=21))
    results.append(graph.add(f"math.clampf {wide.name} to [{b.name}, {c.name}] : TYPE", (21,)))
    tangents = [random_like(rng, x) for x in graph.arrays]
    expected = find_differences(graph, tangents, lambda: graph.run(*results, target="interpreter"))
    got = graph.run(*results, derive="jvp", extra=tangents)[len(results) :]
    for result, a, b in zip(results, got, expected, strict=True):
        np.testing.assert_allclose(
            a, b, rtol=1e-6, atol=1e-9, err_msg=graph.lines[int(result.name[2:])]
        )


@pytest.mark.parametrize(
    ("name", "a", "b", "by_a", "by_b"),
    [
        ("arith.maximumf", [1, 2, 0], [1, 1, 1], [0.5, 1, 0], [0.5, 0, 1]),
        ("arith.minnumf", [1, 2, np.nan], [1, np.nan, 1], [1, 1, 0], [0, 0, 1]),
        ("math.powf", [0, 0, 3], [0, 2, 0], [0, 0, 0], [0, 0, np.log(3)]),
        ("math.copysign", [0, -2, 2], [1, 1, -1], [0, -1, -1], [0, 0, 0]),
    ],
)
def test_kinks_have_the_slopes_of_pytorch(name, a, b, by_a, by_b):
    graph = Graph()
    x, y = graph.input(a), graph.input(b)
    np.testing.assert_allclose(slopes(graph, graph.map(name, x, y), x, y), [by_a, by_b])


def test_a_gradient_has_the_precision_of_its_variable():
    graph = Graph(np.float32)
    x = graph.input([1, 2])
    wide = graph.add(f"arith.extf {x.name} : {x.type} to TYPE", x.shape, "f64")
    square = graph.add(f"arith.mulf {wide.name}, {wide.name} : TYPE", x.shape, "f64")
    got = graph.run(graph.gradient(graph.op("reduce sum", [square], "axes [0]", (), "f64"), x))
    assert (got.dtype, got.tolist()) == (np.float32, [2, 4])


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_ties_share_the_gradient_of_a_maximum(target):
    graph = Graph()
    x = graph.input([[1, 3, 3, 0], [2, 1, 0, 0]])
    got = slopes(graph, graph.op("reduce max", [x], "axes [1]", (2,)), x, target=target)
    assert got.tolist() == [[0, 0.5, 0.5, 0], [1, 0, 0, 0]]


def test_a_product_with_zeros_has_first_and_second_derivatives():
    graph = Graph()
    x = graph.input([[2, 3, 4], [0, 3, 4], [0, 0, 4], [0, 0, 0]])
    y = graph.op("reduce product", [x], "axes [1]", (4,))
    first = graph.gradient(y, x, graph.input(np.ones(4)))
    second = graph.gradient(first, x, graph.input(np.tile([1, 10, 100], (4, 1))))
    got = graph.run(first, second)
    assert got[0].tolist() == [[12, 8, 6], [12, 0, 0], [0, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(got[1], [[340, 204, 23], [340, 4, 3], [40, 4, 0], [0, 0, 0]])


@pytest.mark.parametrize("equation", ["ii->i", "iji->j", "ij,jk,kj->i", "i,j->ji", "bij,bj->b"])
def test_einsum(equation):
    rng = np.random.default_rng(0)
    graph = Graph()
    extents = {"b": 2, "i": 3, "j": 5, "k": 4}
    *operands, result = [
        [extents[a] for a in term] for term in equation.replace("->", ",").split(",")
    ]
    inputs = [graph.input(rng.normal(size=shape)) for shape in operands]
    check_derivatives(rng, graph, [graph.op(f'einsum "{equation}"', inputs, "", result)])


@pytest.mark.parametrize(
    ("amounts", "mode"),
    [
        ([40, 3, 0, 70], "replicate"),
        ([-2, 3, 1, -1], "circular"),
        ([90, 5, 2, 2], "geodesic pole_rows [true, true]"),
    ],
)
@pytest.mark.parametrize("sharded", [False, True])
def test_pads_that_read_an_element_many_times(amounts, mode, sharded):
    rng = np.random.default_rng(0)
    graph = Graph()
    y = graph.pad(graph.input(rng.normal(size=(2, 5, 6))), amounts, f"mode {mode}")
    if sharded:
        graph.tile((2, 3), graph.arguments[0])
    check_derivatives(rng, graph, [y])


@pytest.mark.parametrize(
    ("target", "seed"), [*(("cpu", i) for i in range(12)), ("cuda", 0), ("cuda", 1)]
)
def test_conv(target, seed):
    rng = np.random.default_rng(seed)
    graph = Graph()
    spatial, groups = 1 + seed % 3, pick(rng, [1, 2])
    taps, stride, dilation = rng.integers(1, 4, (3, spatial)).tolist()
    extents = [(k - 1) * d + int(rng.integers(1, 9)) for k, d in zip(taps, dilation, strict=True)]
    x = graph.input(rng.normal(size=(3, 2 * groups, *extents)))
    weight, bias = (graph.input(rng.normal(size=s)) for s in [(3 * groups, 2, *taps), 3 * groups])
    y = graph.conv(x, weight, bias, stride, dilation, groups)
    if seed % 4 == 3:
        shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y], pushes=target == "cpu", target=target)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_second_derivatives_of_a_disco_layer(variant, transposed):
    """The product of the Hessian with a vector, both ways, against differences of the gradient."""
    rng = np.random.default_rng(0)
    graph = Graph()
    grids = [Grid("equiangular", 9, 16), Grid("legendre_gauss", 5, 8)][:: -1 if transposed else 1]
    x, weight = (graph.input(rng.normal(size=s)) for s in [(2, 4, *grids[0].shape), (6, 2, 4)])
    clauses = f"basis <morlet, 2> cutoff 0.9 groups 2 {variant}"
    y = graph.map("math.tanh", graph.disco(x, weight, None, *grids, clauses, transposed))
    loss = graph.op("reduce sum", [y], "axes [0, 1, 2, 3]", ())
    tangents = [random_like(rng, array) for array in graph.arrays]
    expected = find_differences(
        graph, tangents, lambda: graph.run(loss, derive="value_and_gradient")[1:]
    )
    pushed = graph.run(loss, derive="value_and_gradient,jvp", extra=tangents)
    pulled = graph.run(loss, derive="value_and_gradient,vjp", extra=[np.zeros(()), *tangents])
    for got in (pushed[-2:], pulled[-2:]):
        for product, differences in zip(got, expected, strict=True):
            assert_close(product, differences, 1e-7)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_spherical_resampling_has_finite_gradients_at_equal_neighbours(target):
    source, target_grid = Grid("legendre_gauss", 4, 8), Grid("equiangular", 9, 12)
    gradients = []
    for mode in ("bilinear_spherical", "bilinear"):
        graph = Graph()
        x = graph.input(np.full(source.shape, 0.25))
        y = graph.resample(x, source, target_grid, mode)
        gradients.append(slopes(graph, y, x, target=target if "_" in mode else "cpu"))
    assert_close(*gradients, 1e-14)


def test_spherical_resampling_keeps_its_digits_at_close_neighbours():
    source, target = Grid("equiangular", 9, 16), Grid("equiangular", 14, 27)
    field = (
        1 + np.random.default_rng(0).normal(size=(3, *source.shape)) * [[[1e-3]], [[0.03]], [[0.3]]]
    ).astype(np.float32)
    gradients = []
    for dtype in (np.float32, np.float64):
        graph = Graph(dtype)
        x = graph.input(field)
        gradients.append(slopes(graph, graph.resample(x, source, target, "bilinear_spherical"), x))
    assert_close(*gradients, 3e-6)


def test_a_gradient_by_an_inner_value_follows_only_its_users():
    graph = Graph()
    x = graph.input([1.0, 2.0])
    same, twin = (graph.op("reshape", [x], "", (2,)) for _ in range(2))
    unrelated = graph.map("math.exp", x)
    y = graph.map("arith.mulf", graph.map("arith.mulf", same, same), twin)
    got = slopes(graph, y, same, twin, x, unrelated, y)
    assert np.array(got).tolist() == [[2, 8], [1, 4], [3, 12], [0, 0], [1, 1]]


def test_a_gradient_by_an_inner_spectrum():
    """Between two ops of s2cnn the spectrum is otherwise never laid out."""
    rng = np.random.default_rng(0)
    signal, cotangent = rng.normal(size=(2, 1, 4, 4, 4))
    graph = Graph()
    spectrum = graph.group_fft("so3", graph.input(signal), 2)
    y = graph.group_ifft("so3", spectrum, 2)
    values, got = graph.run(spectrum, graph.gradient(y, spectrum, graph.input(cotangent)))
    alone = Graph()
    expected = alone.run(
        alone.group_ifft("so3", alone.input(values), 2), derive="vjp", extra=[cotangent]
    )
    assert_close(got, expected[1], 1e-12)


def test_empty_tensors_have_zero_gradients():
    graph = Graph()
    x, weight = graph.input(np.ones((0, 3))), graph.input(np.ones((2, 3)))
    _, by_x, by_weight = graph.run(
        graph.op("linear", [x, weight], "", (0, 2)), derive="vjp", extra=[np.ones((0, 2))]
    )
    assert (by_x.shape, by_weight.tolist()) == ((0, 3), [[0] * 3] * 2)
