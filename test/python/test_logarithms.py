"""Logarithms, powers and their kin in vector code, against the C library in long double."""

import itertools

import numpy as np
import pytest

from graphs import Graph

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])

FUNCTIONS = {
    **{
        name: getattr(np, name)
        for name in ["log", "log2", "log10", "log1p", "exp2", "expm1", "sinh", "cosh"]
    },
    **{"asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh},
}


def list_special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.5, 1 - info.epsneg, 1, 1 + info.eps]
    sizes += [1.5, 2, 3, 2.0**info.nmant + 1, 2.0 ** (info.nmant + 1), 1e25, info.max, np.inf]
    return np.array([*sizes, *(-np.array(sizes)), np.nan], dtype)


def draw_any_size(rng, dtype, count):
    info = np.finfo(dtype)
    exponents = rng.integers(info.minexp - info.nmant, info.maxexp, count)
    return np.ldexp(rng.uniform(1, 1.999, count), exponents).astype(dtype)


def assert_within_ulps(got, function, operands, ulps):
    """Infinities, NaNs and the signs of zeros must be exact."""
    with np.errstate(all="ignore"):
        exact = function(*(x.astype(np.longdouble) for x in operands))
        rounded = exact.astype(got.dtype)
        unit = np.spacing(np.minimum(np.abs(rounded), np.finfo(got.dtype).max / 1.5))
        errors = np.where(np.isfinite(rounded), np.abs(got - exact) / unit, 0)
    special = ~np.isfinite(rounded)
    np.testing.assert_array_equal(got[special], rounded[special])
    assert errors.max() <= ulps, [x[errors.argmax()] for x in operands]
    np.testing.assert_array_equal(np.signbit(got[rounded == 0]), np.signbit(rounded[rounded == 0]))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_within_four_ulps(name, dtype):
    rng = np.random.default_rng(0)
    limit = np.log(np.finfo(dtype).max)
    sizes = np.concatenate(
        [
            draw_any_size(rng, dtype, 20000),
            *(rng.uniform(0, end, 20000) for end in (2, 50, 1.6 * limit)),
            limit + rng.uniform(-1, 1, 2000),
            1 + np.geomspace(1e-17, 1, 2000) * rng.choice([-1, 1], 2000),
        ]
    )
    graph = Graph(dtype)
    x = graph.input(np.concatenate([sizes, -sizes, list_special_values(dtype)]))
    y = graph.map(f"math.{name}", x)
    assert_within_ulps(graph.run(y), FUNCTIONS[name], graph.arrays, 1.5 if name == "log" else 4)
    assert "not vectorised" not in graph.explain(y)


def run_power(dtype, x, y):
    graph = Graph(dtype)
    power = graph.map("math.powf", graph.input(x), graph.input(y))
    assert "not vectorised" not in graph.explain(power)
    return graph.run(power), graph.arrays


def test_a_power_is_within_one_ulp_up_to_the_ends_of_the_range(dtype):
    rng, count = np.random.default_rng(0), 30000
    near_one = 1 + np.geomspace(10 * np.finfo(dtype).eps, 0.5, count) * rng.choice([-1, 1], count)
    x = np.concatenate([draw_any_size(rng, dtype, count), rng.uniform(0.6, 1.5, count), near_one])
    x = x.astype(dtype)[x.astype(dtype) != 1]
    y = rng.uniform(-1.2, 1.05, len(x)) * np.log(np.finfo(dtype).max) / np.log(x)
    got, operands = run_power(dtype, np.concatenate([x, -x]), np.concatenate([y, np.round(y)]))
    assert_within_ulps(got, np.power, operands, 1)


def test_a_power_has_the_special_cases_of_the_c_library(dtype):
    x, y = np.array(list(itertools.product(list_special_values(dtype), repeat=2))).T
    got, operands = run_power(dtype, x, y)
    assert_within_ulps(got, np.power, operands, 1)


def test_exact_results_are_exact(dtype):
    pairs = [(x, y) for x in range(-60, 61) for y in range(12) if abs(x**y) < 2**24]
    got, _ = run_power(dtype, *np.array(pairs).T)
    np.testing.assert_array_equal(got, [x**y for x, y in pairs])
    roots = np.arange(1000)
    np.testing.assert_array_equal(run_power(dtype, roots**2, np.full(1000, 0.5))[0], roots)
    graph, powers = Graph(dtype), np.arange(11)
    results = graph.run(
        graph.map("math.log10", graph.input(10**powers)),
        graph.map("math.log2", graph.input(2**powers)),
        graph.map("math.exp2", graph.input(powers)),
    )
    np.testing.assert_array_equal(results, [powers, powers, 2**powers])


@pytest.mark.parametrize("exponent", [1.0, 2.0, 3.0, 0.5, -1.0])
def test_a_constant_exponent(exponent, dtype):
    graph = Graph(dtype)
    x = graph.input([*np.random.default_rng(0).normal(size=999), *list_special_values(dtype)])
    y = graph.add(f"arith.constant dense<{exponent}> : TYPE", x.shape)
    got = graph.run(graph.map("math.powf", x, y))
    assert_within_ulps(got, np.power, [graph.arrays[0], np.full(x.shape, exponent)], 1.5)
