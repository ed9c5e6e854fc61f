"""The ops `take`, `rfft` and `irfft`, against NumPy, on both targets and on meshes."""

import numpy as np
import pytest

import sphere
from derivatives import check_derivatives
from graphs import Graph, assert_close, pick, random_complex, random_options, shard_at_random

pytestmark = pytest.mark.usefixtures("without_real_nvrtc")


def draw_indices(rng, extent):
    """Flips, rolls, permutations, repeats and gaps."""
    every = np.arange(extent)
    choices = [every[::-1], np.roll(every, 2), rng.permutation(extent), every[:1].repeat(6)]
    choices += [rng.integers(low, extent, rng.integers(1, 40)) for low in (0, -1, -1)]
    return pick(rng, choices).tolist()


def draw_take(rng, dtype=np.float64):
    x = rng.normal(size=[pick(rng, [1, 2, 5, 17, 37]) for _ in range(rng.integers(1, 4))])
    axis = int(rng.integers(-x.ndim, x.ndim))
    indices = draw_indices(rng, x.shape[axis])
    graph = Graph(dtype)
    given = graph.input(x)
    squares = graph.arrays[0] ** 2
    extended = np.concatenate([squares, np.full_like(squares.take([0], axis), 2.5)], axis)
    expected = extended.take(indices, axis)
    clauses = f"axis {axis} at {indices}" + " fill 2.5" * (-1 in indices)
    y = graph.op("take", [graph.map("arith.mulf", given, given)], clauses, expected.shape)
    return graph, y, expected


def draw_transforms(rng, points, dtype=np.float64):
    leading = [pick(rng, [1, 3, 7]) for _ in range(rng.integers(3))]
    x, c = rng.normal(size=(*leading, points)), random_complex(rng, *leading, points // 2 + 1)
    graph = Graph(dtype)
    forward = graph.op("rfft", [graph.input(x)], "", c.shape, graph.complex)
    inverse = graph.op("irfft", [graph.input(c)], f"points {points}", x.shape)
    return graph, (forward, inverse), (np.fft.rfft(x), np.fft.irfft(c, points))


@pytest.mark.parametrize("seed", range(30))
def test_take_copies_the_listed_entries(seed):
    rng = np.random.default_rng(seed)
    graph, y, expected = draw_take(rng, [np.float32, np.float64][seed % 2])
    assert np.array_equal(graph.run(y, target="interpreter"), expected)
    assert np.array_equal(graph.run(y, **random_options(rng)), expected)
    shard_at_random(rng, graph, y)
    graph.argument_shardings = {
        x: sharding.partition(", partial")[0] for x, sharding in graph.argument_shardings.items()
    }
    assert np.array_equal(graph.run(y), expected)


@pytest.mark.parametrize("points", [1, 2, 3, 8, 17, 30, 97, 360])
def test_the_transforms_are_those_of_numpy(points):
    rng = np.random.default_rng(points)
    graph, results, expected = draw_transforms(rng, points, [np.float32, np.float64][points % 2])
    tolerance = 10 * np.finfo(graph.dtype).eps
    for got, wanted in zip(graph.check(*results, **random_options(rng)), expected, strict=True):
        assert_close(got, wanted, tolerance)
    shard_at_random(rng, graph, results[0])
    for got, wanted in zip(graph.run(*results), expected, strict=True):
        assert_close(got, wanted, tolerance)


@pytest.mark.parametrize("seed", range(6))
def test_the_derivatives_are_right_on_a_mesh(seed):
    rng = np.random.default_rng(seed)
    graph, y, _ = draw_take(rng)
    shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y])
    graph, results, _ = draw_transforms(rng, pick(rng, [1, 2, 7, 12]))
    shard_at_random(rng, graph, results[1])
    check_derivatives(rng, graph, results)


@pytest.mark.parametrize("seed", range(3))
def test_a_gpu_gives_the_same(seed):
    rng = np.random.default_rng(seed)
    graph, y, expected = draw_take(rng, np.float32)
    assert np.array_equal(graph.run(y, target="cuda"), expected)
    graph, results, _ = draw_transforms(rng, [1, 9, 12][seed], np.float32)
    graph.check(*results, target="cuda")


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_the_imaginary_parts_that_do_not_count_may_be_nan(target):
    graph, c = Graph(), np.array([1 + 0j, 2 + 1j, 3])
    expected = np.fft.irfft(c)
    c.imag[[0, 2]] = np.nan
    y = graph.op("irfft", [graph.input(c)], "points 4", [4])
    assert_close(graph.run(y, target=target), expected, 1e-15)


def test_the_builder_takes_16_bits_and_empty_axes():
    graph, x = sphere.Graph(), np.float16([[1, 2, 3, 4]])
    given = graph.input("x", x.shape, x.dtype)
    graph.output("taken", graph.take(given, -1, [3, -1], fill=0.1))
    graph.output("none", graph.take(given, 1, []))
    graph.output("filled", graph.take(graph.slice(given, 0, 0, 0), 0, [-1], fill=7))
    graph.output("spectrum", graph.rfft(given))
    taken, none, filled, spectrum = graph.compile()(x)
    assert np.array_equal(taken, np.float16([[4, 0.1]]))
    assert none.shape == (1, 0)
    assert np.array_equal(filled, np.full((1, 4), 7))
    assert spectrum.dtype == np.complex64
    assert np.array_equal(spectrum, [[10, -2 + 2j, -2]])
