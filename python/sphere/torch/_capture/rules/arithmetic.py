"""The rules for arithmetic, for functions of each element, and for conversions."""

import functools
import math
import operator

import torch

from sphere.torch._capture.constants import round_number
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.parts import Parts, choose, compare, get_real
from sphere.torch._capture.rules.complex_numbers import divide, measure, multiply, rotate
from sphere.torch._capture.translation import Operand, Translation, elementwise

aten = torch.ops.aten
_SAME_NAMES = (
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "copysign", "cos"),
    *("cosh", "erf", "erfc", "exp2", "expm1", "floor", "log10", "log1p", "log2", "rsqrt", "sin"),
    *("sinh", "sqrt", "tan", "tanh", "trunc"),
)
# These ops on real numbers are one elementwise op of a graph each.
_FUNCTIONS = {
    **{getattr(aten, name): f"math.{name}" for name in _SAME_NAMES},
    aten.fmax: "arith.maxnumf",
    aten.fmin: "arith.minnumf",
    aten.fmod: "arith.remf",
    aten.maximum: "arith.maximumf",
    aten.minimum: "arith.minimumf",
    aten.round: "math.roundeven",
}


@elementwise(*_FUNCTIONS)
def _function(call: Translation, *operands: Operand) -> Parts:
    if call.packet is aten.fmod:
        operands = _round_numbers(call, *operands)
    return (call.graph.op(_FUNCTIONS[call.packet], *map(get_real, call.align(*operands))),)


def _round_numbers(call: Translation, *operands: Operand) -> tuple[Operand, ...]:
    """Rounds the numbers to the result's type, as some ops do before they compute in f32."""
    dtype = call.example.dtype
    return tuple(x if isinstance(x, tuple) else round_number(x, dtype) for x in operands)


@elementwise(aten.add, aten.sub)
def _add(call: Translation, a: Operand, b: Operand, alpha: float = 1) -> Parts:
    a, b = call.align(a, b)
    b = b if alpha == 1 else multiply(*call.align(b, alpha))
    if call.packet is aten.sub:
        return (*map(operator.sub, a, b), *a[len(b) :], *_negate(call, b[len(a) :]))
    return (*map(operator.add, a, b), *a[len(b) :], *b[len(a) :])


@elementwise(aten.mul)
def _multiply(call: Translation, a: Operand, b: Operand) -> Parts:
    return multiply(*call.align(a, b))


@elementwise(aten.div)
def _divide(call: Translation, a: Operand, b: Operand, rounding_mode: str | None = None) -> Parts:
    if rounding_mode:
        raise UnsupportedError("sphere has no division that rounds")
    return divide(call.graph, *call.align(a, b))


@elementwise(aten.remainder)
def _remainder(call: Translation, a: Operand, b: Operand) -> Parts:
    graph = call.graph
    dividend, divisor = map(get_real, call.align(*_round_numbers(call, a, b)))
    rest = graph.op("arith.remf", dividend, divisor)
    differs = graph.op("arith.xori", *(compare(graph, x, "<", 0) for x in (rest, divisor)))
    wraps = graph.op("arith.andi", differs, compare(graph, rest, "!=", 0))
    return (choose(graph, wraps, rest + divisor, rest),)


@elementwise(aten.reciprocal)
def _reciprocal(call: Translation, x: Parts) -> Parts:
    return divide(call.graph, *call.align(1, x))


@elementwise(aten.neg, aten._neg_view)
def _negate(call: Translation, x: Parts) -> Parts:
    return tuple(-part for part in x)


@elementwise(aten._to_copy, torch.ops.prims.convert_element_type)
def _change_type(call: Translation, x: Parts, *arguments: object, **options: object) -> Parts:
    return x


@elementwise(aten.exp)
def _exponential(call: Translation, x: Parts) -> Parts:
    graph = call.graph
    size = graph.op("math.exp", x[0])
    if len(x) == 1:
        return (size,)
    # A size of exactly zero needs no angle.
    real, imaginary = rotate(
        graph, size, choose(graph, compare(graph, x[0], "==", -math.inf), 0, x[1])
    )
    # A real number that overflows stays real.
    is_real = graph.op("arith.andi", compare(graph, x[1], "==", 0), graph.op("math.isinf", size))
    return real, choose(graph, is_real, x[1], imaginary)


@elementwise(aten.log)
def _logarithm(call: Translation, x: Parts) -> Parts:
    graph = call.graph
    if len(x) == 1:
        return (graph.op("math.log", x[0]),)
    return graph.op("math.log", measure(graph, x)), graph.op("math.atan2", x[1], x[0])


@elementwise(aten.sigmoid)
def _sigmoid(call: Translation, x: Parts) -> Parts:
    return (1 / (1 + call.graph.op("math.exp", -get_real(x))),)


@elementwise(aten.pow)
def _power(call: Translation, x: Operand, exponent: Operand) -> Parts:
    """Has the special cases of PyTorch, which differ from `powf` at infinities and zeros."""
    if isinstance(x, tuple) and isinstance(exponent, int | float):
        if abs(exponent) == 0.5:
            return (call.graph.op("math.sqrt" if exponent > 0 else "math.rsqrt", get_real(x)),)
        if exponent in (-2, -1, 1, 2, 3):
            product = functools.reduce(multiply, [x] * abs(int(exponent)))
            return product if exponent > 0 else _reciprocal(call, product)
    operands = call.align(*_round_numbers(call, x, exponent))
    return (call.graph.op("math.powf", *map(get_real, operands)),)
