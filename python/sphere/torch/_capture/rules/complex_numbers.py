"""The rules for ops that make complex numbers or take them apart, and formulas on their parts."""

import math

import torch

from sphere import Value
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import (
    Parts,
    choose,
    compare,
    conjugate,
    invert,
    is_nan,
    join,
    permute,
    split,
)
from sphere.torch._capture.translation import Translation, elementwise, rule

aten = torch.ops.aten


def multiply(a: Parts, b: Parts) -> Parts:
    if len(a) == 1 or len(b) == 1:
        return tuple(x * y for x in a for y in b)
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def divide(graph: Draft, a: Parts, b: Parts) -> Parts:
    """Scales a complex divisor by its larger part, so that no square overflows."""
    if len(b) == 1:
        return tuple(part / b[0] for part in a)
    real, imaginary = a if len(a) == 2 else (a[0], graph.fill(0, a[0]))
    is_flat = compare(graph, graph.op("math.absf", b[0]), ">=", graph.op("math.absf", b[1]))
    larger, smaller = choose(graph, is_flat, *b), choose(graph, is_flat, b[1], b[0])
    # A divisor of zero gives infinities, as it does for real numbers.
    ratio = smaller / choose(graph, compare(graph, larger, "==", 0), 1, larger)
    divisor = larger + smaller * ratio
    return (
        choose(graph, is_flat, real + imaginary * ratio, real * ratio + imaginary) / divisor,
        choose(graph, is_flat, imaginary - real * ratio, imaginary * ratio - real) / divisor,
    )


def measure(graph: Draft, x: Parts) -> Value:
    """Returns `abs(x)`. No square overflows, and the gradient at 0 is 0."""
    sizes = [graph.op("math.absf", part) for part in x]
    if len(sizes) == 1:
        return sizes[0]
    is_flat = compare(graph, sizes[0], ">=", sizes[1])
    larger, smaller = choose(graph, is_flat, *sizes), choose(graph, is_flat, *sizes[::-1])
    ratio = smaller / choose(graph, compare(graph, larger, "==", 0), 1, larger)
    size = larger * graph.op("math.sqrt", 1 + ratio * ratio)
    # An infinite part makes the size infinite, even beside a NaN.
    is_infinite = graph.op("arith.ori", *(compare(graph, each, "==", math.inf) for each in sizes))
    return choose(graph, is_infinite, math.inf, size)


def rotate(graph: Draft, size: Value, angle: Value) -> Parts:
    return size * graph.op("math.cos", angle), size * graph.op("math.sin", angle)


@rule(aten._conj, aten.conj_physical, aten._conj_physical)
def _conjugate(call: Translation, x: Parts) -> Parts:
    return conjugate(call.graph, x)


@rule(aten.view_as_real, aten.view_as_complex)
def _turn(call: Translation, x: Parts) -> Parts:
    # The parts stay last, behind the other axes in the order of their memory.
    graph, rank = call.graph, len(call.shape) - (len(x) == 2)
    order = [axis for axis in call.find_order([x]) if axis < rank]
    before, after = ([], [rank]) if len(x) == 2 else ([rank], [])
    y = graph.turn(join(graph, permute(graph, x, order + before)))
    return permute(graph, split(graph, y), invert(order) + after)


@elementwise(aten.complex)
def _complex(call: Translation, real: Parts, imaginary: Parts) -> Parts:
    return tuple(x[0] for x in call.align(real, imaginary))


@elementwise(aten.polar)
def _polar(call: Translation, size: Parts, angle: Parts) -> Parts:
    return rotate(call.graph, *(x[0] for x in call.align(size, angle)))


@elementwise(aten.abs)
def _absolute(call: Translation, x: Parts) -> Parts:
    return (measure(call.graph, x),)


@elementwise(aten.hypot)
def _hypotenuse(call: Translation, a: Parts, b: Parts) -> Parts:
    return (measure(call.graph, tuple(x[0] for x in call.align(a, b))),)


@elementwise(aten.angle)
def _angle(call: Translation, x: Parts) -> Parts:
    graph = call.graph
    if len(x) == 2:
        return (graph.op("math.atan2", x[1], x[0]),)
    half_turn = compare(graph, x[0], "<", 0).astype(x[0].dtype) * math.pi
    return (choose(graph, is_nan(graph, x[0]), x[0], half_turn),)


@elementwise(aten.sgn, aten.sign)
def _sign(call: Translation, x: Parts) -> Parts:
    graph = call.graph
    if len(x) == 1:
        above, below = (compare(graph, x[0], each, 0).astype(x[0].dtype) for each in "><")
        return (above - below,)
    size = measure(graph, x)
    divisor = choose(graph, compare(graph, size, "==", 0), 1, size)
    return tuple(part / divisor for part in x)
