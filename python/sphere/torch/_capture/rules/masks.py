"""The rules for comparisons, for logic, and for the ops that choose between values.

Each choice is written so that its gradient at a threshold is PyTorch's.
"""

import functools
import math

import torch

from sphere.torch._capture.constants import round_number, to_element
from sphere.torch._capture.parts import Parts, cast, choose, compare, get_real, is_nan, is_set
from sphere.torch._capture.translation import Operand, Translation, elementwise

aten = torch.ops.aten
_COMPARISONS = {
    aten.eq: "==",
    aten.ne: "!=",
    aten.gt: ">",
    aten.ge: ">=",
    aten.lt: "<",
    aten.le: "<=",
}
_CONNECTIVES = {
    **dict.fromkeys((aten.logical_and, aten.bitwise_and), "arith.andi"),
    **dict.fromkeys((aten.logical_or, aten.bitwise_or), "arith.ori"),
    **dict.fromkeys((aten.logical_xor, aten.bitwise_xor), "arith.xori"),
}


def _match(call: Translation, a: Parts, b: Parts) -> list[tuple[Parts, Parts]]:
    """Pairs the parts of two tensors. A real one beside a complex one gets imaginary zeros."""
    zeros = (call.graph.fill(0, a[0]),)
    return [(a[i : i + 1] or zeros, b[i : i + 1] or zeros) for i in range(max(len(a), len(b)))]


@elementwise(*_COMPARISONS)
def _compare(call: Translation, a: Parts, b: Operand) -> Parts:
    if not isinstance(b, tuple):
        b = round_number(b, call.find_common_type())
    graph, predicate = call.graph, _COMPARISONS[call.packet]
    tests = [compare(graph, x[0], predicate, y[0]) for x, y in _match(call, *call.align(a, b))]
    both = functools.partial(graph.op, "arith.ori" if predicate == "!=" else "arith.andi")
    return (functools.reduce(both, tests),)


@elementwise(aten.isnan, aten.isinf)
def _classify(call: Translation, x: Parts) -> Parts:
    name = "math.isnan" if call.packet is aten.isnan else "math.isinf"
    return tuple(call.graph.op(name, part) for part in x)


@elementwise(aten.isposinf, aten.isneginf)
def _is_at_infinity(call: Translation, x: Parts) -> Parts:
    infinity = math.inf if call.packet is aten.isposinf else -math.inf
    return (compare(call.graph, get_real(x), "==", infinity),)


@elementwise(*_CONNECTIVES)
def _connect(call: Translation, a: Operand, b: Operand) -> Parts:
    conditions = (is_set(call.graph, x) for x in call.align(a, b))
    return (call.graph.op(_CONNECTIVES[call.packet], *conditions),)


@elementwise(aten.logical_not, aten.bitwise_not)
def _deny(call: Translation, x: Parts) -> Parts:
    return (compare(call.graph, cast(call.graph, x, torch.bool)[0], "==", 0),)


@elementwise(aten.where, torch.ops.prims.where)
def _where(call: Translation, mask: Parts, a: Operand, b: Operand) -> Parts:
    mask, a, b = call.align(mask, a, b)
    condition = is_set(call.graph, mask)
    return tuple(choose(call.graph, condition, x[0], y[0]) for x, y in _match(call, a, b))


@elementwise(aten.masked_fill)
def _fill_masked(call: Translation, x: Parts, mask: Parts, value: Operand) -> Parts:
    filler = value if isinstance(value, tuple) else to_element(value, call.example.dtype)
    return _where(call, mask, filler, x)


@elementwise(aten.clamp, aten.clamp_min)
def _clamp(
    call: Translation, x: Parts, low: Operand | None = None, high: Operand | None = None
) -> Parts:
    graph, y = call.graph, get_real(call.align(x)[0])
    for bound, predicate in ((low, ">"), (high, "<")):
        if bound is not None:
            bound = bound if isinstance(bound, tuple) else to_element(bound, call.example.dtype)
            limit = get_real(call.align(x, bound)[1])
            stays = graph.op("arith.ori", compare(graph, y, predicate, limit), is_nan(graph, y))
            y = choose(graph, stays, y, limit)
    return (y,)


@elementwise(aten.clamp_max)
def _clamp_above(call: Translation, x: Parts, high: Operand) -> Parts:
    return _clamp(call, x, None, high)


@elementwise(aten.relu)
def _relu(call: Translation, x: Parts) -> Parts:
    return _pass_above(call, x, x, 0)


@elementwise(aten.threshold_backward)
def _pass_above(call: Translation, y: Parts, x: Parts, threshold: float) -> Parts:
    return (choose(call.graph, compare(call.graph, get_real(x), "<=", threshold), 0, y[0]),)


@elementwise(aten.leaky_relu)
def _leaky_relu(call: Translation, x: Parts, slope: float = 0.01) -> Parts:
    return _leak(call, x, x, slope, False)


@elementwise(aten.leaky_relu_backward)
def _leak(call: Translation, y: Parts, x: Parts, slope: float, is_result: bool) -> Parts:
    # A NaN is not above 0, and takes the slope.
    return (choose(call.graph, compare(call.graph, get_real(x), ">", 0), y[0], y[0] * slope),)
