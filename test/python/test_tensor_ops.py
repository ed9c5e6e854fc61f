"""Products, copies and reductions, against NumPy and the interpreter."""

import numpy as np
import pytest

import sphere
from graphs import Graph, assert_close, pick, random_options

EQUATIONS = [
    *("ij,jk->ik", "ij,kj->ik", "ji,jk->ki", "ij,j->i", "i,ij->j", "i,i->", "i,j->ij", "ij,ij->ij"),
    *("bij,bjk->bik", "ikn,kjn->ijn", "oc,bchw->bohw", "bohw,bchw->oc", "gock,bgckw->bgow"),
    *("ij->ji", "ii->i", "ii", "ijk->j", "iij,jk->k", "ij,kl->il", ",ij->ij", "ba,Ab"),
    *("ij,jk,kl->il", "ab,cd,bc,d->a", "...j,jk->...k", "i...,...->i...", "akc,ckw->aw"),
]


@pytest.mark.parametrize("equation", EQUATIONS)
@pytest.mark.parametrize("seed", range(2))
def test_einsum(equation, seed):
    rng = np.random.default_rng([seed, *equation.encode()])
    terms = [term.replace("...", "YZ") for term in equation.split("->")[0].split(",")]
    letters = sorted(set("".join(terms)))
    choices = [1, 2, 5, 19, 70] if len(letters) < 4 else [1, 2, 3, 9]
    extents = {letter: pick(rng, choices) for letter in letters}
    graph = Graph([np.float64, np.float32][seed])
    arrays = [rng.uniform(0.5, 1.5, [extents[letter] for letter in term]) for term in terms]
    expected = np.einsum(equation, *arrays)
    y = graph.op(f'einsum "{equation}"', [graph.input(a) for a in arrays], "", np.shape(expected))
    assert_close(graph.check(y, **random_options(rng)), expected, [1e-13, 2e-6][seed])


@pytest.mark.parametrize(
    ("shape", "axis", "outputs"),
    [((7,), -1, 3), ((301, 677), -1, 45), ((2, 677, 3, 50), 1, 13), ((5, 3001), 0, 130)],
)
def test_linear_and_its_adjoint(shape, axis, outputs):
    rng = np.random.default_rng(0)
    x, w, b = (rng.normal(size=s) for s in (shape, (outputs, shape[axis]), outputs))
    expected = np.moveaxis(np.moveaxis(x, axis, -1) @ w.T + b, -1, axis)
    cotangent = rng.normal(size=expected.shape)
    graph = Graph()

    def linear(shape, *arrays):
        return graph.op("linear", [graph.input(a) for a in arrays], f"axis {axis}", shape)

    y, unbiased, back = graph.check(
        linear(expected.shape, x, w, b), linear(expected.shape, x, w), linear(shape, cotangent, w.T)
    )
    assert_close(y, expected, 1e-13)
    assert np.sum(unbiased * cotangent) == pytest.approx(np.sum(x * back), rel=1e-11)


@pytest.mark.parametrize("kind", ["sum", "mean", "product", "max", "min"])
@pytest.mark.parametrize("axes", [(), (0,), (-1,), (1, 0), (0, 2), (0, 1, 2)])
def test_reduce(kind, axes):
    x = np.random.default_rng(0).uniform(0.5, 1.5, (3, 4, 21)) * (-1 if kind == "max" else 1)
    expected = getattr(np, kind.replace("product", "prod"))(x, axis=axes)
    graph = Graph()
    y = graph.op(f"reduce {kind}", [graph.input(x)], f"axes {list(axes)}", expected.shape)
    assert_close(graph.check(y), expected, 1e-13)


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_a_nan_survives_max_and_min(target):
    graph = Graph(np.float32)
    x = graph.input([[1, np.nan, 3], [4, 5, 6]])
    high, low = graph.run(
        graph.op("reduce max", [x], "axes [1]", [2]),
        graph.op("reduce min", [x], "axes [0]", [3]),
        target=target,
    )
    np.testing.assert_array_equal(high, [np.nan, 6])
    np.testing.assert_array_equal(low, [1, np.nan, 3])


def test_a_long_sum_keeps_its_digits_in_f32():
    graph = Graph(np.float32)
    y = graph.op("reduce mean", [graph.input(np.full(5_000_001, 0.1))], "axes [0]", [])
    assert graph.run(y) == np.float32(0.1)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_slices_and_concatenation_copy_exactly(axis):
    x = np.random.default_rng(0).normal(size=(23, 23, 23))
    graph = Graph()
    source = graph.input(x)
    ranges = [(3, 22, 1), (1, 23, 5), (7, 7, 1), (22, 23, 9)]
    arrays = [np.take(x, range(*r), axis) for r in ranges]
    parts = [
        graph.op("slice", [source], "axis {} from {} to {} step {}".format(axis, *r), a.shape)
        for r, a in zip(ranges, arrays, strict=True)
    ]
    expected = np.concatenate(arrays, axis)
    y = graph.op("concat", parts, f"axis {axis}", expected.shape)
    np.testing.assert_array_equal(graph.check(y), expected)


def test_a_reshape_and_the_parts_of_complex_numbers_are_those_of_numpy():
    x = np.arange(24.0).reshape(4, 6)
    graph = Graph()
    pairs = graph.op("reshape", [graph.input(x)], "", (3, 4, 2))
    joined = graph.op("as_complex", [pairs], "", (3, 4), graph.complex)
    got = graph.check(pairs, joined, graph.op("as_real", [joined], "", (3, 4, 2)))
    expected = [x.reshape(3, 4, 2), x.view(complex).reshape(3, 4), x.reshape(3, 4, 2)]
    for pair in zip(got, expected, strict=True):
        np.testing.assert_array_equal(*pair)


def test_broadcast_repeats_and_permutes():
    x = np.arange(15.0).reshape(3, 5)
    graph = Graph()
    y = graph.op("broadcast", [graph.input(x)], "axes [-1, 0]", (5, 2, 3))
    np.testing.assert_array_equal(graph.check(y), np.broadcast_to(x.T[:, None], (5, 2, 3)))


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_empty_tensors(target):
    graph = Graph()
    x, w = graph.input(np.zeros((3, 0))), graph.input(np.zeros((2, 0)))
    product, empty, ones = graph.run(
        graph.op("linear", [x, w, graph.input([1, 2])], "", (3, 2)),
        graph.map("math.exp", x),
        graph.op("reduce product", [x], "axes [1]", [3]),
        target=target,
    )
    assert product.tolist() == [[1, 2]] * 3
    assert empty.shape == (3, 0)
    assert ones.tolist() == [1] * 3


def test_results_that_are_arguments_constants_or_each_other():
    graph = Graph()
    x = graph.input([1, 2, 3, 4])
    constant = graph.add("arith.constant dense<[5.0, 6.0]> : TYPE", [2])
    y = graph.map("arith.negf", x)
    results = graph.check(x, constant, y, y, graph.op("reshape", [y], "", (2, 2)))
    negated = [-1, -2, -3, -4]
    assert [r.ravel().tolist() for r in results] == [[1, 2, 3, 4], [5, 6], *[negated] * 3]


def test_sums_are_adjoint_to_broadcasts_and_slices_to_concatenation():
    rng = np.random.default_rng(0)
    x, row, part = (rng.normal(size=shape) for shape in [(5, 19), 19, (5, 11)])
    graph = Graph()
    source = graph.input(x)
    total, spread, sliced, padded = graph.run(
        graph.op("reduce sum", [source], "axes [0]", row.shape),
        graph.op("broadcast", [graph.input(row)], "axes [1]", x.shape),
        graph.op("slice", [source], "axis 1 from 8 to 19", part.shape),
        graph.op("concat", [graph.input(np.zeros((5, 8))), graph.input(part)], "axis 1", x.shape),
    )
    assert np.sum(total * row) == pytest.approx(np.sum(x * spread), rel=1e-12)
    assert np.sum(sliced * part) == pytest.approx(np.sum(x * padded), rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("equation", ["ijhw,jkhw->ik", "ihh,jh->ij", "hw,hw->", "ih,jh,kh->ikj"])
def test_einsum_over_last_axes_of_one(equation, dtype):
    rng = np.random.default_rng(0)
    extents = {"i": 3, "j": 4, "k": 5, "h": 1, "w": 1}
    shapes = [[extents[letter] for letter in term] for term in equation.split("->")[0].split(",")]
    factor = 1 + 2j if dtype == np.complex128 else 1
    arrays = [factor * rng.uniform(0.5, 1.5, shape) for shape in shapes]
    graph = sphere.Graph()
    inputs = [graph.input(f"x{i}", array.shape, dtype) for i, array in enumerate(arrays)]
    graph.output("y", graph.einsum(equation, *inputs))
    assert_close(sphere.compile(graph.text())(*arrays), np.einsum(equation, *arrays), 1e-13)
