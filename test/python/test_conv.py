"""`conv` against the interpreter, NumPy, its adjoint and its unsharded self."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from graphs import MESHES, Graph, assert_close, pick, random_mesh, random_options, random_sharding


def random_conv(rng, dtype=np.float64):
    spatial, groups = pick(rng, [1, 2, 2, 3]), pick(rng, [1, 1, 2, 3])
    taps, stride, dilation = rng.integers(1, 4, size=(3, spatial)).tolist()
    extents = [d * (k - 1) + int(rng.integers(1, 9)) for k, d in zip(taps, dilation, strict=True)]
    extents[-1] += pick(rng, [0, 30, 67])
    inputs, outputs = pick(rng, [1, 2, 5]), groups * pick(rng, [1, 3, 7])
    graph = Graph(dtype)
    x = graph.input(rng.normal(size=(*pick(rng, [(), (2,), (1, 3)]), groups * inputs, *extents)))
    weight = graph.input(rng.normal(size=(outputs, inputs, *taps)))
    bias = graph.input(rng.normal(size=outputs)) if rng.integers(2) else None
    return graph, graph.conv(x, weight, bias, stride, dilation, groups)


@pytest.mark.parametrize("seed", range(40))
def test_conv_matches_the_interpreter_alone_and_sharded(seed):
    rng = np.random.default_rng(seed)
    graph, y = random_conv(rng, pick(rng, [np.float32, np.float64]))
    graph.check(y, **random_options(rng))
    graph.mesh = random_mesh(rng)
    for value in graph.arguments[: 1 + seed % 2]:
        graph.argument_shardings[value] = random_sharding(rng, graph.mesh, value.shape)
    graph.check(y)


def test_conv_is_a_grouped_cross_correlation():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(2, 6, 9, 20)), rng.normal(size=(4, 3, 2, 3))
    graph = Graph()
    y = graph.conv(graph.input(x), graph.input(weight), None, [2, 1], [1, 2], 2)
    windows = sliding_window_view(x.reshape(2, 2, 3, 9, 20), (2, 5), (3, 4))[
        :, :, :, ::2, :, :, ::2
    ]
    expected = np.einsum("ngihwkl,goikl->ngohw", windows, weight.reshape(2, 2, 3, 2, 3))
    assert_close(graph.run(y), expected.reshape(y.shape), 1e-13)


def test_the_adjoint_is_a_full_convolution_with_the_flipped_weight():
    rng = np.random.default_rng(1)
    x, weight, g = (rng.normal(size=shape) for shape in [(3, 8, 21), (4, 3, 3, 2), (4, 6, 19)])
    graph = Graph()
    y = graph.conv(graph.input(x), graph.input(weight), None, [1, 1], [1, 2], 1)
    flipped = graph.input(weight[..., ::-1, ::-1].swapaxes(0, 1))
    back = graph.conv(graph.pad(graph.input(g), [2, 2, 2, 2]), flipped, None, [1, 1], [1, 2], 1)
    forward, adjoint = graph.run(y, back)
    assert np.vdot(forward, g) == pytest.approx(np.vdot(x, adjoint), rel=1e-12)


@pytest.mark.parametrize("mesh", MESHES)
def test_a_padded_conv_on_the_globe_sends_only_its_halo(mesh):
    rng = np.random.default_rng(2)
    graph = Graph()
    x = graph.input(rng.normal(size=(4, 60, 100)))
    padded = graph.pad(x, [1, 1, 1, 1], "mode geodesic pole_rows [false, false]")
    y = graph.conv(padded, graph.input(rng.normal(size=(5, 4, 3, 3))), None, [1, 1], [1, 1], 1)
    graph.tile(mesh, x, y)
    graph.check(y)
    rim = 2 * (60 // mesh[0] + 100 // mesh[1]) + 8
    assert max(program.bytes_sent for program in graph.programs) <= 4 * rim * 8


def test_windows_are_never_stored():
    graph = Graph(np.float32)
    x = graph.input(np.ones((1, 700, 4, 5, 70)))
    first, second = (graph.input(np.ones((2, 700, 3, 3, 3))) for _ in range(2))
    results = [graph.conv(x, weight, None, [1] * 3, [1] * 3, 1) for weight in (first, second)]
    assert (graph.run(*results)[1] == 700 * 27).all()
    assert "arena 0 B" in graph.explain(*results)
