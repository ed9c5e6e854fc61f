"""What moves and what stays among model ops. The random graphs check the numbers of many more."""

import re

import numpy as np
import pytest

from derivatives import as_list
from graphs import VARIANTS, Graph, Grid, assert_close
from linear_graph import list_moves

GRID = Grid("legendre_gauss", 12, 24)


class Builder(Graph):
    def __init__(self, dtype=np.float64):
        super().__init__(dtype)
        self.rng = np.random.default_rng(0)

    def random(self, *shape):
        return self.input(self.rng.normal(size=shape))

    def mix(self, x, count):
        weight = self.random(count, x.shape[0])
        return self.op("linear", [x, weight], "axis 0", (count, *x.shape[1:]))

    def smooth(self, x):
        return self.isht(self.sht(x, GRID, 8, 8), GRID)

    def count_operations(self, *results):
        number, unit = re.search(r"total: (\S+) (\w?)FLOP", self.explain(*results)).groups()
        return float(number) * 1000 ** ["", "k", "M", "G"].index(unit)


def test_the_plan_says_what_moved_and_costs_what_the_cheap_spelling_does():
    late, early = Builder(), Builder()
    y = late.mix(late.smooth(late.random(32, *GRID.shape)), 2)
    z = early.smooth(early.mix(early.random(32, *GRID.shape), 2))
    assert "reordered: contract over 32 of line 4 moved ahead of fft 24, " in late.explain(y)
    assert "reordered" not in early.explain(z)
    assert late.count_operations(y) == early.count_operations(z)


@pytest.mark.parametrize("variant", VARIANTS)
def test_mixes_merge_with_a_disco_layer_that_keeps_its_clauses(variant):
    graph = Builder()
    wide = graph.mix(graph.random(2, *GRID.shape), 16)
    clauses = f"basis <morlet, 2> cutoff 0.5 {variant}"
    y = graph.mix(graph.disco(wide, graph.random(16, 16, 4), None, GRID, GRID, clauses), 3)
    graph.check(y)
    (step,) = re.findall(r"step .*stencil.*", graph.explain(y))
    order = "stencil, contract over 8" if "after" in variant else "contract over 2, .* stencil"
    assert re.search(order, step)
    assert ("Fourier" in step) == ("fourier" in variant)
    assert "-> 3x12x24" in step


def test_a_long_chain_of_matrices_takes_only_products_with_a_vector():
    graph = Builder()
    product = graph.random(48, 48)
    for _ in range(40):
        factor = graph.input(graph.rng.normal(size=(48, 48)) / 7)
        product = graph.op('einsum "ij,jk->ik"', [product, factor], "", (48, 48))
    y = graph.op('einsum "ij,j->i"', [product, graph.random(48)], "", (48,))
    assert graph.count_operations(y) == pytest.approx(41 * 2 * 48**2, rel=0.01)
    assert_close(graph.run(y), np.linalg.multi_dot(graph.arrays), 1e-11)


def test_a_move_leaves_repeated_formulas_elsewhere_to_fuse():
    """A norm subtracts its mean twice. Computed once, that difference would be stored."""
    graph = Builder()
    x, level = graph.random(32, *GRID.shape), graph.random(32, *GRID.shape)
    first, second = (graph.map("arith.subf", x, level) for _ in range(2))
    total = graph.op("reduce sum", [graph.map("math.tanh", first)], "axes [1, 2]", [32])
    normed = graph.map("arith.mulf", second, graph.op("broadcast", [total], "axes [0]", x.shape))
    plan = graph.explain(normed, graph.mix(graph.smooth(x), 2))
    assert "reordered" in plan
    assert "sum (subf tanh)" in plan
    assert "map (subf mulf)" in plan


def test_a_rounding_to_16_bits_stops_a_mix_but_not_a_slice():
    graph = Builder(np.float16)
    y = graph.resample(graph.random(32, *GRID.shape), GRID, Grid("equiangular", 25, 48))
    sliced = graph.op("slice", [y], "axis 0 from 1 to 3", (2, 25, 48))
    assert not list_moves(graph, graph.mix(y, 2))
    assert list_moves(graph, sliced)
    graph.check(sliced, tolerance=2**-10)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.usefixtures("without_real_nvrtc")
def test_a_slice_takes_its_part_of_a_comparison_that_has_another_user(target):
    graph = Builder()
    x, z = graph.random(32, *GRID.shape), graph.random(32, *GRID.shape)
    above = graph.add(f"arith.cmpf ogt, {x.name}, {z.name} : {x.type}", x.shape, "i1")
    larger, smaller = (
        graph.add(f"arith.select {above.name}, {a.name}, {b.name} : {above.type}, TYPE", x.shape)
        for a, b in [(x, graph.smooth(z)), (z, x)]
    )
    y = graph.op("slice", [larger], "axis 0 from 1 to 3", (2, *GRID.shape))
    assert list_moves(graph, y, smaller)
    graph.check(y, smaller, target=target)


def test_a_gradient_by_the_value_in_between_keeps_it():
    graph = Builder()
    smooth = graph.smooth(graph.random(32, *GRID.shape))
    y = graph.mix(smooth, 2)
    gradient = graph.gradient(y, smooth, graph.random(*y.shape))
    assert not list_moves(graph, y, gradient)
    _, weight, seed = graph.arrays
    assert_close(graph.run(y, gradient)[1], np.einsum("oc,oij->cij", weight, seed), 1e-12)


def test_nan_that_a_select_drops_does_not_reach_the_gradient_of_a_later_mix():
    graph = Builder()
    x, mask = graph.random(32, *GRID.shape), graph.random(*GRID.shape)
    graph.arrays[0][:, graph.arrays[1] < 0] = np.nan
    zeros = graph.add("arith.constant dense<0.0> : TYPE", x.shape)
    spread = graph.op("broadcast", [mask], "axes [1, 2]", x.shape)
    valid = graph.add(f"arith.cmpf ogt, {spread.name}, {zeros.name} : {x.type}", x.shape, "i1")
    filled = graph.add(
        f"arith.select {valid.name}, {x.name}, {zeros.name} : {valid.type}, TYPE", x.shape
    )
    y = graph.mix(graph.smooth(filled), 2)
    assert list_moves(graph, y)
    assert all(np.isfinite(z).all() for z in graph.run(y, derive="vjp", extra=[np.ones(y.shape)]))


def test_forward_and_backward_agree_on_what_is_saved():
    graph = Builder()
    y = graph.map("math.tanh", graph.mix(graph.smooth(graph.random(32, *GRID.shape)), 2))
    cotangent = graph.rng.normal(size=y.shape)
    _, *saved = graph.run(y, derive="forward")
    assert all(tensor.shape[0] == 2 for tensor in saved)
    halves = as_list(graph.run(y, derive="backward", extra=[*saved, cotangent]))
    for got, whole in zip(halves, graph.run(y, derive="vjp", extra=[cotangent])[1:], strict=True):
        assert_close(got, whole, 1e-12)
