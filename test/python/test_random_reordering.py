"""Random graphs in which linear ops move: on one rank, on meshes, on a GPU and with gradients."""

import os

import numpy as np
import pytest

from derivatives import check_derivatives
from graphs import random_options
from linear_graph import list_moves, make_linear_graph

FIRST = int(os.environ.get("SPHERE_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 8)

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("meddles", [False, True])
def test_reordered_graph_matches_the_interpreter(meddles, seed):
    graph, results = make_linear_graph(seed, meddles)
    assert meddles or list_moves(graph, *results)
    graph.check(*results, tolerance=1e-10, **random_options(graph.rng))


@pytest.mark.parametrize("seed", SEEDS)
def test_reordered_graph_matches_the_interpreter_on_a_mesh(seed):
    graph, results = make_linear_graph(seed, meddles=seed % 2 == 1, sharded=True)
    graph.check(*results, tolerance=1e-10, **random_options(graph.rng))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_derivatives_of_a_reordered_graph_match_differences(seed):
    graph, results = make_linear_graph(seed, meddles=seed % 3 == 2, sharded=seed % 4 == 3)
    check_derivatives(graph.rng, graph, results, pushes=seed % 2 == 0)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
@pytest.mark.usefixtures("without_real_nvrtc")
def test_reordered_graph_matches_the_interpreter_on_cuda(seed):
    graph, results = make_linear_graph(seed, dtype=np.float32)
    graph.check(*results, tolerance=1e-4, target="cuda")


@pytest.mark.parametrize("kind", ["meddles", "sharded"])
def test_most_graphs_are_reordered_although_some_ops_or_messages_forbid_it(kind):
    graphs = [make_linear_graph(seed, **{kind: True}) for seed in range(20)]
    assert sum(bool(list_moves(graph, *results)) for graph, results in graphs) >= 12
