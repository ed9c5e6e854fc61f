"""Resampling and integration."""

import numpy as np
import pytest

from graphs import (
    GRID_KINDS,
    Graph,
    Grid,
    assert_close,
    pick,
    random_grid,
    random_options,
    shard_at_random,
)

ARC = "shortest_arc"


@pytest.mark.parametrize("seed", range(40))
def test_random_resample_matches_the_interpreter(seed):
    rng = np.random.default_rng(seed)
    source, target = (random_grid(rng, pick(rng, [1, 2, 5, 8, 16, 19, 40, 67])) for _ in range(2))
    graph = Graph(pick(rng, [np.float32, np.float64]))
    batch = pick(rng, [(), (3,), (2, 5)])
    # Whole tenths keep differences away from the threshold of the spherical blend.
    x = graph.input(rng.integers(-9, 10, size=(*batch, *source.shape)) / 10)
    mode = pick(rng, ["bilinear", "bilinear_spherical"])
    graph.check(graph.resample(x, source, target, mode), **random_options(rng))


@pytest.mark.parametrize("seed", range(12))
def test_random_angles_match_the_interpreter_on_any_mesh(seed):
    rng = np.random.default_rng(seed)
    source, target = (random_grid(rng, pick(rng, [1, 2, 5, 19, 40])) for _ in range(2))
    graph = Graph()
    y = graph.resample(graph.input(rng.uniform(-9, 9, (2, *source.shape))), source, target, ARC)
    if seed % 2:
        shard_at_random(rng, graph, y)
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_angles_take_the_short_way_and_turn_with_their_field(target):
    def resample(x, *grids):
        graph = Graph()
        return graph.run(graph.resample(graph.input(x), *grids, ARC), target=target)

    y = resample([[3.1, -3.1]] * 2, Grid("equiangular", 2, 2), Grid("equiangular", 2, 4))
    assert_close(y, [[3.1, np.pi, -3.1, -np.pi]] * 2, 1e-14)

    rng = np.random.default_rng(0)
    grids = Grid("legendre_gauss", 6, 7), Grid("equiangular", 11, 16)
    x, turns = rng.uniform(-3, 3, (6, 7)), 2 * np.pi * rng.integers(-2, 3, (6, 7))
    turned, plain = (np.exp(1j * resample(each, *grids)) for each in (x + 2 + turns, x))
    assert_close(turned, plain * np.exp(2j), 1e-12)


def test_the_gradient_by_angles_is_the_adjoint_of_their_differences():
    rng = np.random.default_rng(0)
    grids = Grid("legendre_gauss", 6, 7), Grid("equiangular", 11, 16)
    x, step, cotangent = (rng.normal(size=shape) for shape in [(6, 7), (6, 7), (11, 16)])

    def run(x, **options):
        graph = Graph()
        return graph.run(graph.resample(graph.input(2 * x), *grids, ARC), **options)

    above, below = (run(x + sign * 5e-7 * step, target="interpreter") for sign in (1, -1))
    _, gradient = run(x, derive="vjp", extra=[cotangent])
    assert np.vdot(gradient, step) == pytest.approx(np.vdot(above - below, cotangent) / 2e-6, 1e-6)


def test_a_field_linear_in_colatitude_is_reproduced():
    source, target = Grid("equiangular", 9, 16), Grid("cell_centred", 13, 21)
    graph = Graph()
    x = graph.input(np.broadcast_to(np.linspace(0, np.pi, 9)[:, None], source.shape))
    expected = np.broadcast_to(np.pi * (np.arange(13)[:, None] + 0.5) / 13, target.shape)
    assert_close(graph.run(graph.resample(x, source, target)), expected, 1e-14)


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_only_a_missing_pole_takes_the_mean_of_its_ring(target):
    x = np.random.default_rng(0).normal(size=(6, 12))
    graph = Graph()
    grids = Grid("equiangular_north_pole", 6, 12), Grid("equiangular", 7, 12)
    y = graph.run(graph.resample(graph.input(x), *grids), target=target)
    assert_close(y, np.vstack([x, np.full(12, x[-1].mean())]), 1e-14)


@pytest.mark.parametrize("nlon", [1, 5])
def test_a_grid_of_one_ring(nlon):
    graph = Graph()
    x = graph.input(np.random.default_rng(0).normal(size=(2, 1, nlon)))
    source = Grid("legendre_gauss", 1, nlon)
    targets = Grid("cell_centred", 1, 7), Grid("lobatto", 4, 3)
    graph.check(*(graph.resample(x, source, target) for target in targets))


@pytest.mark.parametrize("kind", GRID_KINDS)
def test_a_constant_integrates_to_the_area(kind):
    graph, grid = Graph(), Grid(kind, 10, 19)
    x = graph.input(np.full((3, *grid.shape), 2))
    total, mean = graph.check(
        *(graph.op("integrate", [x], f"on {grid} {c}", [3]) for c in ("", "mean"))
    )
    assert_close(total, [8 * np.pi] * 3, 1e-14)
    assert_close(mean, [2] * 3, 1e-14)
