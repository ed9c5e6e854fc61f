"""Random graphs exercise fusion, the reuse of buffers, and every sharding pass."""

import itertools
import os

import numpy as np
import pytest

from derivatives import check_derivatives
from graphs import random_options
from random_graph import (
    AttentionGraph,
    HarmonicGraph,
    LoopGraph,
    NarrowGraph,
    RandomGraph,
    make_sharded_graph,
)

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
@pytest.mark.parametrize("kind", [HarmonicGraph, AttentionGraph])
@pytest.mark.filterwarnings("ignore:(?s).*((resolves|holds) only|no key lies|lie elsewhere)")
def test_transforms_and_attention_among_other_ops_match_the_interpreter(kind, seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        graph, results = make_sharded_graph(seed, kind)
    else:
        graph = kind(rng)
        results = graph.finish(seed)
    graph.check(*results, tolerance=1e-9, **random_options(rng))


@pytest.mark.parametrize(
    ("target", "seed"),
    [(t, s) for t, step in (("cpu", 4), ("cuda", 32)) for s in SEEDS[: len(SEEDS) // step]],
)
@pytest.mark.filterwarnings("ignore:(?s).*((resolves|holds) only|lie elsewhere)")
@pytest.mark.usefixtures("without_real_nvrtc")
def test_graph_of_16_bits_matches_the_interpreter(target, seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        graph, results = make_sharded_graph(seed, NarrowGraph)
    else:
        graph = NarrowGraph(rng)
        results = graph.finish(seed)
    # A value near a tie may round the other way, and later ops pass that on.
    tolerance = 4 * {"bf16": 2**-7, "f16": 2**-10}[graph.narrow]
    options = random_options(rng) if target == "cpu" else {"target": target}
    graph.check(*results, tolerance=tolerance, **options)


def make_loop_graph(seed):
    """Returns the first graph after `seed` that has a loop. Those of odd seeds are sharded."""
    for attempt in itertools.count(seed, 10**6):
        if seed % 2:
            graph, results = make_sharded_graph(attempt, LoopGraph)
        else:
            graph = LoopGraph(np.random.default_rng(attempt))
            results = graph.finish(seed)
        if "scf.for" in graph.text(*results):
            return graph, results


@pytest.mark.parametrize(
    ("target", "seed"),
    [(t, s) for t, step in (("cpu", 4), ("cuda", 40)) for s in SEEDS[: len(SEEDS) // step]],
)
@pytest.mark.filterwarnings("ignore:(?s).*((resolves|holds) only|lie elsewhere)")
@pytest.mark.usefixtures("without_real_nvrtc")
def test_calls_and_loops_match_the_interpreter(target, seed):
    graph, results = make_loop_graph(seed)
    options = random_options(np.random.default_rng(seed)) if target == "cpu" else {"target": target}
    graph.check(*results, tolerance=1e-9, **options)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 16])
@pytest.mark.filterwarnings("ignore:(?s).*((resolves|holds) only|lie elsewhere)")
def test_derivatives_of_calls_and_loops_match_finite_differences(seed):
    # With room for them, the intermediate results of the trips are kept.
    options = {"memory_budget": "1GB"} if seed % 4 > 1 else {}
    check_derivatives(np.random.default_rng(seed), *make_loop_graph(seed), **options)
