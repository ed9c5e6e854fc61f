"""The transforms on the sphere against the interpreter, identities and the Earth's geoid."""

import os
import re

import numpy as np
import pytest

import sphere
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

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 4)
CAN_BE_EXACT = ("equiangular", "cell_centred")


def awkward_grid(rng):
    rings = pick(rng, [2, 3, 4, 7, 12, 25, 26, 49, 51])
    return Grid(pick(rng, GRID_KINDS), rings, pick(rng, [1, 2, 3, 8, 15, 22, 32, 48, 67]))


def random_coefficients(rng, *shape):
    """Those of a real field."""
    c = np.tril(random_complex(rng, *shape))
    c[..., 0] = c[..., 0].real
    return c


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_analysis", [True, False])
def test_a_random_transform(seed, is_analysis):
    rng = np.random.default_rng([seed, is_analysis])
    graph, grid = Graph(pick(rng, [np.float32, np.float64])), awkward_grid(rng)
    degrees = int(rng.integers(2, 2 * grid.nlat))
    orders = pick(rng, [degrees, degrees, 1, 8, 16, degrees + 2])
    batch = pick(rng, [(), (1,), (3,), (2, 5)])
    clauses = f"norm {pick(rng, ['ortho', 'four_pi', 'schmidt'])}"
    clauses += pick(rng, ["", " no_phase"]) + pick(rng, ["", " rules v08"])
    clauses += pick(rng, ["", " functions table", " functions recurrence"])
    if grid.nlat > 2 and rng.integers(3) == 0:
        batch, clauses = (*batch, 2), clauses + " vector"
    if is_analysis:
        clauses += " exact" * (grid.kind in CAN_BE_EXACT and pick(rng, [True, True, False]))
        y = graph.sht(
            graph.input(rng.normal(size=batch + grid.shape)), grid, degrees, orders, clauses
        )
    else:
        y = graph.isht(graph.input(random_complex(rng, *batch, degrees, orders)), grid, clauses)
    if seed % 2:
        shard_at_random(rng, graph, y)
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_random_spectral_convolution(seed):
    rng = np.random.default_rng(seed)
    graph, source, target = Graph(), awkward_grid(rng), awkward_grid(rng)
    groups, inputs, outputs = (int(n) for n in rng.integers(1, 4, size=3))
    degrees = pick(rng, [1, 5, 8, 17])
    x = graph.input(rng.normal(size=(*pick(rng, [(), (2,)]), groups * inputs, *source.shape)))
    weight = graph.input(random_complex(rng, groups, inputs, outputs, degrees))
    bias = None
    if rng.integers(2):
        bias = graph.input(random_complex(rng, 1, groups * inputs, degrees, degrees))
    y = graph.spectral_conv(x, weight, bias, source, target)
    if seed % 4:
        shard_at_random(rng, graph, y)
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize(
    ("kind", "clauses", "degrees"),
    [
        ("legendre_gauss", "", 13),
        ("lobatto", "", 12),
        ("equiangular", "", 7),
        ("equiangular", "exact", 12),
        ("cell_centred", "", 7),
        ("cell_centred", "exact", 13),
        ("equiangular_north_pole", "", 6),
    ],
)
@pytest.mark.parametrize("vector", ["", "vector"])
@pytest.mark.filterwarnings("error")
def test_analysis_inverts_synthesis_as_far_as_the_grid_resolves(kind, clauses, degrees, vector):
    c = random_coefficients(np.random.default_rng(0), 2, degrees, degrees)
    c[:, 0] *= not vector
    graph, grid = Graph(), Grid(kind, 13, 27)
    x = graph.isht(graph.input(c), grid, vector)
    back = graph.op("sht", [x], f"on {grid} {clauses} {vector}", c.shape, graph.complex)
    assert_close(graph.run(back), c, 1e-12)
    further = graph.sht(x, grid, degrees + 1, 1, f"{clauses} {vector}")
    with pytest.warns(UserWarning, match=f"resolves only degrees up to {degrees - 1}"):
        graph.run(further, target="interpreter")


@pytest.mark.parametrize("vector", ["", "vector"])
def test_synthesis_is_the_adjoint_of_analysis_under_the_quadrature(vector):
    rng = np.random.default_rng(0)
    graph, grid = Graph(), Grid("lobatto", 11, 19)
    c, x = random_complex(rng, 2, 14, 9), graph.input(rng.normal(size=(2, *grid.shape)))
    product = graph.map("arith.mulf", x, graph.isht(graph.input(c), grid, vector))
    integrals, analysed = graph.run(
        graph.op("integrate", [product], f"on {grid}", (2,)), graph.sht(x, grid, 14, 9, vector)
    )
    degree, order = np.ogrid[:14, :9]
    weights = np.where(order == 0, 1, 2) * (degree * (degree + 1) if vector else 1)
    assert integrals.sum() == pytest.approx(np.vdot(analysed, weights * c).real, rel=1e-11)


@pytest.mark.parametrize("functions", ["table", "recurrence"])
def test_synthesis_ignores_what_is_no_coefficient(functions):
    c = random_coefficients(np.random.default_rng(0), 3, 20, 22)
    degree, order = np.ogrid[:20, :22]
    graph, grid = Graph(), Grid("legendre_gauss", 20, 30)
    clean, dirty = graph.run(
        *(
            graph.isht(graph.input(given), grid, f"functions {functions}")
            for given in (c, np.where((order > degree) | (order > 15), np.nan, c))
        )
    )
    np.testing.assert_array_equal(dirty, clean)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("nlon", "orders"), [(16, 9), (16, 11), (16, 5), (15, 8), (2, 2)])
def test_the_ffts_between_a_synthesis_and_an_analysis_cancel(nlon, orders, dtype):
    graph = Graph(dtype)
    grid = Grid("legendre_gauss", 11, nlon)
    x = graph.isht(graph.input(random_complex(np.random.default_rng(0), 3, 11, orders)), grid)
    y = graph.sht(x, grid, 10, 10)
    graph.check(y)
    assert "fft" not in graph.explain(y)
    graph.check(x, y)


@pytest.mark.parametrize(
    ("nlon", "disco_nlon", "degrees"),
    [(16, 16, 9), (16, 8, 9), (24, 8, 13), (24, 6, 5), (15, 5, 8), (15, 15, 9)],
)
@pytest.mark.parametrize("mix", ["after", "before"])
@pytest.mark.parametrize("mesh", [(1, 1), (3, 2)])
def test_a_spectral_layer_feeds_a_fourier_disco_without_ffts(nlon, disco_nlon, degrees, mix, mesh):
    """Complex weights leave imaginary parts at the orders 0 and N/2, which no real field has."""
    rng = np.random.default_rng(0)
    graph, grid = Graph(), Grid("legendre_gauss", 13, nlon)
    x = graph.input(rng.normal(size=(2, *grid.shape)))
    weight = graph.input(random_complex(rng, 1, 2, 3, degrees))
    y = graph.disco(
        graph.spectral_conv(x, weight, None, grid, grid),
        graph.input(rng.normal(size=(2, 3, 4))),
        None,
        grid,
        Grid("equiangular", 7, disco_nlon),
        f"basis <harmonic, 2 x 2> cutoff 0.6 algorithm fourier mix {mix}",
    )
    assert count_ffts(graph.explain(y)) == 2
    graph.tile(mesh, x, y)
    graph.check(y)


@pytest.mark.parametrize(("coarse", "fine"), [(16, 16), (8, 16), (6, 24), (5, 15)])
def test_a_transposed_fourier_disco_feeds_an_analysis_without_ffts(coarse, fine):
    rng = np.random.default_rng(0)
    graph, source, target = (
        Graph(),
        Grid("cell_centred", 7, coarse),
        Grid("legendre_gauss", 13, fine),
    )
    x = graph.disco(
        graph.input(rng.normal(size=(3, *source.shape))),
        graph.input(rng.normal(size=(2, 3, 4))),
        None,
        source,
        target,
        "basis <harmonic, 2 x 2> norm none cutoff 0.6 algorithm fourier mix after",
        transposed=True,
    )
    y = graph.sht(x, target, 13, 13)
    assert count_ffts(graph.explain(y)) == 1
    graph.check(y)


def count_ffts(plan):
    return sum(line.count("fft ") for line in plan.splitlines() if line.startswith("step"))


def test_a_complex_result_keeps_its_two_parts_on_one_rank():
    graph = Graph()
    x = graph.input(np.random.default_rng(0).normal(size=(5, 2)))
    y = graph.op("as_complex", [x], "", (5,), graph.complex)
    graph.tile((2, 2), x)
    np.testing.assert_array_equal(graph.run(y), graph.arrays[0] @ [1, 1j], strict=True)


def test_a_spectral_bias_reaches_orders_that_only_the_output_holds():
    rng, graph = np.random.default_rng(0), Graph()
    x = graph.input(rng.normal(size=(1, 7, 4)))
    weight, bias = (graph.input(random_complex(rng, 1, 1, n, 7)) for n in (1, 7))
    grids = Grid("legendre_gauss", 7, 4), Grid("legendre_gauss", 7, 16)
    y = graph.check(graph.spectral_conv(x, weight, bias, *grids))
    assert np.abs(np.fft.rfft(y)[..., 6]).max() > 0.1


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
@pytest.mark.parametrize("empty", range(3), ids=["batch", "inputs", "outputs"])
def test_an_empty_axis_gives_zeros_or_nothing(target, empty):
    graph, grid = Graph(), Grid("equiangular", 5, 8)
    batch, inputs, outputs = (2 * (axis != empty) for axis in range(3))
    x = graph.input(np.ones((batch, inputs, *grid.shape)))
    x = graph.isht(graph.sht(x, grid, 4, 4, "exact"), grid)
    y = graph.spectral_conv(x, graph.input(np.full((1, inputs, outputs, 3), 1j)), None, grid, grid)
    np.testing.assert_array_equal(
        graph.run(y, target=target), np.zeros((batch, outputs, *grid.shape)), strict=True
    )


@pytest.mark.slow
def test_a_round_trip_at_degree_2047():
    grid = Grid("legendre_gauss", 2048, 4096)
    c = random_coefficients(np.random.default_rng(0), 2048, 2048)
    synthesis, analysis = Graph(), Graph()
    x = synthesis.run(synthesis.isht(synthesis.input(c), grid))
    back = analysis.run(analysis.sht(analysis.input(x), grid, 2048, 2048))
    assert_close(back, c, 1e-10)


def test_the_geoid_has_its_published_spectrum():
    """The figures are ducc0's, from the EGM96 geoid of NGA and NASA."""
    path = os.environ.get("SPHERE_GEOID", "/usr/share/proj/egm96_15.gtx")
    geoid = np.roll(np.fromfile(path, ">f4", offset=40).reshape(721, 1440)[::-1], 720, axis=1)
    graph, grid = Graph(), Grid("equiangular", 721, 1440)
    coefficients = graph.sht(graph.input(geoid), grid, 720, 720, "exact")
    c, back = graph.run(coefficients, graph.isht(coefficients, grid))
    amplitudes = np.sqrt((2 * (abs(c) ** 2).sum(1) - abs(c[:, 0]) ** 2) / (4 * np.pi))
    expected = {
        **{0: 0.5801468, 1: 0.07311825, 2: 18.04149, 3: 19.05050, 4: 9.697045, 5: 7.518324},
        **{10: 2.267582, 20: 0.6134688, 50: 0.2545335, 100: 0.1228118, 180: 0.05426018},
        **{200: 0.04387151, 300: 0.0187305, 360: 0.01135223, 361: 0.007840305},
    }
    assert amplitudes[list(expected)] == pytest.approx(list(expected.values()), rel=1e-6)
    assert amplitudes[[400, 500, 719]] == pytest.approx(2.5e-8, abs=1e-8)
    signed = [39.210931 + 22.531035j, 21.884860, -32.596260 + 3.941630j, -11.621452 + 22.746118j]
    assert c[[2, 3, 3, 3], [2, 0, 1, 3]] == pytest.approx(signed, abs=1e-6)
    assert np.abs(back - geoid).max() < 5.6e-6


def test_a_complex_argument_takes_only_its_own_type():
    graph = Graph(np.float32)
    c = graph.input(np.ones((3, 3), complex))
    program = sphere.compile(graph.text(graph.isht(c, Grid("lobatto", 4, 8))))
    assert (program.inputs[0].shape, program.inputs[0].dtype) == ((3, 3), np.complex64)
    for wrong in (np.ones((3, 3)), np.ones((3, 3), complex), np.ones((3, 3, 2), np.float32)):
        with pytest.raises(sphere.Error, match="a0"):
            program(wrong)
    strided = random_complex(np.random.default_rng(0), 3, 6).astype(np.complex64)[:, ::2].T
    np.testing.assert_array_equal(program(strided), program(strided.copy()))


@pytest.mark.parametrize(("rings", "fields"), [(240, 56), (241, 56), (361, 64)])
def test_many_fields_share_each_reading_of_a_large_table(rings, fields):
    graph, grid = Graph(np.float32), Grid("legendre_gauss", rings, 720)
    c = graph.sht(graph.input(np.zeros((fields, *grid.shape))), grid, rings, rings)
    for result in (c, graph.isht(c, grid)):
        (tile,) = re.findall(r"Legendre analysis.* in tiles of (\d+)x", graph.explain(result))
        assert int(tile) >= 8
