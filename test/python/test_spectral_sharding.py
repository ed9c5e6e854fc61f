"""Orders that are split by work, and transposes that share their messages."""

import re

import numpy as np
import pytest

import sphere
from graphs import Graph, Grid, on_threads, random_complex


def by_work(value):
    return f"[{'{}, ' * (len(value.shape) - 1)}{{polar by work}}]"


def make_tendency(ranks, degrees):
    """Like shallow water's: three syntheses and three analyses, which are written in turn."""
    rng, graph = np.random.default_rng(ranks), Graph()
    grid = Grid("legendre_gauss", 3 * degrees // 2, 3 * degrees)
    shapes = [(2, degrees, degrees), (degrees, degrees), (degrees, degrees)]
    potentials, *scalars = (graph.input(random_complex(rng, *shape)) for shape in shapes)
    rings = "[{polar}, {}]"
    wind, results = graph.isht(potentials, grid, "vector"), []
    for scalar in scalars:
        field = graph.reshard(graph.isht(scalar, grid), rings)
        flux = graph.map(
            "arith.mulf", wind, graph.op("broadcast", [field], "axes [1, 2]", wind.shape)
        )
        results.append(graph.sht(flux, grid, degrees, degrees, "vector"))
    energy = graph.op("reduce sum", [graph.map("arith.mulf", wind, wind)], "axes [0]", grid.shape)
    results.append(graph.sht(energy, grid, degrees, degrees))
    graph.mesh = {"polar": ranks}
    graph.argument_shardings = {value: by_work(value) for value in graph.arguments}
    graph.result_shardings = {value: by_work(value) for value in results}
    return graph, results


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_a_tendency_sends_two_messages_to_each_rank(ranks):
    graph, results = make_tendency(ranks, 22)
    graph.check(*results)
    for program in graph.programs:
        assert re.findall(r"start sending (\d+)", program.explain()) == [str(ranks - 1)] * 2


@pytest.mark.parametrize(
    ("degrees", "orders", "ranks"), [(40, 40, 3), (33, 12, 4), (9, 20, 2), (2, 2, 5), (0, 3, 2)]
)
def test_shards_by_work_have_equally_many_coefficients(degrees, orders, ranks):
    graph = sphere.Graph()
    graph.mesh({"polar": 1})
    graph.output("y", graph.input("c", (3, degrees, orders)))
    graph.shard_input("c", "[{}, {}, {polar by work}]")
    text = graph.text()
    assert "{polar by work}" in text

    def find_orders(end):
        return (
            sphere.compile(text, mesh={"polar": ranks}, communicator=end).inputs[0].shard.index[2]
        )

    parts = [np.arange(orders)[index] for index in on_threads(ranks, find_orders)]
    assert np.concatenate(parts).tolist() == list(range(orders))
    work = np.array([np.maximum(degrees - part, 0).sum() for part in parts])
    # Each of a shard's two boundaries is off by at most half an order.
    assert np.abs(work - work.mean()).max() <= degrees


@pytest.mark.parametrize("clauses", ["", "vector"])
@pytest.mark.parametrize(("degrees", "ranks"), [(20, 3), (23, 4), (26, 5)])
def test_a_transform_splits_its_orders_as_by_work_does(clauses, degrees, ranks):
    rng, graph = np.random.default_rng(0), Graph()
    grid = Grid("legendre_gauss", degrees, 2 * degrees)
    x = graph.input(rng.normal(size=(*[2] * bool(clauses), *grid.shape)))
    c = graph.sht(x, grid, degrees, degrees, clauses)
    graph.tile((ranks, 1), x)
    graph.result_shardings[c] = by_work(c)
    graph.check(c)
    assert graph.programs[0].explain().count("collective") == 1
