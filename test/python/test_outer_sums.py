"""Products that sum over the points of a field, as the gradients of weights do."""

import numpy as np
import pytest

from graphs import Graph, assert_close, pick, random_options

# The equation, and the extent of each letter. Some are longer than a tile, and prime.
CASES = [
    ("noyx,niyx->oi", {"n": 3, "o": 5, "i": 7, "y": 53, "x": 29}),
    ("ot,it->io", {"o": 2, "i": 9, "t": 5003}),
    ("ngoyx,ngiyx->goi", {"n": 2, "g": 19, "o": 1, "i": 9, "y": 3, "x": 401}),
    ("oyx,iyx->oi", {"o": 331, "i": 307, "y": 2, "x": 350}),
    ("yoax,byix->aibo", {"o": 3, "a": 2, "b": 2, "i": 4, "y": 7, "x": 3}),
    ("yx,iyx->i", {"i": 13, "y": 11, "x": 17}),
]
SYMMETRIC = [
    ("niyx,njyx->ij", (3, 37, 23, 41)),
    ("gabt,gcdt->gdcab", (3, 5, 3, 2111)),
    ("ti,tj->ij", (2503, 11)),
    ("iyx,jyx->ij", (150, 2, 40)),
]
ENGINES = [("cpu", np.float32), ("cpu", np.float64), ("cuda", np.float32)]


def check(graph, equation, operands, target, rng):
    arrays = [graph.arrays[graph.arguments.index(x)].astype(float) for x in operands]
    expected = np.einsum(equation, *arrays, optimize=True)
    y = graph.op(f'einsum "{equation}"', operands, "", expected.shape)
    assert "outer products" in graph.explain(y)
    got = graph.run(y, target=target, **random_options(rng))
    assert_close(got, expected, 3e-6 if graph.dtype == np.float32 else 1e-13)
    return y, got


@pytest.mark.parametrize(("equation", "extents"), CASES)
@pytest.mark.parametrize(("target", "dtype"), ENGINES)
def test_two_operands(equation, extents, target, dtype):
    if target == "cuda":
        extents = {
            letter: min(extent, 70) if letter in "oi" else extent
            for letter, extent in extents.items()
        }
    rng = np.random.default_rng(len(equation) + np.dtype(dtype).itemsize)
    graph = Graph(dtype)
    terms = equation.split("->")[0].split(",")
    operands = [
        graph.input(rng.normal(size=[extents[letter] for letter in term])) for term in terms
    ]
    check(graph, equation, operands, target, rng)


@pytest.mark.parametrize(("equation", "shape"), SYMMETRIC)
@pytest.mark.parametrize(("target", "dtype"), ENGINES)
def test_one_operand_by_itself(equation, shape, target, dtype):
    rng = np.random.default_rng(len(equation) + np.dtype(dtype).itemsize)
    graph = Graph(dtype)
    x = graph.input(rng.normal(size=shape))
    y, _ = check(graph, equation, [x, x], target, rng)
    assert "symmetric" in graph.explain(y)


def test_the_sum_has_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    graph = Graph(np.float32)
    a, b = (graph.input(rng.normal(size=(40, 90, 180))) for _ in range(2))
    y = graph.op('einsum "oyx,iyx->oi"', [a, b], "", (40, 40))
    assert graph.run(y, threads=1).tobytes() == graph.run(y, threads=pick(rng, [2, 3])).tobytes()


def test_padding_lanes_do_not_reach_the_sum():
    """The logarithm of a lane past the row's end is not finite."""
    graph = Graph()
    x = graph.input(np.random.default_rng(0).uniform(1, 2, (3, 5, 7)))
    graph.check(graph.op('einsum "oyx,iyx->oi"', [graph.map("math.log", x), x], "", (3, 3)))
