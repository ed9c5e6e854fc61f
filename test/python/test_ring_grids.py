"""HEALPix and reduced Gaussian grids, against the interpreter, identities and each other."""

import re

import numpy as np
import pytest

import sphere
from derivatives import check_derivatives
from graphs import (
    GRID_KINDS,
    Graph,
    Grid,
    RingGrid,
    assert_close,
    lead,
    pick,
    random_complex,
    random_options,
    random_ring_grid,
    shard_at_random,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(analysis goes up|orders go up)")
BATCHES = [(), (1,), (3,), (2, 3), (16,), (21,)]


def random_any_grid(rng):
    if rng.integers(2):
        return random_ring_grid(rng)
    east = pick(rng, [None, 0, 0.5, 17.25, -180])
    return Grid(pick(rng, GRID_KINDS), int(rng.integers(2, 12)), int(rng.integers(1, 24)), east)


def build_sht(rng, graph, grid, batch):
    vector = pick(rng, ["", "", "vector"])
    x = graph.input(rng.normal(size=(*batch, *[2] * bool(vector), *grid.shape)))
    degrees = int(rng.integers(1, 24))
    clauses = vector + pick(rng, ["", " norm schmidt no_phase"])
    if degrees < 4:
        clauses += " iterations 2"
    return graph.sht(x, grid, degrees, int(rng.integers(1, 24)), clauses)


def build_isht(rng, graph, grid, batch):
    vector = pick(rng, ["", "", "vector"])
    shape = (*batch, *[2] * bool(vector), *rng.integers(1, 24, size=2))
    return graph.isht(graph.input(random_complex(rng, *shape)), grid, vector)


def build_spectral_conv(rng, graph, grid, batch):
    source, target = rng.permutation(np.array([grid, random_any_grid(rng)], object))
    degrees, groups = int(rng.integers(1, 9)), int(rng.integers(1, 3))
    x = graph.input(rng.normal(size=(*batch[:1], 2 * groups, *source.shape)))
    weight = graph.input(random_complex(rng, groups, 2, 3, degrees))
    bias = rng.integers(2) and graph.input(random_complex(rng, 1, 2 * groups, degrees, degrees))
    return graph.spectral_conv(x, weight, bias, source, target)


def build_resample(rng, graph, grid, batch):
    source, target = rng.permutation(np.array([grid, random_any_grid(rng)], object))
    return graph.resample(graph.input(rng.normal(size=(*batch, *source.shape))), source, target)


def build_integrals(rng, graph, grid, batch):
    x, y = (graph.input(1 + rng.normal(size=(*batch, *grid.shape))) for _ in range(2))
    loss = graph.op("squared_error", [x, y], f"on {grid}", ())
    means = graph.op("integrate", [x], f"on {grid} {pick(rng, ['', 'mean'])}", lead(x, grid))
    return graph.op("mul", [means, loss], "", means.shape)


def build_winds(rng, graph, grid, batch):
    wind = graph.input(rng.normal(size=(*batch[:1], 2, *grid.shape)))
    shape = (*lead(wind, grid), 7, 7)
    pair = graph.op(
        "vorticity_divergence",
        [wind],
        f"on {grid} lmax 7 mmax 7 iterations {rng.integers(2)}",
        shape,
        graph.complex,
    )
    return graph.op("winds", [pair], f"on {grid}", wind.shape)


BUILDERS = [
    build_sht,
    build_isht,
    build_spectral_conv,
    build_resample,
    build_integrals,
    build_winds,
]


def draw(build, seed, dtype=np.float64):
    """One grid in five is rectangular, and starts at another longitude than 0."""
    rng, graph = np.random.default_rng([seed, BUILDERS.index(build)]), Graph(dtype)
    turned = Grid("cell_centred", 7, int(rng.integers(5, 16)), 12.5)
    grid = turned if seed % 5 == 4 else random_ring_grid(rng)
    return rng, graph, build(rng, graph, grid, pick(rng, BATCHES))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("build", BUILDERS)
def test_against_the_interpreter(build, seed):
    rng, graph, y = draw(build, seed, [np.float32, np.float64][seed % 2])
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize("seed", range(10, 15))
@pytest.mark.parametrize("build", BUILDERS)
def test_sharded(build, seed):
    rng, graph, y = draw(build, seed)
    shard_at_random(rng, graph, y)
    graph.check(y, threads=1)


@pytest.mark.parametrize("seed", range(18, 20))
@pytest.mark.parametrize("build", BUILDERS)
def test_derivatives(build, seed):
    rng, graph, y = draw(build, seed)
    if seed % 2 == 0:
        shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y], pushes=False, threads=1)


@pytest.mark.usefixtures("without_real_nvrtc")
@pytest.mark.parametrize("seed", range(20, 23))
@pytest.mark.parametrize("build", [build_sht, build_isht, build_resample])
def test_on_cuda(build, seed):
    _, graph, y = draw(build, seed, [np.float32, np.float64][seed % 2])
    graph.check(y, target="cuda")


def make_round_trip(grid, degrees, fields=2, dtype=np.float64, clauses=""):
    graph = Graph(dtype)
    x = graph.input(np.random.default_rng(0).normal(size=(fields, *grid.shape)))
    return graph, graph.isht(graph.sht(x, grid, degrees, degrees, clauses), grid)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("kind", ["octahedral", "healpix_nested"])
def test_points_split_evenly_with_their_gradient(kind, target):
    """The cuts fall inside rings, and most rings are on another rank than their mirror image."""
    graph, y = make_round_trip(RingGrid(kind, 4), 4, fields=1)
    gradient = graph.gradient(y, graph.arguments[0], seed=y)
    expected = graph.run(y, gradient)
    graph.mesh = {"polar": 3}
    graph.argument_shardings[graph.arguments[0]] = graph.result_shardings[y] = "[{}, {polar}]"
    assert_close(np.stack(graph.run(y, gradient, target=target)), expected, 1e-12)
    assert all(re.search(r"inverse fft of \d+ rings", p.explain()) for p in graph.programs)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize(("longest", "degrees"), [(190, 37), (331, 20)])
def test_every_length_of_convolution(longest, degrees, target):
    lengths = np.linspace(1, longest, 9).astype(int)
    grid = RingGrid("reduced_gauss", [*lengths, *lengths[::-1]])
    graph, y = make_round_trip(grid, degrees, 16 if target == "cpu" else 1, np.float32)
    graph.check(y, target=target)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_steps_do_not_grow_with_the_lengths(target):
    def list_steps(size):
        graph, y = make_round_trip(RingGrid("octahedral", size), size, dtype=np.float32)
        return re.findall(r"^step \d+", graph.explain(y, target=target), re.MULTILINE)

    assert len(list_steps(16)) <= 4
    assert len(list_steps(160)) <= 4


def test_a_ring_too_long_for_cuda_is_refused():
    graph, y = make_round_trip(RingGrid("reduced_gauss", [40000, 40000]), 1)
    with pytest.raises(sphere.Error, match=r"<test>:2.*bytes of shared memory, but this GPU has"):
        graph.explain(y, target="cuda")


def test_a_nan_stays_in_its_field():
    graph, y = make_round_trip(RingGrid("octahedral", 3), 3, fields=16)
    graph.arrays[0][5] = np.nan
    assert np.isnan(graph.run(y)).any(axis=1).tolist() == [field == 5 for field in range(16)]


@pytest.mark.parametrize(
    ("grid", "degrees", "iterations", "error"),
    [
        (RingGrid("octahedral", 96), 96, 0, 1e-11),
        (RingGrid("healpix", 64), 128, 0, 2e-2),
        (RingGrid("healpix_nested", 64), 128, 3, 2e-5),
    ],
    ids=str,
)
def test_analysis_undoes_synthesis(grid, degrees, iterations, error):
    c = np.tril(random_complex(np.random.default_rng(1), degrees, degrees))
    c[:, 0] = c[:, 0].real
    graph = Graph()
    field = graph.isht(graph.input(c), grid)
    back = graph.op("sht", [field], f"on {grid} iterations {iterations}", c.shape, graph.complex)
    assert_close(graph.run(back), c, error)


@pytest.mark.parametrize("seed", range(6))
def test_the_coordinates_are_those_of_the_harmonics(seed):
    """Y_21 is a multiple of sin 2φ cos λ, for the latitude φ and the longitude λ."""
    grid, graph = random_ring_grid(np.random.default_rng(seed)), Graph()
    c = np.zeros((3, 3), complex)
    c[2, 1] = -np.sqrt(8 * np.pi / 15)
    names = ["latitudes", "longitudes", "weights"]
    listed = [graph.add(f"sphere.{name} on {grid} : TYPE", grid.shape) for name in names]
    field, *coordinates = graph.run(graph.isht(graph.input(c), grid), *listed)
    for name, values in zip(names, coordinates, strict=True):
        assert np.array_equal(values, getattr(grid, name)())
    assert np.allclose(field, np.sin(2 * grid.latitudes()) * np.cos(grid.longitudes()))
    assert grid.weights().sum() == pytest.approx(2)


def test_coefficients_do_not_depend_on_the_first_longitude():
    grids = [sphere.Grid("legendre_gauss", 8, 16, east) for east in (None, 11.25, -100.5)]
    results = []
    for grid in grids:
        graph = sphere.Graph()
        graph.output("c", graph.sht(graph.input("x", grid.shape, np.float64), grid))
        field = np.cos(grid.latitudes())[:, None] ** 3 * np.sin(3 * grid.longitudes() + 1)
        results.append(sphere.compile(graph.text())(field))
    assert np.allclose(results[0], results[1:])


def test_resampling_between_first_longitudes():
    source, target = Grid("lobatto", 5, 8, 22.5), Grid("lobatto", 5, 8, -90)
    graph, x = Graph(), np.random.default_rng(0).normal(size=(5, 8))
    y = graph.check(graph.resample(graph.input(x), source, target))
    assert np.allclose(y, (np.roll(x, 2, axis=1) + np.roll(x, 3, axis=1)) / 2)


def test_bf16_fields():
    grid, graph = sphere.RingGrid("healpix_nested", 4), sphere.Graph()
    x = graph.input("x", (3, *grid.shape))
    y = graph.resample(x.astype(sphere.bfloat16), grid, sphere.RingGrid("octahedral", 4))
    graph.output("c", graph.sht(y, sphere.RingGrid("octahedral", 4)))
    field = np.random.default_rng(0).normal(size=x.shape).astype(np.float32)
    got, expected = (sphere.compile(graph.text(), target=t)(field) for t in ("cpu", "interpreter"))
    assert_close(got, expected, 1e-2)


def test_a_grid_is_still_a_tuple_of_three():
    kind, nlat, nlon = turned = sphere.Grid("lobatto", 5, 8, first_longitude=0.5)
    assert (kind, nlat, nlon) == sphere.Grid("lobatto", 5, 8) != turned
    assert turned == turned._replace() != (kind, nlat, nlon)
    assert turned._replace(nlat=7).spell() == "<lobatto, 7 x 8, first_longitude 0.5>"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sphere.RingGrid("healpix", [4]), "expected one number"),
        (lambda: sphere.RingGrid("reduced_gauss", 4), "expected a list of lengths"),
        (lambda: sphere.RingGrid("cubed", 4), "unknown ring grid 'cubed'"),
        (lambda: sphere.RingGrid("healpix_nested", 3).weights(), "a power of two"),
        (lambda: sphere.Grid("healpix", 3, 4).weights(), "write it as a sphere.RingGrid"),
    ],
)
def test_bad_grids(make, message):
    with pytest.raises(sphere.Error, match=message):
        make()
