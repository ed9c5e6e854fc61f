"""The shapes of whole models: wide and awkward MLPs, and spectral mixes that skip their zeros."""

import re

import numpy as np
import pytest

from graphs import VECTOR_SHAPES, Graph, Grid, random_complex


def add_mlp(rng, graph, x, hidden):
    for outputs, is_last in ((hidden, False), (x.shape[0], True)):
        weight = graph.input(rng.normal(size=(outputs, x.shape[0])) / np.sqrt(x.shape[0]))
        operands = [x, weight, graph.input(rng.normal(size=outputs))]
        x = graph.op("linear", operands, "axis 0", (outputs, *x.shape[1:]))
        x = x if is_last else graph.map("arith.mulf", x, graph.map("math.erf", x))
    return x


@pytest.mark.parametrize("vectors", VECTOR_SHAPES)
@pytest.mark.parametrize(
    ("width", "hidden", "longitudes", "dtype"),
    [(5, 11, 37, np.float32), (45, 90, 3, np.float64), (211, 347, 181, np.float32)],
)
def test_a_block_is_one_kernel(width, hidden, longitudes, dtype, vectors):
    rng = np.random.default_rng(0)
    graph, grid = Graph(dtype), Grid("legendre_gauss", 8, longitudes)
    x = graph.input(rng.normal(size=(width, *grid.shape)))
    filters = graph.input(rng.normal(size=(width, width, 2)) / np.sqrt(width))
    mixed = graph.disco(x, filters, None, grid, grid, "basis <piecewise_linear, 3> cutoff 0.2")
    y = graph.map("arith.addf", x, add_mlp(rng, graph, mixed, hidden))
    graph.check(y, vectors=vectors)
    assert len(re.findall("^step", graph.explain(y), re.M)) == 1


@pytest.mark.parametrize("vectors", VECTOR_SHAPES)
@pytest.mark.parametrize("shape", [(9, 3, 17, 2), (35, 8, 2, 19)])
@pytest.mark.parametrize("equation", ["iolp->lopi", "iolp->ploi", "ilpo->oilp"])
def test_a_transpose_in_registers_moves_every_element(equation, shape, vectors):
    graph = Graph(np.float32)
    x = graph.input(np.arange(np.prod(shape)).reshape(shape))
    expected = np.einsum(equation, graph.arrays[0])
    y = graph.op(f'einsum "{equation}"', [x], "", expected.shape)
    np.testing.assert_array_equal(graph.run(y, vectors=vectors), expected)


def make_spectral_layer(rng, rings):
    """It is too narrow for the kernel of complex products."""
    graph, grid = Graph(), Grid("legendre_gauss", rings, 2 * rings)
    x = graph.input(rng.normal(size=(48, *grid.shape)))
    weight = graph.input(random_complex(rng, 1, 48, 15, rings))
    return graph, x, graph.spectral_conv(x, weight, None, grid, grid)


@pytest.mark.parametrize("mesh", [(1, 1), (2, 1)])
def test_a_spectral_mix_skips_only_what_no_one_reads(mesh):
    graph, x, y = make_spectral_layer(np.random.default_rng(0), 125)
    # Wider vectors take all these orders in one tile.
    plan = graph.explain(y, vectors=(32, 16))
    assert "skips the orders above each degree" in plan
    grid = Grid("legendre_gauss", 125, 250)
    # Coefficients that the graph returns are all computed, so they give the expected field.
    coefficients = Graph()
    spectrum = coefficients.sht(coefficients.input(graph.arrays[0]), grid, 125, 125)
    mixed = np.einsum("ilm,iol->olm", coefficients.run(spectrum), graph.arrays[1][0])
    fields = Graph()
    expected = fields.run(fields.isht(fields.input(mixed), grid))
    graph.tile(mesh, x, y)
    got = graph.run(y, vectors=(32, 16))
    np.testing.assert_allclose(got, expected, atol=1e-11 * np.abs(expected).max())


@pytest.mark.parametrize("vectors", VECTOR_SHAPES)
@pytest.mark.parametrize("count", [4, 8, 21, 32])
@pytest.mark.parametrize(
    ("equation", "shapes"),
    [("apn->anp", [(3, 2, 0)]), ("anp->apn", [(3, 0, 2)]), ("np,ap->anp", [(0, 2), (3, 2)])],
)
def test_pairs_are_interleaved_and_split_in_registers(equation, shapes, count, vectors):
    rng = np.random.default_rng(0)
    graph = Graph(np.float32)
    operands = [graph.input(rng.integers(99, size=[n or count for n in s])) for s in shapes]
    expected = np.einsum(equation, *graph.arrays)
    y = graph.op(f'einsum "{equation}"', operands, "", expected.shape)
    np.testing.assert_array_equal(graph.run(y, vectors=vectors), expected)
