"""The CPU's sums over rings, at sizes that take several runs of panels and ragged strips."""

import re

import numpy as np
import pytest

from graphs import (
    GRID_KINDS,
    VECTOR_SHAPES,
    Graph,
    Grid,
    assert_close,
    pick,
    random_complex,
)

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")

WIDEST = (64, 32)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("batch", "clauses"),
    [
        ((), "functions recurrence"),
        ((2,), "functions recurrence"),
        ((5,), "functions recurrence"),
        ((3,), "functions table"),
        ((2,), "functions table vector"),
        ((2,), "functions recurrence vector"),
    ],
)
def test_long_sums_match_the_interpreter(batch, clauses, seed):
    rng = np.random.default_rng([seed, len(clauses), *batch])
    graph = Graph([np.float32, np.float64][(seed + len(clauses)) % 2])
    grid = Grid(pick(rng, GRID_KINDS), pick(rng, [147, 170, 203]), pick(rng, [75, 90]))
    degrees, orders = pick(rng, [149, 202, 263]), pick(rng, [17, 32, 38])
    x = graph.input(rng.normal(size=batch + grid.shape))
    c = graph.input(random_complex(rng, *batch, degrees, orders))
    results = graph.sht(x, grid, degrees, orders, clauses), graph.isht(c, grid, clauses)
    graph.check(*results, vectors=VECTOR_SHAPES[seed], threads=2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("functions", ["table", "recurrence"])
@pytest.mark.parametrize("rings", [129, 143])
def test_a_round_trip_through_ragged_strips(rings, functions, dtype):
    graph, grid = Graph(dtype), Grid("legendre_gauss", rings, 2 * rings + 1)
    clauses = f"functions {functions}"
    x = graph.input(np.random.default_rng(0).normal(size=grid.shape))
    y = graph.isht(graph.sht(x, grid, rings, rings, clauses), grid, clauses)
    assert f"in tiles of {rings}x2x{64 // graph.dtype.itemsize}" in graph.explain(y, vectors=WIDEST)
    graph.check(y, vectors=WIDEST)


@pytest.mark.parametrize("functions", ["table", "recurrence"])
def test_tiles_of_orders_that_overlap_are_one_work_item(functions):
    graph, grid = Graph(), Grid("legendre_gauss", 203, 406)
    x = graph.input(np.random.default_rng(0).normal(size=grid.shape))
    c = graph.sht(x, grid, 203, 203, f"functions {functions}")
    plan = graph.explain(c, vectors=WIDEST)
    # The width depends on the processor's caches. Neither divides 203, so the last tile overlaps.
    width, items = re.search(r"(?s)in tiles of 203x(8|16)x2.*? (\d+) work items", plan).groups()
    assert int(items) == 203 // int(width)
    alone = graph.run(c, vectors=WIDEST, threads=1)
    np.testing.assert_array_equal(graph.run(c, vectors=WIDEST, threads=26), alone)


def test_strips_that_are_stored_past_the_cache():
    graph, grid = Graph(np.float32), Grid("legendre_gauss", 100, 200)
    x = graph.input(np.random.default_rng(0).random((330, *grid.shape), np.float32))
    y = graph.isht(graph.sht(x, grid, 100, 100), grid)
    got = graph.run(y, vectors=WIDEST, threads=3)
    assert_close(got, graph.run(y, vectors=(32, 16), threads=1), 1e-5)


@pytest.mark.parametrize(("fields", "recurs"), [(1, True), (8, True), (9, False)])
def test_a_few_fields_in_f64_need_no_table(fields, recurs):
    graph, grid = Graph(), Grid("legendre_gauss", 128, 256)
    c = graph.sht(graph.input(np.zeros((fields, *grid.shape))), grid, 128, 128)
    assert ("by recurrence" in graph.explain(c)) == recurs
