"""Each CUDA template against the interpreter, on sizes that take several trips of each loop."""

import os

import numpy as np
import pytest

import sphere
from graphs import Graph, Grid, assert_close, random_complex
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 16)
# The rounding of a factor must show, or no tensor core has run.
ERRORS = {"full": (0, 2e-5), "tf32": (2e-5, 2e-3), "bf16": (5e-4, 2e-2)}
ARITHMETIC = pytest.mark.parametrize(
    ("dtype", "precision"), [(np.float64, "full"), *((np.float32, name) for name in ERRORS)]
)


def check(
    graph, result, *expected_steps, precision="full", oracle="interpreter", errors=None, **options
):
    options |= {"target": "cuda", "precision": precision, "products": "fused"}
    program = sphere.Program(graph.text(result).encode(), "<test>", options)
    for step in expected_steps:
        assert step in program.explain()
    got, expected = program(*graph.arrays), graph.run(result, target=oracle)
    least, most = ERRORS[errors or precision] if graph.dtype == np.float32 else (0, 1e-11)
    assert_close(got, expected, most)
    assert np.abs(got - expected).max() >= least * np.abs(expected).max()


def normal(graph, *shape):
    return graph.input(np.random.default_rng(len(graph.arrays)).normal(size=shape))


def multiply(graph, equation, sizes):
    terms, result = equation.split("->")
    operands = [normal(graph, *map(sizes.get, term)) for term in terms.split(",")]
    return graph.op(f'einsum "{equation}"', operands, "", [sizes[label] for label in result])


@ARITHMETIC
@pytest.mark.parametrize(
    ("equation", "sizes"),
    [
        ("ik,kj->ij", {"i": 70, "j": 132, "k": 52}),
        ("bki,bjk->bij", {"b": 2, "i": 19, "j": 37, "k": 41}),
    ],
)
def test_products(equation, sizes, dtype, precision):
    graph = Graph(dtype)
    check(graph, multiply(graph, equation, sizes), "in tiles of", precision=precision)


@pytest.mark.parametrize("precision", ["full", "tf32"])
@pytest.mark.usefixtures("optimised_emulation")
@pytest.mark.slow
def test_the_largest_tile(precision):
    graph = Graph(np.float32)
    product = multiply(graph, "ik,kj->ij", {"i": 126, "j": 128 * 128 - 4, "k": 17})
    check(graph, product, "tiles of 128x128", precision=precision)


@ARITHMETIC
def test_operands_that_are_copied_straight_to_shared_memory(dtype, precision):
    graph = Graph(dtype)
    product = multiply(graph, "ki,kj->ij", {"i": 72, "j": 40, "k": 37})
    check(graph, product, "in tiles of", precision=precision)


@pytest.mark.parametrize(
    ("equation", "dtype"),
    [("ijk->kij", np.float32), ("ijkp->kjip", np.float64), ("qkji->jiqk", np.float32)],
)
@pytest.mark.usefixtures("optimised_emulation")
def test_large_transpositions_with_other_ops_around_them(equation, dtype):
    graph, sizes = Graph(dtype), {"i": 67, "j": 13, "k": 78, "p": 2, "q": 3}
    turned = multiply(graph, equation, sizes)
    y = graph.map("arith.addf", graph.map("math.tanh", turned), normal(graph, *turned.shape))
    check(graph, graph.pad(y, [0, 3]), "in tiles of")


@pytest.mark.parametrize(("points", "taps"), [((21, 18), (3, 2)), ((6, 7, 9), (2, 2, 3))])
def test_a_convolution_reads_its_padded_windows_in_place(points, taps):
    graph = Graph(np.float32)
    x = graph.pad(normal(graph, 2, 6, *points), [1, 2, 2, 0], "mode circular")
    steps = [2] + [1] * (len(taps) - 1)
    y = graph.conv(x, normal(graph, 10, 3, *taps), normal(graph, 10), steps, steps[::-1], 2)
    check(graph, graph.map("math.tanh", y), "windows", "arena 0 B")


def add_disco(graph, inputs, outputs, clauses, basis="3 x 3", functions=9, transposed=False):
    grids = [Grid("equiangular", 11, 76), Grid("legendre_gauss", 6, 38)][:: -1 if transposed else 1]
    x = normal(graph, 2, inputs, *grids[0].shape)
    weight, bias = normal(graph, outputs, inputs, functions), normal(graph, outputs)
    clauses = f"basis <harmonic, {basis}> cutoff 0.45 {clauses}"
    return graph.disco(x, weight, bias, *grids, clauses, transposed)


@ARITHMETIC
@pytest.mark.parametrize(("algorithm", "transposed"), [("fourier", False), ("direct", True)])
@pytest.mark.usefixtures("optimised_emulation")
def test_a_stencil_with_a_wide_mix(algorithm, transposed, dtype, precision):
    graph = Graph(dtype)
    y = add_disco(graph, 11, 35, f"algorithm {algorithm}", transposed=transposed)
    check(graph, y, "stencil, contract over 99", "in tiles of 64x", precision=precision)


@pytest.mark.parametrize(
    ("algorithm", "transposed", "dtype", "precision"),
    [
        ("fourier", False, np.float32, "tf32"),
        ("fourier", True, np.float64, "full"),
        ("direct", True, np.float32, "full"),
    ],
)
@pytest.mark.usefixtures("optimised_emulation")
def test_the_gradient_of_a_stencils_weights(algorithm, transposed, dtype, precision):
    graph = Graph(dtype)
    y = add_disco(graph, 17, 70, f"algorithm {algorithm}", transposed=transposed)
    gradient = graph.gradient(y, graph.arguments[1], normal(graph, *y.shape))
    check(graph, gradient, "outer products", precision=precision, oracle="cpu")
    assert "are stored" not in graph.explain(gradient, target="cuda", products="fused")


@pytest.mark.parametrize(
    ("outputs", "basis", "functions", "step"),
    [
        (125, "6 x 6", 36, "tiles of 128x128"),
        (13, "1 x 1", 1, "tiles of 16x128"),
        (2, "7 x 7", 49, "are stored"),
    ],
)
def test_stencils_with_few_and_many_functions(outputs, basis, functions, step):
    graph = Graph(np.float32)
    y = add_disco(graph, 3, outputs, "algorithm fourier", basis, functions, transposed=True)
    check(graph, y, step)


@ARITHMETIC
@pytest.mark.parametrize("is_analysis", [True, False])
@pytest.mark.usefixtures("optimised_emulation")
def test_legendre_transforms_of_several_panels(is_analysis, dtype, precision):
    """A transform is never rounded further than to tf32."""
    graph, grid = Graph(dtype), Grid("equiangular", 75, 38)
    if is_analysis:
        result = graph.sht(normal(graph, 19, *grid.shape), grid, 70, 19, "functions table")
    else:
        spectrum = graph.input(random_complex(np.random.default_rng(0), 19, 70, 19))
        result = graph.isht(spectrum, grid, "functions table")
    check(graph, result, "Legendre", precision=precision, errors={"bf16": "tf32"}.get(precision))


@pytest.mark.parametrize(
    ("grid", "degrees", "clauses"),
    [
        (Grid("legendre_gauss", 150, 290), 141, "functions table"),
        (Grid("legendre_gauss", 300, 290), 141, "functions recurrence"),
        (Grid("equiangular_north_pole", 1100, 6), 40, "functions recurrence"),
        (Grid("cell_centred", 67, 80), 38, "vector functions recurrence"),
        # Its tensors are large, and so are transposed around the recurrence.
        (Grid("legendre_gauss", 183, 366), 182, "functions recurrence"),
    ],
)
@pytest.mark.usefixtures("optimised_emulation")
def test_round_trips_that_skip_rings_and_degrees(grid, degrees, clauses):
    graph = Graph()
    orders = min(degrees, grid.nlon // 2)
    x = normal(graph, *[2] * ("vector" in clauses), *grid.shape)
    check(graph, graph.isht(graph.sht(x, grid, degrees, orders, clauses), grid, clauses))


@pytest.mark.parametrize("functions", ["table", "recurrence"])
def test_synthesis_ignores_the_zero_triangle(functions):
    graph, grid = Graph(), Grid("lobatto", 9, 16)
    graph.input(np.where(np.tri(7, dtype=bool), 1j + 1, np.nan))
    check(graph, graph.isht(graph.arguments[0], grid, f"functions {functions}"))


@pytest.mark.parametrize(
    ("kind", "shape", "axes", "step"),
    [
        ("sum", (3, 5000), [1], "teams of 256"),
        ("max", (13, 7, 70), [0, 2], "teams of 32"),
        ("min", (20, 8200), [0], "teams of 1"),
        ("sum", (70, 13), [0], "teams of 32"),
        ("mean", (5, 60, 250), [0, 1, 2], "step 1"),
    ],
)
def test_reductions(kind, shape, axes, step):
    graph = Graph(np.float32)
    kept = [extent for axis, extent in enumerate(shape) if axis not in axes]
    check(graph, graph.op(f"reduce {kind}", [normal(graph, *shape)], f"axes {axes}", kept), step)


def test_a_concatenation_of_more_tensors_than_a_launch_takes():
    graph = Graph(np.float32)
    parts = [normal(graph, 2, 1) for _ in range(520)]
    check(graph, graph.op("concat", parts, "axis 1", (2, 520)))


def test_two_inverse_transforms_do_not_share_the_spectrum_that_each_overwrites():
    graph = Graph()
    c = graph.input(random_complex(np.random.default_rng(0), 3, 3))
    graph.check(*(graph.isht(c, Grid("lobatto", 5, n)) for n in (8, 9)), target="cuda")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [RandomGraph, HarmonicGraph])
def test_random_graphs(kind, seed):
    graph = kind(np.random.default_rng(seed))
    graph.check(*graph.finish(seed), tolerance=1e-9, target="cuda", wide_indices=seed % 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs_on_meshes(seed):
    graph, results = make_sharded_graph(seed, [RandomGraph, HarmonicGraph][seed % 3 == 2])
    graph.check(*results, tolerance=1e-9, target="cuda", transport=["best", "host"][seed % 2])
