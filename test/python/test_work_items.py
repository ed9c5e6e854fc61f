"""Large kernels have work for many threads, and only busy threads get scratch."""

import re

import numpy as np
import pytest

from graphs import Graph, Grid, assert_close


def assert_shared_out(graph, *results):
    counts = re.findall(r"[MG]FLOP.*, (\d+) work items", graph.explain(*results))
    assert counts
    assert min(map(int, counts)) >= 8, graph.explain(*results)
    got = graph.run(*results, threads=1)
    np.testing.assert_array_equal(graph.run(*results, threads=5), got)
    return got


@pytest.mark.parametrize(
    ("batch", "clauses", "dtype"),
    [((2,), "vector", np.float64), ((), "", np.float64), ((3,), "", np.float32)],
)
def test_a_round_trip_of_a_few_fields(batch, clauses, dtype):
    graph, grid = Graph(dtype), Grid("legendre_gauss", 128, 256)
    x = graph.input(np.random.default_rng(0).normal(size=(*batch, *grid.shape)))
    once = graph.isht(graph.sht(x, grid, 120, 120, clauses), grid, clauses)
    got = assert_shared_out(graph, once)
    graph.arrays[0] = got
    assert_close(graph.run(once), got, 1e4 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((181, 4000), [0, 1]),
        ((3, 181, 1361), [1, 2]),
        ((16, 181, 360), [1, 2]),
        ((2, 3, 5, 30011), [0, 1, 2, 3]),
        ((777777,), [0]),
        ((2, 500000), [1]),
        ((10010, 100), [0]),
        ((5, 4004, 70), [0, 1]),
    ],
)
@pytest.mark.parametrize("kind", ["sum", "mean", "max"])
def test_a_reduction_onto_a_few_values(shape, axes, kind):
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    x = graph.map("math.tanh", graph.input(rng.normal(size=shape) + 0.3))
    kept = [extent for axis, extent in enumerate(shape) if axis not in axes]
    got = assert_shared_out(graph, graph.op(f"reduce {kind}", [x], f"axes {axes}", kept))
    expected = getattr(np, kind)(np.tanh(graph.arrays[0].astype(float)), axis=tuple(axes))
    assert_close(got, expected, 1e-6)


def test_a_long_sum_of_products_with_a_broadcast_factor():
    rng, graph = np.random.default_rng(0), Graph()
    x, w = graph.input(rng.normal(size=(3, 400000))), graph.input(rng.normal(size=400000))
    got = assert_shared_out(graph, graph.op('einsum "ij,j->i"', [x, w], "", (3,)))
    assert_close(got, graph.arrays[0] @ graph.arrays[1], 1e-12)


def test_scratch_is_held_only_for_the_threads_that_get_work():
    graph, grid = Graph(), Grid("legendre_gauss", 128, 256)
    x = graph.input(np.random.default_rng(0).normal(size=grid.shape))
    y = graph.isht(graph.sht(x, grid, 128, 128), grid)
    plan = graph.explain(y, threads=500)
    steps = re.findall(r"(\d+) work items, (.*) of scratch a thread", plan)
    assert re.search(r"scratch (\d+) x (.*)\)", plan).groups() in steps
    assert max(int(items) for items, _ in steps) < 500
    np.testing.assert_array_equal(graph.run(y, threads=40), graph.run(y, threads=1))
