"""Random graphs exercise fusion, the reuse of buffers, and every sharding pass."""

import os

import numpy as np
import pytest

from graphs import random_options
from random_graph import RandomGraph, make_sharded_graph

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph_matches_the_interpreter(seed):
    rng = np.random.default_rng(seed)
    graph = RandomGraph(rng)
    graph.check(*graph.finish(seed), tolerance=1e-9, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS)
def test_sharded_graph_matches_the_interpreter_and_sends_what_it_predicts(seed):
    graph, results = make_sharded_graph(seed)
    graph.check(*results, tolerance=1e-9, **random_options(np.random.default_rng(seed)))
