"""The coordinates of a grid, the Laplacian, the horizontal gradient and winds."""

import numpy as np
import pytest

import sphere
from derivatives import check_derivatives
from graphs import (
    GRID_KINDS,
    Graph,
    Grid,
    assert_close,
    pick,
    random_complex,
    random_options,
    shard_at_random,
)

pytestmark = [
    pytest.mark.usefixtures("without_real_nvrtc"),
    pytest.mark.filterwarnings("ignore:.*(resolves|holds) only"),
]

COORDINATES = ["latitudes", "longitudes", "weights", "degrees", "orders"]
OPS = ["winds", "vorticity_divergence", "horizontal_gradient", "laplacian"]
RADIUS = 6.37122e6


def evaluate(compute, *arrays, **options):
    graph = sphere.Graph()
    inputs = [graph.input(f"x{i}", x.shape, x.dtype) for i, x in enumerate(arrays)]
    graph.output("y", compute(graph, *inputs))
    return graph.compile(**options)(*arrays)


def draw(rng, name, dtype=np.float64):
    """Most grids have no ring on a pole, so that f64 goes through the scalar transforms."""
    kind = pick(rng, pick(rng, [GRID_KINDS, ["legendre_gauss", "cell_centred"]]))
    grid = Grid(kind, pick(rng, [2, 3, 8, 13, 20]), pick(rng, [1, 2, 7, 12, 41]))
    batch = pick(rng, [(), (), (1,), (3,), (2, 2)])
    kept = (pick(rng, [1, 2, 5, 12, 19]), pick(rng, [1, 3, 9, 19]))
    graph, radius = Graph(dtype), pick(rng, ["", "radius 2.5"])
    if name == "vorticity_divergence":
        x = graph.input(rng.normal(size=(*batch, 2, *grid.shape)))
        exact = "exact" * (kind in ("equiangular", "cell_centred") and pick(rng, [0, 0, 1]))
        clauses = f"on {grid} lmax {kept[0]} mmax {kept[1]} {radius} {exact}"
        return graph, graph.op(name, [x], clauses, (*batch, 2, *kept), graph.complex)
    c = graph.input(random_complex(rng, *batch, *[2] * (name == "winds"), *kept))
    if name == "laplacian":
        clauses = f"{radius} {pick(rng, ['', 'inverse'])}"
        return graph, graph.op(name, [c], clauses, c.shape, graph.complex)
    return graph, graph.op(name, [c], f"on {grid} {radius}", (*batch, 2, *grid.shape))


def check(graph, y, **options):
    """A result may be zero but for rounding, so the error is also measured against the input."""
    got, expected = graph.run(y, **options), graph.run(y, target="interpreter")
    tolerance = 2e-5 if graph.dtype == np.float32 else 1e-12
    assert got.shape == expected.shape
    assert np.abs(got - expected).max() <= tolerance * max(1, np.abs(expected).max()), graph.text(y)


def test_the_gauss_grid_is_that_of_numpy():
    grid = sphere.Grid("legendre_gauss", 37, 50)
    sines, weights = np.polynomial.legendre.leggauss(37)
    assert_close(np.sin(grid.latitudes()), sines[::-1], 1e-15)
    assert_close(grid.weights(), weights, 1e-13)
    assert_close(grid.longitudes(), np.radians(7.2 * np.arange(50)), 1e-15)
    assert grid.degrees().tolist() == grid.orders().tolist() == list(range(26))


@pytest.mark.parametrize("kind", GRID_KINDS)
def test_the_ops_give_the_coordinates_of_the_grid(kind):
    grid, graph = sphere.Grid(kind, 9, 12), sphere.Graph()
    for name in COORDINATES:
        graph.output(name, getattr(graph, name)(grid))
    for target in ["cpu", "interpreter"]:
        for name, got in zip(COORDINATES, graph.compile(target=target)(), strict=True):
            assert got.dtype == np.float64
            assert np.array_equal(got, getattr(grid, name)())
    field = np.random.default_rng(0).normal(size=(9, 12))
    integral = evaluate(lambda graph, x: graph.integrate(x, grid), field)
    assert_close(integral, grid.weights() @ field.sum(1) * 2 * np.pi / 12, 1e-13)


@pytest.mark.parametrize("clauses", [{}, {"lmax": 20}, {"mmax": 2}, {"exact": True}])
def test_the_degrees_and_orders_are_the_axes_of_an_analysis(clauses):
    grid, graph = sphere.Grid("equiangular", 9, 12), sphere.Graph()
    c = graph.sht(graph.input("x", (9, 12)), grid, **clauses)
    assert graph.degrees(grid, **clauses).shape + graph.orders(grid, **clauses).shape == c.shape


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("target", ["cpu", "interpreter", "cuda"])
def test_coordinates_have_the_declared_type(target, dtype):
    graph = Graph(dtype)
    y = graph.add("sphere.latitudes on <equiangular, 5 x 8> : TYPE", [5])
    assert np.array_equal(graph.run(y, target=target), dtype(np.radians([90, 45, 0, -45, -90])))


def test_coordinates_follow_a_sharded_field():
    graph, grid = Graph(), sphere.Grid("lobatto", 7, 10)
    x = graph.input(np.ones((7, 10)))
    rings = graph.add("sphere.latitudes on <lobatto, 7 x 10> : TYPE", [7])
    points = graph.add("sphere.longitudes on <lobatto, 7 x 10> : TYPE", [10])
    y = graph.op('einsum "jp,j,p->jp"', [x, rings, points], "", x.shape)
    graph.tile((3, 2), x, y)
    assert_close(graph.run(y), np.outer(grid.latitudes(), grid.longitudes()), 1e-15)
    assert all(program.bytes_sent == 0 for program in graph.programs)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (("legendre_gaus", 4, 8), "did you mean 'legendre_gauss'"),
        (("equiangular", 1, 8), "rings"),
        (("equiangular", 4, 2**64 + 8), "longitudes"),
    ],
)
def test_a_bad_grid_has_no_coordinates(grid, message):
    with pytest.raises(sphere.Error, match=message):
        sphere.Grid(*grid).latitudes()


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
@pytest.mark.parametrize("kind", ["legendre_gauss", "equiangular"])
def test_the_derivatives_are_those_of_calculus(kind, target):
    grid, a = sphere.Grid(kind, 13, 16), RADIUS
    phi, lam = np.meshgrid(grid.latitudes(), grid.longitudes(), indexing="ij")
    sin, cos = np.sin(phi), np.cos(phi)
    # Harmonics of the degrees 2 and 3, and their gradients.
    psi, chi = sin * cos * np.cos(lam), sin * cos**2 * np.sin(2 * lam)
    by_psi = np.stack([-sin * np.sin(lam), np.cos(2 * phi) * np.cos(lam)]) / a
    by_chi = np.stack([2 * sin * cos * np.cos(2 * lam), cos * (1 - 3 * sin**2) * np.sin(2 * lam)])
    wind = np.stack([-by_psi[1], by_psi[0]]) + by_chi / a
    potentials, derivatives = np.stack([psi, chi]), np.stack([-6 * psi, -12 * chi]) / a**2
    cases = [
        (psi, by_psi, lambda g, x: g.horizontal_gradient(g.sht(x, grid), grid, radius=a)),
        (wind, derivatives, lambda g, x: g.isht(g.vorticity_divergence(x, grid, radius=a), grid)),
        (derivatives + 1e-14, wind, lambda g, x: g.winds(g.sht(x, grid), grid, radius=a)),
        (potentials, derivatives, lambda g, x: g.isht(g.laplacian(g.sht(x, grid), radius=a), grid)),
        (
            derivatives + 1e-14,
            potentials,
            lambda g, x: g.isht(g.laplacian(g.sht(x, grid), radius=a, inverse=True), grid),
        ),
    ]
    for given, expected, compute in cases:
        assert_close(evaluate(compute, given, target=target), expected, 1e-13)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex128, 1e-12), (np.complex64, 2e-5)])
def test_the_analysis_undoes_the_synthesis_at_a_real_size(dtype, tolerance):
    grid = sphere.Grid("legendre_gauss", 161, 324)
    c = np.tril(random_complex(np.random.default_rng(0), 2, 161, 161)).astype(dtype)
    c[:, :, 0].imag = c[:, 0] = 0
    back = evaluate(lambda g, x: g.vorticity_divergence(g.winds(x, grid), grid), c)
    assert_close(back, c, 10 * tolerance)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", OPS)
def test_the_ops_agree_with_the_interpreter_alone_and_on_a_mesh(name, seed):
    rng = np.random.default_rng([seed, OPS.index(name)])
    graph, y = draw(rng, name, np.float32 if seed % 4 == 3 else np.float64)
    check(graph, y, **random_options(rng))
    if seed % 2 == 0:
        shard_at_random(rng, graph, y)
        check(graph, y)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", OPS)
def test_the_adjoints_are_right(name, seed):
    rng = np.random.default_rng([seed + 100, OPS.index(name)])
    graph, y = draw(rng, name)
    if seed == 1:
        shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_cuda_gives_the_same(dtype):
    graph, grid = Graph(dtype), Grid("legendre_gauss", 7, 12)
    x = graph.input(np.random.default_rng(0).normal(size=(2, 7, 12)))
    c = graph.op("vorticity_divergence", [x], f"on {grid} lmax 6", (2, 6, 6), graph.complex)
    potentials = graph.op("laplacian", [c], "inverse", c.shape, graph.complex)
    slopes = graph.op("horizontal_gradient", [potentials], f"on {grid}", (2, 2, 7, 12))
    graph.check(graph.op("winds", [c], f"on {grid}", x.shape), slopes, target="cuda")


@pytest.mark.parametrize("kind", ["legendre_gauss", "equiangular"])
def test_an_order_above_its_degree_is_ignored(kind):
    grid = sphere.Grid(kind, 9, 16)
    c = np.tril(random_complex(np.random.default_rng(0), 2, 5, 7))
    spoilt = np.where(c == 0, np.nan, c)
    for method in (sphere.Graph.winds, sphere.Graph.horizontal_gradient):
        clean, got = (evaluate(lambda g, x, f=method: f(g, x, grid), x) for x in (c, spoilt))
        assert np.array_equal(got, clean)


def test_a_wind_may_have_16_bits_or_no_samples():
    grid = sphere.Grid("legendre_gauss", 6, 12)
    wind = np.random.default_rng(0).normal(size=(2, 6, 12)).astype(np.float16)

    def analyse(graph, x):
        return graph.vorticity_divergence(x, grid)

    assert np.array_equal(evaluate(analyse, wind), evaluate(analyse, wind.astype(np.float32)))
    assert evaluate(analyse, np.zeros((0, 2, 6, 12))).shape == (0, 2, 6, 6)
