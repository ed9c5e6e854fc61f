import math

import numpy as np
import pytest

from graphs import Graph

DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])
SPECIAL = [
    0.0,
    -0.0,
    np.inf,
    -np.inf,
    np.nan,
    1e-30,
    -1e-42,
    1e30,
    -1e30,
    88.7,
    89,
    -103,
    709.7,
    -745,
]

VECTORISED = {
    "exp": np.exp,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf),
    "sin": np.sin,
    "cos": np.cos,
}
UNARY = (
    "absf ceil floor round roundeven trunc sqrt rsqrt cbrt exp2 expm1 log log2 log10 log1p tan asin"
)
UNARY += " acos atan sinh cosh asinh acosh atanh erfc"
BINARY = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
OPS = [
    ("arith.negf", 1),
    ("math.fma", 3),
    *((f"math.{name}", 1) for name in UNARY.split()),
    *((f"math.{name}", 2) for name in ("powf", "atan2", "copysign")),
    *((f"arith.{name}", 2) for name in BINARY.split()),
]


@DTYPES
@pytest.mark.parametrize("name", VECTORISED)
def test_vector_functions_are_within_four_ulps(name, dtype):
    sizes = np.concatenate([np.linspace(0, 8, 40001), np.geomspace(1e-12, 1e9, 20001)])
    multiples = np.arange(1, 400) * np.pi / 2
    graph = Graph(dtype)
    x = graph.input(np.concatenate([sizes, -sizes, multiples, SPECIAL]))
    got = graph.run(graph.map(f"math.{name}", x))
    with np.errstate(all="ignore"):
        expected = VECTORISED[name](graph.arrays[0].astype(np.float64)).astype(dtype)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(got[~finite], expected[~finite])
    ulps = np.abs(got[finite] - expected[finite]) / np.spacing(np.abs(expected[finite]))
    assert ulps.max() <= 4, graph.arrays[0][finite][ulps.argmax()]


@DTYPES
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_every_op_matches_the_interpreter(target, dtype):
    rng = np.random.default_rng(0)
    graph = Graph(dtype)
    values = [*rng.normal(size=40), 0.5, 1.5, 2.5, -0.5, np.nan, np.inf]
    x = [graph.input(rng.permutation(values)) for _ in range(3)]
    ops = [*OPS, *((f"math.{name}", 1) for name in VECTORISED)]
    results = [graph.map(name, *x[:count]) for name, count in ops]
    pairs = zip(
        graph.run(*results, target=target), graph.run(*results, target="interpreter"), strict=True
    )
    for (name, _), (got, expected) in zip(ops, pairs, strict=True):
        np.testing.assert_allclose(got, expected, rtol=8 * np.finfo(dtype).eps, err_msg=name)


@pytest.mark.parametrize("target", ["cpu", "cuda", "interpreter"])
def test_masks_and_conversions(target):
    a = np.array([-2, -0.5, 0, 0.25, 3, np.nan, np.inf, 1, 7, -9, 2], np.float32)
    graph = Graph(np.float32)
    x = graph.input(a)
    shape = x.shape
    low, high = (graph.add(f"arith.constant dense<{v}> : TYPE", shape) for v in (-1.0, 2.0))
    pattern = np.arange(11) % 3 == 0
    listed = graph.add(f"arith.constant dense<{str(pattern.tolist()).lower()}> : TYPE", shape, "i1")
    above = graph.add(f"arith.cmpf ogt, {x.name}, {low.name} : {x.type}", shape, "i1")
    finite, nan, inf = (
        graph.add(f"math.{op} {x.name} : {x.type}", shape, "i1")
        for op in ("isfinite", "isnan", "isinf")
    )
    both = graph.add(f"arith.andi {above.name}, {finite.name} : TYPE", shape, "i1")
    either = graph.add(f"arith.ori {nan.name}, {inf.name} : TYPE", shape, "i1")
    odd = graph.add(f"arith.xori {both.name}, {listed.name} : TYPE", shape, "i1")
    wide = graph.add(f"arith.extf {x.name} : {x.type} to TYPE", shape, "f64")
    results = graph.run(
        graph.add(f"arith.select {both.name}, {x.name}, {high.name} : {both.type}, TYPE", shape),
        *(graph.add(f"arith.uitofp {m.name} : {m.type} to TYPE", shape) for m in (either, odd)),
        graph.add(f"math.clampf {x.name} to [{low.name}, {high.name}] : TYPE", shape),
        wide,
        graph.add(f"arith.truncf {wide.name} : {wide.type} to TYPE", shape),
        target=target,
    )
    kept = (a > -1) & np.isfinite(a)
    expected = [np.where(kept, a, 2), ~np.isfinite(a), kept ^ pattern, np.clip(a, -1, 2), a, a]
    for got, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_every_comparison_matches_the_interpreter(target):
    graph = Graph()
    a, b = map(graph.input, np.meshgrid([1, 2, np.nan], [1, 2, np.nan]))
    results = []
    for name in [
        "oeq",
        "ogt",
        "oge",
        "olt",
        "ole",
        "one",
        "ord",
        "ueq",
        "ugt",
        "uge",
        "ult",
        "ule",
        "une",
        "uno",
    ]:
        mask = graph.add(f"arith.cmpf {name}, {a.name}, {b.name} : {a.type}", a.shape, "i1")
        results.append(graph.add(f"arith.uitofp {mask.name} : {mask.type} to TYPE", a.shape))
    graph.check(*results, target=target)


def test_a_huge_argument_does_not_change_its_neighbours():
    x = np.random.default_rng(0).normal(size=(2, 4000))
    x[1] = np.where(np.arange(4000) % 2, 1e12, x[0])
    graph = Graph(np.float32)
    y = graph.run(graph.map("math.sin", graph.input(x)))
    np.testing.assert_array_equal(y[0, ::2], y[1, ::2])
