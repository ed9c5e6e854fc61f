"""The transforms and convolutions of s2cnn against the interpreter and identities."""

import os

import numpy as np
import pytest

from graphs import (
    ANGLES,
    Graph,
    Grid,
    assert_close,
    pick,
    random_options,
    shard_at_random,
    spectrum_length,
)

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*resolves only")

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 8)
ROTATION = (0.7, 2.1, -1.3)


def random_signal(rng, group, batch, bandwidth, is_real=True):
    return rng.normal(size=(*batch, *[2 * bandwidth] * ANGLES[group], *[2] * (not is_real)))


def random_spectrum(rng, group, batch, bandwidth):
    return rng.normal(size=(spectrum_length(group, bandwidth), *batch, 2))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["forward", "inverse", "both"])
def test_a_random_transform(seed, kind):
    rng = np.random.default_rng([seed, len(kind)])
    graph, group = Graph(pick(rng, [np.float32, np.float64])), pick(rng, ["s2", "so3"])
    sizes = [1, 2, 3, 5, 8, 9, *[13, 16] * (group == "s2")]
    source, degrees, target = (pick(rng, sizes) for _ in range(3))
    degrees = min(source, degrees, target) if group == "s2" else min(degrees, 4 * source)
    batch = pick(rng, [(), (1,), (3,), (2, 2)])

    def choose_clauses():
        functions = pick(rng, ["", "functions table", "functions recurrence"])
        return f"{functions} {pick(rng, ['', 'real'])} {pick(rng, ['', 'for_grad'])}"

    if kind == "inverse":
        y = graph.input(random_spectrum(rng, group, batch, degrees))
    else:
        clauses = choose_clauses()
        x = graph.input(random_signal(rng, group, batch, source, "real" in clauses))
        y = graph.group_fft(group, x, degrees, clauses)
    if kind != "forward":
        y = graph.group_ifft(group, y, target, choose_clauses())
    if seed % 2:
        shard_at_random(rng, graph, y)
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_product_or_convolution(seed):
    rng = np.random.default_rng(seed)
    graph, group = Graph(), pick(rng, ["s2", "so3"])
    bandwidth = pick(rng, [1, 2, 4, 7])
    batch, inputs, outputs, points = (int(n) for n in rng.integers(1, 4, size=4))
    if seed % 3:
        x = graph.input(random_signal(rng, group, (batch, inputs), bandwidth + seed % 3 - 1))
        kernel = graph.input(rng.normal(size=(inputs, outputs, points)))
        angles = rng.uniform(-7, 7, size=(points, ANGLES[group]))
        y = graph.group_conv(group, x, kernel, bandwidth, angles)
    else:
        shapes = (batch, inputs), (inputs, outputs)
        spectra = (graph.input(random_spectrum(rng, group, shape, bandwidth)) for shape in shapes)
        y = graph.group_mm(group, *spectra)
    if seed % 2:
        shard_at_random(rng, graph, y)
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize("group", ["s2", "so3"])
@pytest.mark.parametrize("real", ["", "real"])
@pytest.mark.parametrize(("forward", "inverse"), [("", "for_grad"), ("for_grad", "")])
def test_the_other_weighting_gives_the_adjoint(group, real, forward, inverse):
    rng, graph = np.random.default_rng(0), Graph()
    x, f = random_signal(rng, group, (2,), 5, real), random_spectrum(rng, group, (2,), 3)
    spectrum, signal = graph.run(
        graph.group_fft(group, graph.input(x), 3, f"{real} {forward}"),
        graph.group_ifft(group, graph.input(f), 5, f"{real} {inverse}"),
    )
    assert np.vdot(spectrum, f) == pytest.approx(np.vdot(x, signal), rel=1e-11)


def test_the_two_transforms_of_the_sphere_agree():
    graph = Graph()
    x = graph.input(random_signal(np.random.default_rng(0), "s2", (), 9))
    f, c = graph.run(graph.group_fft("s2", x, 9), graph.sht(x, Grid("cell_centred", 18, 18), 9, 9))
    degree, order = np.tril_indices(9)
    scaled = np.sqrt(4 * np.pi * (2 * degree + 1)) * (f @ [1, 1j])[degree * (degree + 1) + order]
    assert_close(scaled, c[degree, order], 1e-12)


def make_matrix(alpha, beta, gamma):
    def turn(angle, first, second):
        matrix = np.tile(np.eye(3), (*np.shape(angle), 1, 1))
        matrix[..., first, first] = matrix[..., second, second] = np.cos(angle)
        matrix[..., second, first], matrix[..., first, second] = np.sin(angle), -np.sin(angle)
        return matrix

    return turn(alpha, 0, 1) @ turn(beta, 2, 0) @ turn(gamma, 0, 1)


def sample_polynomial(group, bandwidth, rotation):
    """Two features of degree 4 in the entries of `rotation`⁻¹ Q, rotated without any transform."""
    steps = np.arange(2 * bandwidth) * np.pi / bandwidth
    beta, alpha, gamma = np.meshgrid((steps + steps[1] / 2) / 2, steps, steps, indexing="ij")
    matrices = make_matrix(*rotation).T @ make_matrix(alpha, beta, gamma)
    entries = matrices[:, :, 0, :, 2] if group == "s2" else matrices.reshape(*beta.shape, 9)
    slopes = np.random.default_rng(0).normal(size=(entries.shape[-1], 2))
    return np.moveaxis((1 + entries @ slopes) ** 4, -1, 0)[None]


@pytest.mark.parametrize("group", ["s2", "so3"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 3e-6)])
def test_a_rotated_input_gives_the_rotated_output(group, dtype, tolerance):
    rng, graph = np.random.default_rng(0), Graph(dtype)
    kernel = graph.input(rng.normal(size=(2, 3, 6)))
    points = rng.uniform(-3, 3, size=(6, ANGLES[group]))
    plain, turned = (
        graph.group_conv(group, graph.input(sample_polynomial(group, 7, angles)), kernel, 5, points)
        for angles in ((0, 0, 0), ROTATION)
    )
    before, after, expected = graph.run(plain, turned, graph.rotate(plain, ROTATION))
    assert_close(after, expected, tolerance)
    assert np.abs(after - before).max() > 0.1 * np.abs(before).max()


@pytest.mark.slow
def test_a_round_trip_at_bandwidth_128_holds_at_every_order():
    f = random_spectrum(np.random.default_rng(0), "so3", (), 128)
    inverse, forward = Graph(), Graph()
    x = inverse.run(inverse.group_ifft("so3", inverse.input(f), 128, ""))
    back = forward.run(forward.group_fft("so3", forward.input(x), 128, ""))
    assert np.abs(back - f).max() < 1e-10


def test_an_s2_convolution_from_bandwidth_256_equals_one_from_32():
    rng, graph = np.random.default_rng(0), Graph()
    f = graph.input(random_spectrum(rng, "s2", (1, 2), 32))
    kernel, points = graph.input(rng.normal(size=(2, 2, 24))), rng.uniform(size=(24, 2))
    fine, coarse = graph.run(
        *(
            graph.group_conv("s2", graph.group_ifft("s2", f, b), kernel, 32, points)
            for b in (256, 32)
        )
    )
    assert_close(fine, coarse, 1e-12)


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
@pytest.mark.parametrize("group", ["s2", "so3"])
@pytest.mark.parametrize("empty", range(4), ids=["batch", "inputs", "outputs", "points"])
def test_an_empty_axis_gives_zeros_or_nothing(target, group, empty):
    rng, graph = np.random.default_rng(0), Graph()
    batch, inputs, outputs, points = (2 * (axis != empty) for axis in range(4))
    x = graph.input(random_signal(rng, group, (batch, inputs), 2))
    kernel = graph.input(np.ones((inputs, outputs, points)))
    y = graph.group_conv(group, x, kernel, 2, np.ones((points, ANGLES[group])))
    got = graph.run(graph.rotate(y, ROTATION), target=target)
    np.testing.assert_array_equal(got, np.zeros((batch, outputs, 4, 4, 4)), strict=True)
