"""The rules that translate PyTorch's ATen ops into ops of sphere.

Each rule takes the arguments of the ATen op that it stands for, with `Parts` in place of tensors.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeGuard

import torch

from sphere import Value
from sphere.torch import _op  # noqa: F401  Importing it defines `torch.ops.sphere.evaluate`.
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import (
    Parts,
    UnsupportedError,
    conjugate,
    convert,
    copy,
    expand,
    get_real,
    invert,
    join,
    permute,
    split,
    view,
    widen,
)
from sphere.torch._compiled import NUMPY_TYPES
from sphere.torch._formula import build, read
from sphere.torch._layout import find_placement

aten = torch.ops.aten
Operand = Parts | float | complex
Rule = Callable[..., Any]
_RULES: dict[object, Rule] = {}


def _rule(*ops: object, through: Rule | None = None) -> Callable[[Rule], Rule]:
    """Registers a rule. `through` is a method that prepares the operands, and calls the rule."""

    def register(function: Rule) -> Rule:
        rule = functools.partial(through, function) if through else function
        _RULES.update(dict.fromkeys(ops, rule))
        return function

    return register


def _is_tensor(x: object) -> TypeGuard[Parts]:
    return isinstance(x, tuple) and bool(x) and isinstance(x[0], Value)


def _compute_by_element(rule: Rule, call: "Translation", *operands: Any, **options: Any) -> Parts:
    """Applies an elementwise rule in the order in which its largest operand lies in memory.

    A chain of such ops on a transposed or `channels_last` tensor then has no transpose in it. As in
    PyTorch, the rule computes in at least f32, and its result is rounded once.
    """
    graph, shape, dtype = call.graph, call.shape, call.example.dtype
    # Vectors run along the last axis, so it should not be one of extent 1.
    kept = [axis for axis, extent in enumerate(shape) if extent != 1 or shape[-1] != 1]

    def align(x: Parts) -> Parts:
        extents = (1,) * (len(shape) - len(x[0].shape)) + x[0].shape
        return view(graph, x, [extents[axis] for axis in kept])

    padded = [align(x) if _is_tensor(x) else x for x in operands]
    order = call.find_order(filter(_is_tensor, padded))
    call.shape = tuple(shape[kept[axis]] for axis in order)
    ordered = [widen(permute(graph, x, order), dtype) if _is_tensor(x) else x for x in padded]
    y = convert(rule(call, *ordered, **options), dtype)
    return view(graph, permute(graph, y, invert(order)), shape)


_elementwise = functools.partial(_rule, through=_compute_by_element)


def has_rule(op: Any) -> bool:
    return op.overloadpacket in _RULES


class Translation:
    """Translates one call of an op. `example` is its fake result, which gives the shape."""

    def __init__(self, graph: Draft, op: Any, example: Any) -> None:
        self.graph, self.packet, self.example = graph, op.overloadpacket, example
        self.shape: tuple[int, ...] = tuple(getattr(example, "shape", ()))

    def apply(self, arguments: Sequence[object], options: dict[str, object]) -> Any:
        return _RULES[self.packet](self, *arguments, **options)

    def find_order(self, operands: Iterable[Parts]) -> list[int]:
        """Returns the axes of the largest operand, in the order in which they are best read."""
        largest = max((x[0] for x in operands), key=lambda x: math.prod(x.shape))
        order = self.graph.find_order(largest)
        if largest.shape[-1:] == (1,):
            order.sort(key=lambda axis: largest.shape[axis] != 1)
        return order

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

    @_elementwise(aten.add, aten.sub)
    def add(self, a: Operand, b: Operand, alpha: float = 1) -> Parts:
        a, b = self._align(a, b)
        b = tuple(part if alpha == 1 else part * alpha for part in b)
        if self.packet is aten.sub:
            return (*map(operator.sub, a, b), *a[len(b) :], *self.neg(b[len(a) :]))
        return (*map(operator.add, a, b), *a[len(b) :], *b[len(a) :])

    @_elementwise(aten.mul)
    def mul(self, a: Operand, b: Operand) -> Parts:
        a, b = self._align(a, b)
        if len(a) == 1 or len(b) == 1:
            return tuple(x * y for x in a for y in b)
        return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]

    @_elementwise(aten.div)
    def div(self, a: Operand, b: Operand) -> Parts:
        a, b = self._align(a, b)
        return tuple(part / get_real(b) for part in a)

    @_elementwise(aten._to_copy, torch.ops.prims.convert_element_type)
    def change_type(self, x: Parts, *arguments: object, **options: object) -> Parts:
        return x

    @_elementwise(aten.neg)
    def neg(self, x: Parts) -> Parts:
        return tuple(-part for part in x)

    @_rule(aten._conj, aten.conj_physical)
    def conj(self, x: Parts) -> Parts:
        return conjugate(self.graph, x)

    @_elementwise(
        aten.exp, aten.tanh, aten.erf, aten.sin, aten.cos, aten.sqrt, aten.rsqrt, aten.abs
    )
    def function(self, x: Parts) -> Parts:
        name = str(self.packet).removeprefix("aten.").replace("abs", "absf")
        return (self.graph.op(f"math.{name}", get_real(x)),)

    @_elementwise(aten.sigmoid)
    def sigmoid(self, x: Parts) -> Parts:
        return (1 / (1 + self.graph.op("math.exp", -get_real(x))),)

    @_elementwise(aten.reciprocal)
    def reciprocal(self, x: Parts) -> Parts:
        return (1 / get_real(x),)

    @_elementwise(aten.pow)
    def power(self, x: Operand, exponent: Any) -> Parts:
        if not isinstance(x, tuple) or exponent not in (1, 2, 3):
            raise UnsupportedError("only the powers 1, 2 and 3 of a tensor are faster in sphere")
        first, *others = [get_real(x)] * int(exponent)
        return (math.prod(others, start=first),)

    def _choose(self, x: Parts, threshold: float, at_most: Value, above: Value) -> Parts:
        bound = self.graph.fill(threshold, get_real(x))
        is_at_most = self.graph.op("arith.cmpf", x[0], bound, attributes="predicate = 5")
        return (self.graph.op("arith.select", is_at_most, at_most, above),)

    @_elementwise(aten.relu)
    def relu(self, x: Parts) -> Parts:
        return self._choose(x, 0, self.graph.fill(0, x[0]), x[0])

    @_elementwise(aten.threshold_backward)
    def threshold_backward(self, gradient: Parts, x: Parts, threshold: float) -> Parts:
        return self._choose(x, threshold, self.graph.fill(0, x[0]), gradient[0])

    @_elementwise(aten.leaky_relu)
    def leaky_relu(self, x: Parts, slope: float = 0.01) -> Parts:
        return self._choose(x, 0, x[0] * slope, x[0])

    @_elementwise(aten.leaky_relu_backward)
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
        return view(self.graph, x, self.shape)

    @_rule(aten.expand)
    def expand(self, x: Parts, shape: object) -> Parts:
        return x if x[0].shape == self.shape else self._align(x)[0]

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
        return permute(self.graph, x, order)

    @_rule(aten.transpose, aten.t)
    def transpose(self, x: Parts, first: int = 0, second: int = -1) -> Parts:
        order = list(range(len(self.shape)))
        if order:
            order[first], order[second] = order[second], order[first]
        return self.permute(x, order)

    @_rule(aten.view_as_real, aten.view_as_complex)
    def turn(self, x: Parts) -> Parts:
        # The parts stay last, behind the other axes in the order of their memory.
        rank = len(self.shape) - (len(x) == 2)
        order = [axis for axis in self.find_order([x]) if axis < rank]
        before, after = ([], [rank]) if len(x) == 2 else ([rank], [])
        y = self.graph.turn(join(self.graph, permute(self.graph, x, order + before)))
        return permute(self.graph, split(self.graph, y), invert(order) + after)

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
        if end - start == x[0].shape[axis] and step == 1:
            return x
        order = self.find_order([x])
        bounds = (order.index(axis % len(order)), start, max(start, end), step)
        parts = tuple(self.graph.slice(part, *bounds) for part in permute(self.graph, x, order))
        return permute(self.graph, parts, invert(order))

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
            view(self.graph, self.cut(x, axis, i, i + 1), example.shape)
            for i, example in enumerate(self.example)
        ]

    @_rule(aten.slice_backward)
    def slice_backward(
        self, gradient: Parts, shape: Sequence[int], axis: int, start: int, end: int, step: int
    ) -> Parts:
        zeros = self.graph.broadcast(self.graph.constant(0, gradient[0].dtype), shape, [])
        start, end, _ = slice(start, end).indices(shape[axis])
        piece = self.graph.slice(zeros, axis, start, max(start, end), step)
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
        order = self.find_order(pieces)
        ordered = [convert(permute(self.graph, x, order), self.example.dtype) for x in pieces]
        axis = order.index(axis % len(order))
        parts = tuple(self.graph.concat(each, axis) for each in zip(*ordered, strict=True))
        return permute(self.graph, parts, invert(order))

    def _order_reduction(
        self, x: Parts, axes: Sequence[int] | None
    ) -> tuple[Parts, list[int], list[int]]:
        """Returns `x` in the order of its memory, `axes` in that, and how to reorder the rest."""
        order = self.find_order([x])
        reduced = [order.index(axis % len(order)) for axis in axes or order]
        kept = [axis for i, axis in enumerate(order) if i not in reduced]
        return permute(self.graph, x, order), reduced, invert(kept)

    @_rule(aten.sum, aten.mean)
    def reduce(
        self,
        x: Parts,
        axes: Sequence[int] | None = None,
        keepdim: bool = False,
        dtype: object = None,
    ) -> Parts:
        kind: Any = "sum" if self.packet is aten.sum else "mean"
        x, reduced, order = self._order_reduction(x, axes)
        parts = tuple(
            self.graph.reduce(kind, part, reduced) for part in widen(x, self.example.dtype)
        )
        return self.reshape(permute(self.graph, convert(parts, self.example.dtype), order))

    @_rule(aten.var_mean)
    def var_mean(
        self,
        x: Parts,
        axes: Sequence[int] | None = None,
        *,
        correction: float | None = None,
        keepdim: bool = False,
    ) -> list[Parts]:
        x, reduced, order = self._order_reduction(x, axes)
        dtype = self.example[0].dtype
        values = get_real(widen(x, dtype))
        kept = [axis for axis in range(len(values.shape)) if axis not in reduced]
        mean = self.graph.reduce("mean", values, reduced)
        centred = values - self.graph.broadcast(mean, values.shape, kept)
        count = math.prod(values.shape[axis] for axis in reduced) - (
            1 if correction is None else correction
        )
        variance = self.graph.reduce("sum", centred * centred, reduced) / max(count, 0)
        results = (permute(self.graph, convert((y,), dtype), order) for y in (variance, mean))
        return [view(self.graph, y, self.example[0].shape) for y in results]

    @_rule(aten.mm, aten.bmm)
    def matmul(self, a: Parts, b: Parts) -> Parts:
        return split(self.graph, self.graph.multiply(join(self.graph, a), join(self.graph, b)))

    @_rule(aten.convolution)
    def convolution(self, x: Parts, weight: Parts, bias: Parts | None, *arguments: Any) -> Parts:
        *options, groups = arguments
        _check_pointwise(weight, *options)
        order = self._order_convolution(x, groups)
        y = self._mix(
            self.graph.permute(x[0], order), weight[0], bias[0] if bias else None, groups, order
        )
        return (self.graph.permute(y, invert(order)),)

    def _order_convolution(self, x: Parts, groups: int) -> list[int]:
        return self.find_order([x]) if groups == 1 else list(range(len(x[0].shape)))

    def _mix(
        self, x: Value, weight: Value, bias: Value | None, groups: int, order: list[int]
    ) -> Value:
        if groups > 1:
            return self.graph.conv(x, weight, bias, groups=groups)
        return self.graph.linear(x, self.graph.view(weight, weight.shape[:2]), bias, order.index(1))

    @_rule(aten.convolution_backward)
    def convolution_backward(
        self, gradient: Parts, x: Parts, weight: Parts, bias_shape: object, *arguments: Any
    ) -> list[Parts | None]:
        *options, groups, wanted = arguments
        _check_pointwise(weight, *options)
        graph, order = self.graph, self._order_convolution(x, groups)
        zeros = graph.broadcast(graph.constant(0, get_real(x).dtype), weight[0].shape[:1], [])
        variables = [copy(graph, each) for each in (graph.permute(x[0], order), weight[0], zeros)]
        y = self._mix(variables[0], variables[1], variables[2], groups, order)
        gradients = [graph.gradient(y, v, graph.permute(gradient[0], order)) for v in variables]
        gradients[0] = graph.permute(gradients[0], invert(order))
        return [(y,) if is_wanted else None for y, is_wanted in zip(gradients, wanted, strict=True)]


def _check_pointwise(
    weight: Parts,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: object,
    transposed: bool,
    output_padding: object,
) -> None:
    if transposed or set(get_real(weight).shape[2:]) != {1} or any(padding) or set(stride) != {1}:
        raise UnsupportedError("only 1 x 1 convolutions are faster in sphere")
