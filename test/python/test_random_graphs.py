"""Random graphs exercise fusion, the reuse of buffers, and every sharding pass."""

import os

import numpy as np
import pytest

from graphs import random_options
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph

FIRST = int(os.environ.get("SPHERE_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph_matches_the_interpreter(seed):
    rng = np.random.default_rng(seed)
    graph = RandomGraph(rng)
    graph.check(*graph.finish(seed), tolerance=1e-9, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS)
def test_sharded_graph_matches_the_interpreter_and_sends_what_it_predicts(seed):
    graph, results = make_sharded_graph(seed)
    graph.check(*results, tolerance=1e-9, **random_options(np.random.default_rng(seed)))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 8])
@pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")
def test_transforms_among_other_ops_match_the_interpreter(seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        graph, results = make_sharded_graph(seed, HarmonicGraph)
    else:
        graph = HarmonicGraph(rng)
        results = graph.finish(seed)
    graph.check(*results, tolerance=1e-9, **random_options(rng))
