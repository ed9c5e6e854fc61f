"""Resampling and integration."""

import numpy as np
import pytest

from graphs import GRID_KINDS, Graph, Grid, assert_close, pick, random_grid, random_options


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
