"""The losses, against the interpreter, their formulas and their unsharded selves."""

import numpy as np
import pytest

from derivatives import check_derivatives
from graphs import GRID_KINDS, Graph, Grid, pick, random_grid, random_options, shard_at_random


def squared_error(graph, prediction, target, grid):
    return graph.op("squared_error", [prediction, target], f"on {grid}", ())


def cross_entropy(graph, logits, target, axis=-1):
    return graph.op("cross_entropy", [logits, target], f"axis {axis}", ())


def random_loss(rng, graph, kind):
    shape = tuple(int(n) for n in rng.integers(1, 6, size=rng.integers(3)))
    if kind == "squared_error":
        grid = random_grid(rng, int(rng.integers(1, 38)))
        fields = (graph.input(rng.normal(size=(*shape, *grid.shape))) for _ in range(2))
        return squared_error(graph, *fields, grid)
    axis, classes = int(rng.integers(len(shape) + 1)), pick(rng, [2, 3, 10, 37])
    logits = 5 * rng.normal(size=(*shape[:axis], classes, *shape[axis:]))
    target = rng.integers(classes, size=shape) if kind == "indices" else rng.random(logits.shape)
    axis -= logits.ndim * int(rng.integers(2))
    return cross_entropy(graph, graph.input(logits), graph.input(target), axis)


KINDS = ["squared_error", "indices", "probabilities"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_losses_match_the_interpreter_on_any_mesh(kind, seed):
    rng = np.random.default_rng(seed)
    graph = Graph(pick(rng, [np.float32, np.float64]))
    loss = random_loss(rng, graph, kind)
    graph.check(loss, **random_options(rng))
    shard_at_random(rng, graph, graph.arguments[0])
    graph.check(loss)


@pytest.mark.parametrize("kind", ["squared_error", "probabilities"])
def test_derivatives_of_losses(kind):
    rng, graph = np.random.default_rng(4), Graph()
    check_derivatives(rng, graph, [random_loss(rng, graph, kind)])


def test_losses_on_cuda():
    rng = np.random.default_rng(5)
    graph = Graph(np.float32)
    graph.check(*(random_loss(rng, graph, kind) for kind in KINDS), target="cuda")


@pytest.mark.parametrize("kind", GRID_KINDS[:3])
def test_the_squared_error_weighs_by_area(kind):
    """The mean of cos² θ is a third on the sphere, and a half over equiangular rings."""
    nodes = {
        "equiangular": np.cos(np.linspace(0, np.pi, 7)),
        "legendre_gauss": np.polynomial.legendre.leggauss(7)[0],
        "lobatto": np.r_[-1, np.polynomial.Legendre.basis(6).deriv().roots().real, 1],
    }[kind]
    graph = Graph()
    target = np.random.default_rng(0).normal(size=(3, 7, 5))
    fields = graph.input(target + nodes[:, None]), graph.input(target)
    assert graph.check(squared_error(graph, *fields, Grid(kind, 7, 5))) == pytest.approx(1 / 3)


def test_indices_are_one_hot_probabilities_and_large_logits_do_not_overflow():
    rng = np.random.default_rng(1)
    logits, labels = rng.integers(-4, 5, size=(9, 5)), rng.integers(5, size=9)
    expected = np.mean(np.log(np.exp(logits).sum(1)) - logits[range(9), labels])
    graph = Graph(np.float32)
    shifted = graph.input(logits + 1e6 * rng.integers(-3, 4, size=(9, 1)))
    losses = [cross_entropy(graph, shifted, graph.input(t)) for t in (labels, np.eye(5)[labels])]
    assert graph.check(*losses) == pytest.approx([expected] * 2, rel=1e-6)


def test_a_masked_class_does_not_count():
    graph = Graph()
    loss = cross_entropy(graph, graph.input([[0, -np.inf, 0]]), graph.input([2]))
    assert graph.check(loss) == pytest.approx(np.log(2))
    _, by_logits, by_labels = graph.run(loss, derive="value_and_gradient")
    assert (by_logits.tolist(), by_labels.tolist()) == ([[0.5, 0, -0.5]], [0])


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
@pytest.mark.parametrize("label", [-1, 3, 0.5, np.nan])
def test_an_index_that_is_no_class_gives_nan(label, target):
    graph = Graph()
    loss = cross_entropy(graph, graph.input(np.zeros((2, 3))), graph.input([1, label]))
    assert np.isnan(graph.run(loss, target=target))
