"""An op runs on the terms of a partial sum only where that changes nothing but the rounding."""

import numpy as np
import pytest

from graphs import Graph

# The two ranks' terms of the first column are 6 and -2, and those of the second cancel.
ROWS = np.array([[3.0, 1e150, 2], [3, 0, 2], [-1, -1e150, 2], [-1, 0, 2]])


def sum_rows(kind="sum"):
    graph = Graph()
    graph.mesh = {"a": 2}
    x = graph.input(ROWS)
    graph.argument_shardings[x] = "[{a}, {}]"
    return graph, graph.op(f"reduce {kind}", [x], "axes [0]", [3])


def check(graph, y):
    # A sum of the result makes it cheapest to keep the terms apart for as long as possible.
    total = graph.op("reduce sum", [y], f"axes {list(range(len(y.shape)))}", [])
    expected = graph.run(total, target="interpreter")
    assert not np.isnan(expected)
    np.testing.assert_allclose(graph.run(total), expected, rtol=1e-14)


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(
    ("op", "numbers"),
    [
        ("arith.divf", [0, 1, 1]),
        ("arith.divf", [1, 1e-200, 1]),
        ("arith.mulf", [np.inf, 1, 1]),
        ("arith.mulf", [1, 1e200, 1]),
        ("einsum", [np.inf, 1, 1]),
        ("einsum", [1, 1e200, 1]),
    ],
)
def test_scaling_gives_what_one_rank_does(op, numbers, is_constant):
    graph, sums = sum_rows()
    bits = np.array(numbers, np.float64).tobytes().hex()
    scales = (
        graph.add(f'arith.constant dense<"0x{bits}"> : TYPE', [3])
        if is_constant
        else graph.input(numbers)
    )
    if op == "einsum":
        check(graph, graph.op('einsum "i,i->"', [sums, scales], "", []))
    else:
        check(graph, graph.map(op, sums, scales))


def test_a_product_of_two_partial_sums():
    graph, sums = sum_rows()
    rows = graph.op("reshape", [sums], "", [1, 3])
    operands = f"{rows.name} [1, 3] by {rows.name} [2, 3] : {rows.type}, {rows.type}"
    product = graph.add(f"sphere.outer_sum {operands} -> TYPE", [1, 1, 1])
    assert graph.run(product).item() == np.sum(ROWS.sum(0) ** 2)


@pytest.mark.parametrize("kind", ["max", "min", "product"])
def test_another_reduction_can_be_pinned_as_a_partial_sum(kind):
    graph, parts = sum_rows(kind)
    check(graph, graph.map("math.tanh", graph.reshard(parts, "[{}], partial {a}")))
