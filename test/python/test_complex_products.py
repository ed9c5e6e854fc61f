"""Complex einsums, and the spectral mix as one of them or as `spectral_conv`."""

import numpy as np
import pytest

from derivatives import check_derivatives
from graphs import Graph, Grid, assert_close, pick, random_complex, random_options, shard_at_random

NARROW = [
    "ij,jk->ik",
    "i,i->",
    "i,i->i",
    "ii->i",
    "ij->j",
    "ij,kj,kl->li",
    "bixy,iox->boxy",
    ",ij->ji",
]
WIDE = [
    ("bixy,iox->boxy", {"b": 2, "i": 19, "o": 37, "x": 9, "y": 21}),
    ("bixy,boxy->iox", {"b": 3, "i": 37, "o": 19, "x": 11, "y": 35}),
    ("ij,jk->ik", {"i": 33, "j": 250, "k": 700}),
    ("gacxy,gacodx->godxy", {"g": 2, "a": 3, "c": 7, "o": 5, "d": 4, "x": 3, "y": 16}),
    ("ik,jk->ij", {"i": 17, "j": 1100, "k": 13}),
]


def build_einsum(rng, graph, equation, extents):
    terms, result = equation.split("->")
    arrays = [
        random_complex(rng, *(extents[letter] for letter in term)) for term in terms.split(",")
    ]
    operands = [graph.input(array) for array in arrays]
    y = graph.op(f'einsum "{equation}"', operands, "", [extents[n] for n in result], graph.complex)
    return y, np.einsum(equation, *arrays, optimize=True)


@pytest.mark.parametrize("equation", NARROW)
def test_a_complex_einsum_and_its_derivatives(equation):
    rng, graph = np.random.default_rng(len(equation)), Graph()
    extents = {letter: int(rng.integers(1, 6)) for letter in "bijkloxy"}
    y, expected = build_einsum(rng, graph, equation, extents)
    assert_close(graph.check(y, **random_options(rng)), expected, 1e-13)
    shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y])


@pytest.mark.parametrize(("equation", "extents"), WIDE)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_wide_complex_einsum(equation, extents, dtype):
    rng, graph = np.random.default_rng([len(equation), np.dtype(dtype).itemsize]), Graph(dtype)
    y, expected = build_einsum(rng, graph, equation, extents)
    assert "complex contract" in graph.explain(y)
    assert_close(
        graph.run(y, **random_options(rng)), expected, 3e-6 if dtype == np.float32 else 1e-13
    )


@pytest.mark.usefixtures("without_real_nvrtc")
@pytest.mark.parametrize("equation", ["bixy,iox->boxy", "bixy,boxy->iox"])
def test_a_complex_einsum_on_cuda(equation):
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    y, expected = build_einsum(rng, graph, equation, {"b": 2, "i": 17, "o": 18, "x": 3, "y": 13})
    assert_close(graph.run(y, target="cuda"), expected, 3e-6)


def build_mix(rng, graph, is_einsum, channels, grid, has_bias=False):
    (inputs, outputs), degrees = channels, grid.nlat
    x = graph.input(rng.normal(size=(int(rng.integers(1, 3)), inputs, *grid.shape)))
    if not is_einsum:
        weight = graph.input(random_complex(rng, 1, inputs, outputs, degrees))
        bias = graph.input(random_complex(rng, 1, inputs, degrees, degrees)) if has_bias else None
        return graph.spectral_conv(x, weight, bias, grid, grid)
    c = graph.sht(x, grid, degrees, grid.nlon // 2 + 1)
    weight = graph.input(random_complex(rng, inputs, outputs, degrees))
    shape = (x.shape[0], outputs, *c.shape[2:])
    return graph.isht(graph.op('einsum "bixy,iox->boxy"', [c, weight], "", shape, c.element), grid)


@pytest.mark.parametrize("seed", range(6))
def test_a_wide_mix_skips_the_triangle_in_all_three_products(seed):
    rng, graph = np.random.default_rng(seed), Graph()
    rings = pick(rng, [13, 17, 19])
    grid = Grid("legendre_gauss", rings, 2 * rings + seed % 2)
    y = build_mix(rng, graph, seed % 3 == 0, rng.integers(16, 20, 2).tolist(), grid, seed == 1)
    plan = graph.explain(y, derive="vjp")
    assert plan.count("without the orders above each degree ->") == 3
    if seed >= 3:
        shard_at_random(rng, graph, y)
    options = random_options(rng)
    graph.check(y, **options)
    check_derivatives(rng, graph, [y], pushes=False, **options)


def test_an_einsum_between_transforms_takes_the_steps_of_a_spectral_convolution():
    def count_steps(is_einsum):
        graph = Graph(np.float32)
        grid = Grid("legendre_gauss", 32, 64)
        y = build_mix(np.random.default_rng(0), graph, is_einsum, (48, 48), grid)
        return [graph.explain(y, **options).count("\nstep") for options in ({}, {"derive": "vjp"})]

    assert count_steps(True) == count_steps(False)


@pytest.mark.parametrize(
    ("unit", "precision", "least", "most"),
    [("avx512_bf16", "bf16", 2e-4, 1e-2), ("amx", "bf16", 2e-4, 1e-2), ("amx", "high", 1e-6, 2e-5)],
)
def test_a_mix_on_a_matrix_unit(unit, precision, least, most):
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    y = build_mix(rng, graph, True, (35, 33), Grid("legendre_gauss", 37, 74))
    options = {"derive": "vjp", "extra": [rng.normal(size=y.shape).astype(np.float32)]}
    got = graph.run(y, matrix_unit=unit, precision=precision, **options)
    for rounded, exact in zip(got, graph.run(y, **options), strict=True):
        assert least < np.abs(rounded - exact).max() / np.abs(exact).max() < most
