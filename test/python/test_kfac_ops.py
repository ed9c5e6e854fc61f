"""The ops of K-FAC, against the interpreter, NumPy, the layers that they describe, and one rank."""

import math
import os
import re
import subprocess

import numpy as np
import pytest

from conftest import BUILD, ON_GPU
from graphs import (
    Graph,
    Grid,
    assert_close,
    pick,
    random_grid,
    random_options,
    shard_at_random,
)


def triangle(order):
    return order * (order + 1) // 2


def pack(matrices):
    return matrices[(..., *np.triu_indices(matrices.shape[-1]))]


def unpack(graph, packed, order):
    return graph.op("kfac_unpack", [packed], "", (packed.shape[0], order, order))


def inverse(graph, matrices, dampings, clause=""):
    operands = [graph.input(pack(matrices)), graph.input(dampings)]
    return graph.op("kfac_inverse", operands, clause, operands[0].shape)


def random_factor(rng, graph):
    """Of a linear layer or a convolution, or of their errors."""
    groups, channels, spatial = (int(n) for n in rng.integers([1, 1, 0], [4, 6, 4]))
    before = [int(n) for n in rng.integers(1, 5, rng.integers(3))]
    after = rng.integers(1, 20 if spatial < 3 else 7, spatial)
    x = graph.input(rng.normal(size=(*before, groups * channels, *after)))
    if rng.integers(5) == 0:
        clauses = f"axis {len(before)} groups {groups} errors"
        return graph.op("kfac_factor", [x], clauses, (groups, triangle(channels)))
    clauses = f"axis {len(before)}"
    if spatial and rng.integers(4):
        stride, dilation = rng.integers(1, 3, (2, spatial))
        taps = np.minimum(rng.integers(1, 4, spatial), (after - 1) // dilation + 1)
        clauses += f" kernel {taps.tolist()} stride {stride.tolist()} dilation {dilation.tolist()}"
        after = (after - 1 - dilation * (taps - 1)) // stride + 1
        channels *= int(taps.prod())
    positions = [*before[1:], *after]
    operands, bias = [x], int(rng.integers(2))
    if positions and rng.integers(2):
        operands.append(graph.input(rng.random(positions[: rng.integers(len(positions)) + 1])))
    clauses += f" groups {groups}" + " bias" * bias
    return graph.op("kfac_factor", operands, clauses, (groups, triangle(channels + bias)))


def random_disco_factor(rng, graph):
    groups, channels, nlon, stride = (int(n) for n in rng.integers([1, 1, 3, 1], [3, 4, 12, 4]))
    transposed, bias = (int(n) for n in rng.integers(2, size=2))
    source, target = [random_grid(rng, nlon * stride), random_grid(rng, nlon)][
        :: 1 - 2 * transposed
    ]
    basis, functions = pick(rng, [("<morlet, 2 x 2>", 4), ("<piecewise_linear, 3 x 2>", 3)])
    batch = rng.integers(1, 4, rng.integers(3))
    operands = [graph.input(rng.normal(size=(*batch, groups * channels, *source.shape)))]
    if rng.integers(2):
        operands.append(graph.input(rng.random(target.nlat)))
    clauses = (
        f"from {source} to {target} basis {basis} cutoff 0.9 groups {groups}"
        f" algorithm {pick(rng, ['direct', 'fourier'])}"
        + " transposed" * transposed
        + " bias" * bias
    )
    shape = (groups, triangle(channels * functions + bias))
    return graph.op("kfac_disco_factor", operands, clauses, shape)


@pytest.mark.parametrize("build", [random_factor, random_disco_factor])
@pytest.mark.parametrize("seed", range(14))
def test_random_factors(build, seed):
    rng = np.random.default_rng([1, seed])
    graph = Graph(pick(rng, [np.float32, np.float64]))
    factor = build(rng, graph)
    if seed % 3 == 0:
        shard_at_random(rng, graph, factor)
    # As in the layer, the noise of a function that vanishes on a whole ring is divided by 1e-9.
    is_noisy = build is random_disco_factor and graph.dtype == np.float64
    graph.check(factor, tolerance=5e-7 if is_noisy else None, **random_options(rng))


def test_random_factors_with_cuda():
    rng = np.random.default_rng(2)
    graph = Graph(np.float32)
    factors = [build(rng, graph) for build in [random_factor, random_disco_factor] * 2]
    graph.check(*factors, target="cuda")


@pytest.mark.parametrize("kind", ["conv", "disco", "transposed"])
def test_the_factor_gives_the_second_moment_of_the_layer(kind):
    """With W = [weight, bias], W A Wᵀ is the mean over the samples of Σ ω y yᵀ."""
    rng = np.random.default_rng(3)
    graph = Graph()
    fine, coarse = Grid("equiangular", 9, 12), Grid("legendre_gauss", 5, 6)
    source, target = (coarse, fine) if kind == "transposed" else (fine, coarse)
    weight = rng.normal(size=(3, 2, 3, 2) if kind == "conv" else (3, 2, 6))
    bias = rng.normal(size=3)
    x = graph.input(rng.normal(size=(4, 2, *source.shape)))
    operands = [x, graph.input(weight), graph.input(bias)]
    if kind == "conv":
        y = graph.conv(*operands, (1, 2), (2, 1), 1)
        head, clauses = "kfac_factor", "kernel [3, 2] stride [1, 2] dilation [2, 1]"
    else:
        clauses = "basis <harmonic, 3 x 2> cutoff 0.9 algorithm fourier"
        y = graph.disco(*operands, source, target, clauses, kind == "transposed")
        head, clauses = "kfac_disco_factor", f"from {source} to {target} {clauses}"
        clauses += " transposed" * (kind == "transposed")
    omega = rng.random(y.shape[2])
    factor = graph.op(head, [x, graph.input(omega)], clauses + " bias", (1, triangle(13)))
    outputs, (a,) = graph.run(y, unpack(graph, factor, 13))
    matrix = np.column_stack([weight.reshape(3, 12), bias])
    expected = np.einsum("noij,npij,i->op", outputs, outputs, omega / omega.mean()) / 4
    assert_close(matrix @ a @ matrix.T, expected, 1e-12)


@pytest.mark.skipif(ON_GPU, reason="it needs no GPU, and the check for one has no sphere-run")
@pytest.mark.parametrize("kind", ["conv", "by lags", "weighted conv", "direct", "fourier"])
@pytest.mark.parametrize(("target", "ranks"), [("cpu", 1), ("cpu", 3), ("cuda", 1)])
def test_no_factor_stores_its_features(kind, target, ranks):
    """They are nine times the input, of which a halo or a transform holds a copy or two."""
    graph, grid = Graph(np.float32), Grid("equiangular", 600, 1200)
    channels = 16 if kind == "by lags" else 4
    operands = [graph.input(np.broadcast_to(np.float32(0), (4, channels, *grid.shape)))]
    head, clauses = "kfac_factor", "kernel [3, 3]"
    if kind == "weighted conv":
        operands.append(graph.input(np.ones(598)))
    elif kind in ("direct", "fourier"):
        head = "kfac_disco_factor"
        clauses = f"from {grid} to {grid} basis <morlet, 3 x 3> algorithm {kind}"
    factor = graph.op(head, operands, clauses + " bias", (1, triangle(9 * channels + 1)))
    graph.tile((ranks, 1), operands[0])
    command = [BUILD / "bin" / "sphere-run", "-", "--explain", "--target", target]
    plan = subprocess.check_output(command, input=graph.text(factor), text=True)
    amount, prefix = re.findall(r"arena ([\d.]+) (\w?)B", plan)[0]
    copies = float(amount) * {"": 1, "k": 1e3, "M": 1e6}[prefix] / (graph.arrays[0].nbytes / ranks)
    assert copies < (2.2 if ranks > 1 or kind == "fourier" else 0.1)
    assert "symmetric" in plan


@pytest.mark.parametrize(
    ("target", "dtype", "orders"),
    [
        ("interpreter", np.float64, [1, 5]),
        ("cpu", np.float64, [1, 2, 17, 70]),
        ("cpu", np.float32, [33]),
        ("cuda", np.float64, [1, 35]),
        ("cuda", np.float32, [4]),
    ],
)
def test_inverses_exist_or_are_not_finite(target, dtype, orders):
    rng = np.random.default_rng(4)
    graph = Graph(dtype)
    results, expected = [], []
    for order in orders:
        roots = rng.normal(size=(6, order, (order + 1) // 2))
        matrices = (roots @ roots.transpose(0, 2, 1)).astype(dtype)
        matrices[1] = -matrices[1] - np.eye(order)
        dampings = np.array([0.5, 0.25, 0.5, 0.5, 0.5, 2], dtype)
        exact = np.linalg.inv(matrices + dampings[:, None, None] * np.eye(order))
        matrices[2, 0, -1], matrices[3, -1, -1], dampings[4] = np.nan, np.inf, np.nan
        for clause, good in (("", [0, 5]), ("eigen", [0, 1, 5])):
            results.append(unpack(graph, inverse(graph, matrices, dampings, clause), order))
            expected.append((exact[good], good))
    for got, (exact, good) in zip(graph.run(*results, target=target), expected, strict=True):
        assert np.isfinite(got).all(axis=(1, 2)).nonzero()[0].tolist() == good
        assert_close(got[good], exact, 2e-7 if dtype == np.float32 else 1e-11)


@pytest.mark.parametrize("seed", range(5))
def test_inverses_on_a_mesh(seed):
    rng = np.random.default_rng([5, seed])
    graph = Graph()
    roots = rng.normal(size=(rng.integers(1, 6), 7, 9))
    packed = inverse(graph, roots @ roots.transpose(0, 2, 1), rng.random(len(roots)))
    result = unpack(graph, packed, 7)
    shard_at_random(rng, graph, result)
    graph.check(result)


def test_a_missing_lapack_is_an_error_with_a_remedy(tmp_path):
    graph = Graph()
    (tmp_path / "inverse.mlir").write_text(graph.text(inverse(graph, np.ones((1, 2, 2)), [1.0])))
    result = subprocess.run(
        [BUILD / "bin" / "sphere-run", tmp_path / "inverse.mlir", "--random-inputs", "1"],
        env={**os.environ, "SPHERE_LAPACK_LIBRARY": str(tmp_path / "none.so")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "cannot load LAPACK" in result.stderr
    assert "install OpenBLAS, or set SPHERE_LAPACK_LIBRARY" in result.stderr


@pytest.mark.parametrize(("seed", "target"), [*((seed, "cpu") for seed in range(4)), (4, "cuda")])
def test_a_large_factor_of_patches_is_summed_by_lags(seed, target):
    rng = np.random.default_rng([6, seed])
    graph = Graph()
    taps, dilation = pick(rng, [([3, 2], [1, 2]), ([4, 3], [2, 1]), ([3, 1, 2], [1, 1, 1])])
    groups, stride = int(rng.integers(1, 3)), [1, *rng.integers(1, 3, len(taps) - 1).tolist()]
    channels = 128 // math.prod(taps) + 1
    extents = [int(rng.integers(50, 60)), *rng.integers(3, 6, len(taps) - 1)]
    x = graph.input(rng.normal(size=(2, groups * channels, *extents)))
    clauses = f"kernel {taps} stride {stride} dilation {dilation} groups {groups} bias"
    order = channels * math.prod(taps) + 1
    factor = graph.op("kfac_factor", [x], clauses, (groups, triangle(order)))
    assert "subf" in graph.explain(factor)
    if seed % 2:
        graph.mesh = {"batch": 3}
        graph.argument_shardings[x] = f"[{{batch}}{', {}' * (len(taps) + 1)}]"
    graph.check(factor, target=target, **random_options(rng))
