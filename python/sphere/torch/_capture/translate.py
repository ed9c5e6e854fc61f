"""The rules that translate PyTorch's ATen ops into ops of sphere.

Each rule takes the arguments of the ATen op that it stands for, with `Parts` in place of tensors.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from sphere import Value
from sphere.torch import _op  # noqa: F401  Importing it defines `torch.ops.sphere.evaluate`.
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import (
    Parts,
    UnsupportedError,
    copy,
    expand,
    get_real,
    join,
    split,
    stack,
    unstack,
)
from sphere.torch._compiled import NUMPY_TYPES
from sphere.torch._formula import build, read
from sphere.torch._layout import find_placement

aten = torch.ops.aten
Operand = Parts | float | complex
_RULES: dict[object, Callable[..., Any]] = {}


def _rule(*ops: object) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _RULES.update(dict.fromkeys(ops, function))
        return function

    return register


def has_rule(op: Any) -> bool:
    return op.overloadpacket in _RULES


class Translation:
    """Translates one call of an op. `example` is its fake result, which gives the shape."""

    def __init__(self, graph: Draft, op: Any, example: Any) -> None:
        self.graph, self.packet, self.example = graph, op.overloadpacket, example

    def apply(self, arguments: Sequence[object], options: dict[str, object]) -> Any:
        return _RULES[self.packet](self, *arguments, **options)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.example.shape)

    def _align(self, *operands: Operand) -> list[Parts]:
        """Broadcasts tensors and numbers to the shape of the result."""
        like = expand(self.graph, next(x for x in operands if isinstance(x, tuple))[0], self.shape)

        def align(x: Operand) -> Parts:
            if isinstance(x, tuple):
                return tuple(expand(self.graph, part, self.shape) for part in x)
            numbers = (x.real, x.imag) if isinstance(x, complex) else (x,)
            return tuple(self.graph.fill(number, like) for number in numbers)

        return list(map(align, operands))

    @_rule(aten.empty)
    def empty(self, shape: Sequence[int], **options: object) -> Parts:
        """Translates the empty tensor that stands in for an operand that no gradient reads."""
        if self.example.numel() or self.example.dtype not in NUMPY_TYPES:
            raise UnsupportedError("sphere has no such op")
        nothing = self.graph.constant(0, NUMPY_TYPES[self.example.dtype.to_real()])
        return (self.graph.broadcast(nothing, shape, []),) * (1 + self.example.is_complex())

    @_rule(torch.ops.sphere.evaluate)
    def evaluate(self, formula: str, shape: object, operands: Sequence[Parts]) -> list[Parts]:
        if find_placement(read(formula)):
            raise UnsupportedError("it runs on several ranks")
        values = [join(self.graph, x) for x in operands]
        if "op" not in read(formula):
            # One operand may depend on another, and the derivative must not follow that path.
            # Copies make the operands independent variables.
            values = [copy(self.graph, value) for value in values]
        return [split(self.graph, y) for y in build(self.graph, read(formula), values)]

    @_rule(aten.add, aten.sub)
    def add(self, a: Operand, b: Operand, alpha: float = 1) -> Parts:
        a, b = self._align(a, b)
        b = tuple(part if alpha == 1 else part * alpha for part in b)
        if self.packet is aten.sub:
            return (*map(operator.sub, a, b), *a[len(b) :], *self.neg(b[len(a) :]))
        return (*map(operator.add, a, b), *a[len(b) :], *b[len(a) :])

    @staticmethod
    def _multiply(a: Parts, b: Parts, product: Callable[[Value, Value], Value]) -> Parts:
        if len(a) == 1 or len(b) == 1:
            return tuple(product(x, y) for x in a for y in b)
        return product(a[0], b[0]) - product(a[1], b[1]), product(a[0], b[1]) + product(a[1], b[0])

    @_rule(aten.mul)
    def mul(self, a: Operand, b: Operand) -> Parts:
        a, b = self._align(a, b)
        return self._multiply(a, b, operator.mul)

    @_rule(aten.div)
    def div(self, a: Operand, b: Operand) -> Parts:
        a, b = self._align(a, b)
        return tuple(part / get_real(b) for part in a)

    @_rule(aten.neg)
    def neg(self, x: Parts) -> Parts:
        return tuple(-part for part in x)

    @_rule(aten._conj, aten.conj_physical)
    def conj(self, x: Parts) -> Parts:
        return (x[0], *(-part for part in x[1:]))

    @_rule(aten.exp, aten.tanh, aten.erf, aten.sin, aten.cos, aten.sqrt, aten.rsqrt, aten.abs)
    def function(self, x: Parts) -> Parts:
        name = str(self.packet).removeprefix("aten.").replace("abs", "absf")
        return (self.graph.op(f"math.{name}", get_real(x)),)

    @_rule(aten.sigmoid)
    def sigmoid(self, x: Parts) -> Parts:
        return (1 / (1 + self.graph.op("math.exp", -get_real(x))),)

    @_rule(aten.reciprocal)
    def reciprocal(self, x: Parts) -> Parts:
        return (1 / get_real(x),)

    @_rule(aten.pow)
    def power(self, x: Operand, exponent: Any) -> Parts:
        if not isinstance(x, tuple) or exponent not in (1, 2, 3):
            raise UnsupportedError("only the powers 1, 2 and 3 of a tensor are faster in sphere")
        first, *others = [get_real(x)] * int(exponent)
        return (math.prod(others, start=first),)

    def _choose(self, x: Parts, threshold: float, at_most: Value, above: Value) -> Parts:
        bound = self.graph.fill(threshold, get_real(x))
        is_at_most = self.graph.op("arith.cmpf", x[0], bound, attributes="predicate = 5")
        return (self.graph.op("arith.select", is_at_most, at_most, above),)

    @_rule(aten.relu)
    def relu(self, x: Parts) -> Parts:
        return self._choose(x, 0, self.graph.fill(0, x[0]), x[0])

    @_rule(aten.threshold_backward)
    def threshold_backward(self, gradient: Parts, x: Parts, threshold: float) -> Parts:
        return self._choose(x, threshold, self.graph.fill(0, x[0]), gradient[0])

    @_rule(aten.leaky_relu)
    def leaky_relu(self, x: Parts, slope: float = 0.01) -> Parts:
        return self._choose(x, 0, x[0] * slope, x[0])

    @_rule(aten.leaky_relu_backward)
    def leaky_relu_backward(
        self, gradient: Parts, x: Parts, slope: float, is_result: bool
    ) -> Parts:
        # A NaN is not above 0, and takes the slope.
        zero = self.graph.fill(0, get_real(x))
        is_above = self.graph.op("arith.cmpf", x[0], zero, attributes="predicate = 2")
        return (self.graph.op("arith.select", is_above, gradient[0], gradient[0] * slope),)

    @_rule(
        aten.view,
        aten._unsafe_view,
        aten.reshape,
        aten.unsqueeze,
        aten.squeeze,
        aten.alias,
        aten.detach,
        aten.clone,
    )
    def reshape(self, x: Parts, *arguments: object, memory_format: object = None) -> Parts:
        if any(isinstance(argument, torch.dtype) for argument in arguments):
            raise UnsupportedError("it reinterprets the bits of a tensor as another type")
        return tuple(self.graph.view(part, self.shape) for part in x)

    @_rule(aten.expand)
    def expand(self, x: Parts, shape: object) -> Parts:
        return self._align(x)[0]

    @_rule(aten.repeat)
    def repeat(self, x: Parts, counts: Sequence[int]) -> Parts:
        if set(counts) <= {1}:
            return self.reshape(x)
        extents = [1] * (len(counts) - len(x[0].shape)) + list(x[0].shape)
        pairs = [extent for pair in zip(counts, extents, strict=True) for extent in pair]
        tiled = (
            self.graph.broadcast(self.graph.reshape(part, extents), pairs, range(1, len(pairs), 2))
            for part in x
        )
        return self.reshape(tuple(tiled))

    @_rule(aten.permute)
    def permute(self, x: Parts, order: Sequence[int]) -> Parts:
        places = sorted(range(len(order)), key=lambda i: order[i] % len(order))
        return tuple(self.graph.broadcast(part, self.shape, places) for part in x)

    @_rule(aten.transpose, aten.t)
    def transpose(self, x: Parts, first: int = 0, second: int = -1) -> Parts:
        order = list(range(len(self.shape)))
        if order:
            order[first], order[second] = order[second], order[first]
        return self.permute(x, order)

    @_rule(aten.view_as_real)
    def view_as_real(self, x: Parts) -> Parts:
        return (stack(self.graph, x),)

    @_rule(aten.view_as_complex)
    def view_as_complex(self, x: Parts) -> Parts:
        return unstack(self.graph, x[0])

    @_rule(aten.slice)
    def cut(
        self,
        x: Parts,
        axis: int = 0,
        start: int | None = None,
        end: int | None = None,
        step: int = 1,
    ) -> Parts:
        start, end, _ = slice(start, end).indices(x[0].shape[axis])
        return tuple(self.graph.slice(part, axis, start, max(start, end), step) for part in x)

    @_rule(aten.select)
    def select(self, x: Parts, axis: int, index: int) -> Parts:
        return self.reshape(self.cut(x, axis, index, index + 1 or None))

    @_rule(aten.split, aten.split_with_sizes)
    def split(self, x: Parts, sizes: object, axis: int = 0) -> list[Parts]:
        pieces, start = [], 0
        for example in self.example:
            pieces.append(self.cut(x, axis, start, start + example.shape[axis]))
            start += example.shape[axis]
        return pieces

    @_rule(aten.unbind)
    def unbind(self, x: Parts, axis: int = 0) -> list[Parts]:
        return [
            tuple(self.graph.view(part, example.shape) for part in self.cut(x, axis, i, i + 1))
            for i, example in enumerate(self.example)
        ]

    @_rule(aten.slice_backward)
    def slice_backward(
        self, gradient: Parts, shape: Sequence[int], axis: int, start: int, end: int, step: int
    ) -> Parts:
        zeros = self.graph.broadcast(self.graph.constant(0, gradient[0].dtype), shape, [])
        (piece,) = self.cut((zeros,), axis, start, end, step)
        return tuple(
            self.graph.gradient(piece, zeros, self.graph.reshape(part, piece.shape))
            for part in gradient
        )

    @_rule(aten.select_backward)
    def select_backward(
        self, gradient: Parts, shape: Sequence[int], axis: int, index: int
    ) -> Parts:
        index %= shape[axis]
        return self.slice_backward(gradient, shape, axis, index, index + 1, 1)

    @_rule(aten.cat)
    def cat(self, pieces: Sequence[Parts], axis: int = 0) -> Parts:
        return tuple(self.graph.concat(parts, axis) for parts in zip(*pieces, strict=True))

    @_rule(aten.sum, aten.mean)
    def reduce(
        self,
        x: Parts,
        axes: Sequence[int] | None = None,
        keepdim: bool = False,
        dtype: object = None,
    ) -> Parts:
        kind: Any = "sum" if self.packet is aten.sum else "mean"
        return self.reshape(
            tuple(self.graph.reduce(kind, part, axes or range(len(part.shape))) for part in x)
        )

    @_rule(aten.var_mean)
    def var_mean(
        self,
        x: Parts,
        axes: Sequence[int] | None = None,
        *,
        correction: float | None = None,
        keepdim: bool = False,
    ) -> list[Parts]:
        values = get_real(x)
        reduced = [axis % len(values.shape) for axis in axes or range(len(values.shape))]
        kept = [axis for axis in range(len(values.shape)) if axis not in reduced]
        mean = self.graph.reduce("mean", values, reduced)
        centred = values - self.graph.broadcast(mean, values.shape, kept)
        count = math.prod(values.shape[axis] for axis in reduced) - (
            1 if correction is None else correction
        )
        variance = self.graph.reduce("sum", centred * centred, reduced) / max(count, 0)
        return [(self.graph.view(y, self.example[0].shape),) for y in (variance, mean)]

    @_rule(aten.mm, aten.bmm)
    def matmul(self, a: Parts, b: Parts) -> Parts:
        return self._multiply(a, b, lambda x, y: self.graph.einsum("...ij,...jk->...ik", x, y))

    @_rule(aten.convolution)
    def convolution(
        self,
        x: Parts,
        weight: Parts,
        bias: Parts | None,
        stride: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int],
        transposed: bool,
        output_padding: object,
        groups: int,
    ) -> Parts:
        if (
            transposed
            or set(get_real(weight).shape[2:]) != {1}
            or any(padding)
            or set(stride) != {1}
        ):
            raise UnsupportedError("only 1 x 1 convolutions are faster in sphere")
        operands = (x[0], weight[0], bias[0] if bias else None)
        if groups > 1:
            return (self.graph.conv(*operands, groups=groups),)
        return (
            self.graph.linear(
                x[0], self.graph.reshape(weight[0], weight[0].shape[:2]), operands[2], 1
            ),
        )

    @_rule(aten.convolution_backward)
    def convolution_backward(
        self, gradient: Parts, x: Parts, weight: Parts, bias_shape: object, *arguments: Any
    ) -> list[Parts | None]:
        *options, wanted = arguments
        zeros = self.graph.broadcast(
            self.graph.constant(0, get_real(x).dtype), weight[0].shape[:1], []
        )
        variables = [self.graph.reshape(value, value.shape) for value in (x[0], weight[0], zeros)]
        (y,) = self.convolution(*((variable,) for variable in variables), *options)
        return [
            (self.graph.gradient(y, v, gradient[0]),) if is_wanted else None
            for v, is_wanted in zip(variables, wanted, strict=True)
        ]
