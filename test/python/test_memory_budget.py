"""Recomputation changes the memory of a plan, and no bit of its results."""

import re

import numpy as np
import pytest

import sphere
from derivatives import as_list, random_like
from graphs import Graph, Grid
from models import advance_forecast, run_forecast
from random_graph import make_sharded_graph

GRID = Grid("legendre_gauss", 10, 20)
FIELD_BYTES = 4 * 10 * 20 * 8


def make_deep_graph(blocks):
    rng = np.random.default_rng(0)
    graph = Graph()
    x = y = graph.input(rng.normal(size=(4, *GRID.shape)))
    for _ in range(blocks):
        filters, mix = (graph.input(rng.normal(size=s) / 4) for s in [(4, 4, 4), (4, 4)])
        hidden = graph.disco(y, filters, None, GRID, GRID, "basis <morlet, 2> cutoff 0.5")
        mixed = graph.op("linear", [graph.map("math.tanh", hidden), mix], "axis 0", y.shape)
        y = graph.map("arith.addf", y, mixed)
    return graph, x, y


def read_plan(plan):
    """The arena's bytes, and the operations."""
    found = [re.search(rf"{name} ([\d.]+) ([kM]?)", plan) for name in (", arena", "total:")]
    return [float(match[1]) * 1000 ** ["", "k", "M"].index(match[2]) for match in found]


def find_least_budget(run):
    try:
        run(0)
    except sphere.Error as error:
        return max(map(int, re.findall(r"still need (\d+)", str(error))))
    return 0


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_third_of_the_memory_takes_less_than_two_more_forward_passes(target):
    graph, _, y = make_deep_graph(16)
    options = {"derive": "vjp", "target": target}
    arena, operations = read_plan(graph.explain(y, **options))
    budget = int(arena / 3)
    plan = graph.explain(y, memory_budget=budget, **options)
    assert "computed again" in plan
    assert read_plan(plan)[0] <= 1.005 * budget
    assert read_plan(plan)[1] < operations + 2 * read_plan(graph.explain(y, target=target))[1]
    seed = [np.ones(y.shape)]
    expected = graph.run(y, extra=seed, **options)
    got = graph.run(y, extra=seed, memory_budget=budget, **options)
    for pair in zip(got, expected, strict=True):
        np.testing.assert_array_equal(*pair)


def test_a_budget_that_suffices_changes_nothing():
    graph, _, y = make_deep_graph(3)
    assert graph.explain(y, derive="vjp", memory_budget="1.5 GB") == graph.explain(y, derive="vjp")


def test_a_budget_out_of_reach_is_refused_with_one_that_is_not():
    graph, _, y = make_deep_graph(4)
    least = find_least_budget(lambda budget: graph.explain(y, derive="vjp", memory_budget=budget))
    assert FIELD_BYTES <= least < read_plan(graph.explain(y, derive="vjp"))[0]
    assert "computed again" in graph.explain(y, derive="vjp", memory_budget=least)


@pytest.mark.parametrize("budget", ["-1", "lots", "nan", "1e30", "GB"])
def test_a_budget_is_a_size(budget):
    graph, _, y = make_deep_graph(1)
    with pytest.raises(sphere.Error, match="memory_budget must be a number of bytes"):
        graph.explain(y, memory_budget=budget)


@pytest.mark.parametrize("seed", range(12))
def test_random_sharded_gradients_keep_their_bits_in_the_least_memory(seed):
    graph, results = make_sharded_graph(seed)
    rng = np.random.default_rng(seed)
    seeds = [random_like(rng, y) for y in as_list(graph.run(*results, target="interpreter"))]

    def run(budget):
        return graph.run(*results, derive="vjp", extra=seeds, memory_budget=budget)

    # A refusal gives the figure of one rank, and another may need more.
    budget, got = 0, None
    while got is None:
        try:
            got = run(budget)
        except sphere.Error as error:
            budget = int(re.search(r"still need (\d+)", str(error))[1])
    for pair in zip(got, run(None), strict=True):
        np.testing.assert_array_equal(*pair)


def test_a_trainer_takes_a_budget():
    def train(budget):
        return run_forecast((1, 1), lambda t: advance_forecast(t, 3), memory_budget=budget)[0]

    least = find_least_budget(train)
    assert least > 0
    assert train(least) == train(None)
