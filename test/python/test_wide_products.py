"""Packed products on each matrix unit. One that this processor lacks runs as a software model."""

import numpy as np
import pytest

from graphs import VECTOR_SHAPES, Graph, Grid, assert_close, pick, shard_at_random

# The options, what --explain says of them, and the least and the most error.
UNITS = {
    "exact": ({}, ": packed\n", 0, 3e-6),
    "pairs": ({"matrix_unit": "avx512_bf16", "precision": "bf16"}, "on avx512_bf16", 2e-4, 1e-2),
    "tiles": ({"matrix_unit": "amx", "precision": "bf16"}, "in bf16 on amx", 2e-4, 1e-2),
    "split": ({"matrix_unit": "amx", "precision": "high"}, "two bf16 numbers on amx", 1e-6, 2e-5),
}
# Forwards, both gradients, short rows, and a batch. Each letter has a range of extents.
PRODUCTS = [
    ("oi,iyx->oyx", {"o": (128, 170), "i": (128, 900), "y": (1, 3), "x": (128, 300)}),
    ("io,nix->nox", {"o": (128, 170), "i": (128, 300), "n": (1, 3), "x": (128, 300)}),
    ("oyx,iyx->oi", {"o": (128, 170), "i": (128, 600), "y": (2, 5), "x": (65, 300)}),
    ("oi,niyx->noyx", {"o": (128, 170), "i": (128, 170), "n": (9, 12), "y": (4, 8), "x": (4, 8)}),
    (
        "gaik,gikyx->gayx",
        {"g": (2, 3), "a": (128, 140), "i": (15, 20), "k": (9, 10), "y": (5, 9), "x": (26, 33)},
    ),
]
each_unit = pytest.mark.parametrize("unit", UNITS)


def multiply(equation, arrays, options, dtype=np.float32):
    graph = Graph(dtype)
    shape = np.einsum(equation, *arrays, optimize=True).shape
    y = graph.op(f'einsum "{equation}"', [graph.input(array) for array in arrays], "", shape)
    return graph.run(y, **options), graph.explain(y, **options)


def draw_shapes(rng, equation, ranges):
    extents = {letter: rng.integers(*bounds) for letter, bounds in ranges.items()}
    return [[extents[letter] for letter in term] for term in equation.split("->")[0].split(",")]


def round_to_bf16(values):
    unit = np.ldexp(1.0, np.frexp(values)[1] - 8)
    return np.rint(values / unit) * unit


def find_error(got, expected):
    return np.abs(got - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize(("equation", "ranges"), PRODUCTS)
@each_unit
def test_a_product_rounds_its_factors_as_its_unit_does(equation, ranges, unit):
    options, note, least, most = UNITS[unit]
    rng = np.random.default_rng([len(equation), *unit.encode()])
    arrays = [
        rng.normal(size=shape).astype(np.float32).astype(float)
        for shape in draw_shapes(rng, equation, ranges)
    ]
    got, plan = multiply(equation, arrays, options | {"threads": 2})
    assert note in plan
    assert least <= find_error(got, np.einsum(equation, *arrays, optimize=True)) <= most
    if options.get("precision") == "bf16":
        assert_close(got, np.einsum(equation, *map(round_to_bf16, arrays), optimize=True), 3e-6)


@pytest.mark.parametrize("seed", range(8))
def test_an_exact_product_on_any_vectors(seed):
    rng = np.random.default_rng(seed)
    equation, ranges = PRODUCTS[seed % len(PRODUCTS)]
    arrays = [rng.integers(-9, 10, shape) * 1.0 for shape in draw_shapes(rng, equation, ranges)]
    options = {"vectors": VECTOR_SHAPES[seed % 4]}
    got, plan = multiply(equation, arrays, options, np.float64 if seed < 4 else np.float32)
    assert "packed" in plan
    np.testing.assert_array_equal(got, np.einsum(equation, *arrays, optimize=True))


@each_unit
@pytest.mark.parametrize("equation", ["oi,ix->ox", "oyx,iyx->oi"])
def test_an_infinity_or_a_nan_stays_in_its_row_or_column(unit, equation):
    rng = np.random.default_rng(0)
    shapes = [(131, 133), (133, 137)] if "y" not in equation else [(131, 2, 133), (137, 2, 133)]
    left, right = (rng.integers(1, 9, shape) * 1.0 for shape in shapes)
    left[5].flat[0], left[7].flat[-1], right.flat[-1] = -np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = np.einsum(equation, left, right)
        got = multiply(equation, [left, right], UNITS[unit][0])[0]
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("unit", "precision"), [("none", "bf16"), ("avx512_bf16", "high"), ("avx512_bf16", "tf32")]
)
def test_a_product_stays_exact_where_rounding_gains_nothing(unit, precision):
    arrays = list(np.random.default_rng(0).normal(size=(2, 130, 130)))
    options = {"vectors": (64, 32), "matrix_unit": unit}
    got, plan = multiply("oi,ix->ox", arrays, options | {"precision": precision})
    assert "in f32, since rounding would gain nothing" in plan
    assert got.tobytes() == multiply("oi,ix->ox", arrays, options)[0].tobytes()


def test_a_transform_is_not_rounded_to_bf16():
    graph, grid = Graph(np.float32), Grid("equiangular", 49, 96)
    c = graph.sht(
        graph.input(np.random.default_rng(0).normal(size=(2, 49, 96))), grid, 48, 48, "exact"
    )
    assert_close(graph.run(c, **UNITS["tiles"][0]), graph.run(c), 2e-5)


@each_unit
@pytest.mark.parametrize(
    "algorithm", ["fourier mix after", "direct mix after", "fourier mix before"]
)
def test_a_wide_block_and_its_gradients(unit, algorithm):
    options, note, _, most = UNITS[unit]
    rng = np.random.default_rng([len(algorithm), *unit.encode()])
    grid, width = Grid("legendre_gauss", 5, pick(rng, [58, 62])), int(rng.integers(128, 140))
    graphs = Graph(np.float64), Graph(np.float32)
    shapes = [(1, width, *grid.shape), (width, width, 4), (141, width), (width, 141)]
    arrays = [rng.normal(size=shape) / 8 for shape in shapes]
    for graph in graphs:
        x, w, up, down = map(graph.input, arrays)
        clauses = f"basis <harmonic, 2 x 2> cutoff 0.7 algorithm {algorithm}"
        z = graph.disco(x, w, None, grid, grid, clauses)
        hidden = graph.map(
            "math.tanh", graph.op("linear", [z, up], "axis 1", (1, 141, *grid.shape))
        )
        y = graph.op("linear", [hidden, down], "axis 1", x.shape)
    cotangent = rng.normal(size=y.shape)
    expected = graphs[0].run(*[type(y)(y.name, y.shape, "f64")], derive="vjp", extra=[cotangent])
    if unit == "pairs":
        shard_at_random(rng, graph, y)
    else:
        assert note in graph.explain(y, derive="vjp", **options)
    got = graph.run(y, derive="vjp", extra=[cotangent.astype(np.float32)], **options)
    for pair in zip(got, expected, strict=True):
        assert_close(*pair, 2 * most)


def test_a_wide_convolution_equals_the_interpreter():
    rng, graph = np.random.default_rng(0), Graph()
    x, w = graph.input(rng.normal(size=(15, 7, 29))), graph.input(rng.normal(size=(129, 15, 3, 3)))
    y = graph.conv(x, w, None, (1, 1), (1, 1), 1)
    assert "packed" in graph.explain(y)
    graph.check(y)
