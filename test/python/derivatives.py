"""Holds compiled derivatives to finite differences of the interpreter, and to each other."""

import numpy as np

from graphs import assert_close


def as_list(arrays):
    return list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def random_like(rng, array):
    real = rng.normal(size=array.shape)
    return np.asarray(
        real + 1j * rng.normal(size=array.shape) if np.iscomplexobj(array) else real, array.dtype
    )


def pair_up(left, right):
    """The inner product, and the size that its rounding errors are relative to."""
    terms = [(a.conj() * b).real for a, b in zip(left, right, strict=True)]
    return sum(term.sum() for term in terms), sum(np.abs(term).sum() for term in terms)


def find_differences(graph, tangents, evaluate, step=1e-5):
    """The central difference of fourth order."""
    centre = graph.arrays
    total = 0
    for distance, weight in [(1, 8), (-1, -8), (2, -1), (-2, 1)]:
        graph.arrays = [
            np.asarray(x + distance * step * v) for x, v in zip(centre, tangents, strict=True)
        ]
        values = [weight / (12 * step) * y for y in as_list(evaluate())]
        total = [a + b for a, b in zip(total, values, strict=True)] if total else values
    graph.arrays = centre
    return total


def check_derivatives(rng, graph, results, pushes=True, **options):
    """Returns the gradients."""
    values = as_list(graph.run(*results, target="interpreter"))
    cotangents = [random_like(rng, y) for y in values]
    tangents = [random_like(rng, x) for x in graph.arrays]
    context = graph.text(*results)
    differences = find_differences(
        graph, tangents, lambda: graph.run(*results, target="interpreter")
    )

    pulled = graph.run(*results, derive="vjp", extra=cotangents, **options)
    for got, expected in zip(pulled, values, strict=False):
        assert_close(got, expected, 1e-9, context)
    gradients = pulled[len(values) :]
    backwards, size = pair_up(gradients, tangents)
    # The differences lose the digits that the values have in common.
    noise = 1e-9 * pair_up(cotangents, values)[1]
    assert abs(backwards - pair_up(cotangents, differences)[0]) <= 1e-6 * size + noise, context
    if pushes:
        pushed = graph.run(*results, derive="jvp", extra=tangents, **options)[len(values) :]
        forwards, other_size = pair_up(cotangents, pushed)
        assert abs(backwards - forwards) <= 1e-10 * (size + other_size) + 1e-3 * noise, context
    return gradients
