"""The Python graph builder."""

import re

import numpy as np
import pytest

import sphere
from conftest import ROOT
from graphs import assert_close
from sphere import Basis, Graph, Grid, so3

FINE, COARSE = Grid("equiangular", 9, 16), Grid("legendre_gauss", 4, 8)


def test_it_has_every_model_op():
    names = re.findall(
        r"^#+ `sphere\.(\w+)`", (ROOT / "docs" / "reference" / "ops.md").read_text(), re.MULTILINE
    )
    assert len(names) > 30
    assert [name for name in names if not hasattr(Graph, name)] == ["disco_conv_transpose"]


def test_a_graph_of_most_ops_matches_the_interpreter():
    rng = np.random.default_rng(0)
    graph = Graph()

    def random(*shape):
        return graph.constant(rng.normal(size=shape))

    x = graph.input("x", (2, 2, 9, 16), np.float64)
    layer = {"basis": Basis("morlet", [2]), "cutoff": 0.7, "norm": "support", "rules": "v08"}
    y = graph.disco_conv(
        x, random(2, 1, 4), random(2), source=FINE, target=COARSE, groups=2, mix="before", **layer
    )
    y = graph.disco_conv(y, random(2, 2, 4), source=COARSE, target=FINE, transposed=True, **layer)
    y = graph.pad(
        1 - graph.op("math.tanh", y / 3), [1, 1, 1, 1], "geodesic", pole_rows=[True, True]
    )
    y = graph.linear(graph.conv(y, random(2, 2, 3, 3), dilation=[1, 1]), random(2, 2), axis=1)
    c = graph.sht(y, FINE, lmax=4, mmax=4, vector=True, norm="schmidt", functions="table")
    y = graph.isht(graph.as_complex(-graph.as_real(c) + graph.as_real(graph.fill(1j, c))), COARSE)
    y = graph.slice(graph.concat([y, graph.resample(x, FINE, COARSE)], 0), 3, 0, 8, 2)
    y = graph.s2_convolution(
        y, random(2, 3, 4), random(1, 3, 1, 1, 1), 2, so3.s2_equatorial_grid(n_alpha=4)
    )
    logits = graph.so3_integrate(graph.so3_rotation(y, 0.1, 0.2, 0.3))
    graph.output(
        "loss",
        graph.cross_entropy(logits, graph.constant([0.0, 1, 2, 1]))
        * graph.squared_error(x, 2 * x, FINE),
    )
    graph.output("peaks", graph.reduce("max", graph.einsum("ab,ac->bc", logits, logits), [0]))
    graph.output("factor", graph.kfac_unpack(graph.kfac_factor(x, kernel=[1, 2], bias=True)))
    field = rng.normal(size=x.shape)
    for got, expected in zip(
        graph.compile()(field), graph.compile(target="interpreter")(field), strict=True
    ):
        assert_close(got, expected, 1e-10)


def test_shardings_and_gradients():
    graph = Graph()
    graph.mesh({"polar": 1})
    x = graph.input("x", [9, 16])
    graph.shard_input("x", "[{polar}, {}]")
    graph.output(
        "slope",
        graph.gradient(graph.integrate(graph.reshard(x * x, "[{}, {polar}]"), FINE, mean=True), x),
    )
    graph.shard_output("slope", "[{polar}, {}]")
    assert graph.text().count("sphere.sharding = ") == 2
    assert sphere.compile(graph.text())(np.ones((9, 16), np.float32)).sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.integrate(x, FINE), r"(?s)test_builder\.py:\d+:1: error: .*9x16"),
        (lambda g, x: g.reduce("sum>, axes = array<i64", x, []), "expected a word.*i64'$"),
        (lambda g, x: g.einsum('i" : ', x), "einsum"),
        (lambda g, x: x + Graph().input("y", [3]), "a value of this graph"),
        (lambda g, x: g.op("arith.maximumf", x, 0.0), "as fill does from a number"),
        (lambda g, x: x * np.ones(x.shape), "Graph.constant turns an array into a value"),
        (lambda g, x: x * g.constant(np.ones((7, 1), "f")), "and 'tensor<7x1xf32>'; use broadcast"),
        (lambda g, x: g.op("math.tanh", x * 1j), "expects real operands.*sphere.real"),
        (lambda g, x: g.shard_input(x, "[{}]"), "as a string, but got Value"),
        (lambda g, x: g.shard_input("x", "[{a}]"), "has no mesh yet"),
        (lambda g, x: g.integrate(x, Grid("legendre-gauss", 9, 16)), "mean 'legendre_gauss'"),
        (lambda g, x: g.input("y", [3], np.int64), "not int64"),
        (lambda g, x: g.input("y\0z", [3]), "null character"),
    ],
)
def test_errors_leave_the_graph_usable(build, message):
    graph = Graph()
    x = graph.input("x", [3])
    with pytest.raises(sphere.Error, match=message):
        build(graph, x)
    graph.output("twice", x + x)
    assert graph.compile()(np.ones(3, np.float32)).tolist() == [2, 2, 2]
