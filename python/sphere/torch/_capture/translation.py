"""The register of the rules that translate PyTorch's ATen ops, and what all of those rules need.

A rule takes a `Translation`, and then the arguments of its ATen op. Tensors arrive as `Parts`,
except that known indices arrive as NumPy arrays.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeGuard

import numpy as np
import torch

from sphere import Value
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import Parts, cast, convert, expand, invert, permute, view, widen

Operand = Parts | float | complex
Rule = Callable[..., Any]
_RULES: dict[object, Rule] = {}


def rule(*ops: object, through: Rule | None = None) -> Callable[[Rule], Rule]:
    """Registers a rule. `through` is a function that prepares the operands, and calls the rule."""

    def register(function: Rule) -> Rule:
        _RULES.update(
            dict.fromkeys(ops, functools.partial(through, function) if through else function)
        )
        return function

    return register


def has_rule(op: Any) -> bool:
    return op.overloadpacket in _RULES


def is_tensor(x: object) -> TypeGuard[Parts]:
    return isinstance(x, tuple) and bool(x) and isinstance(x[0], Value)


class Translation:
    """One call of an op. `operands` and `example` are its fake arguments and its fake result."""

    def __init__(self, graph: Draft, op: Any, operands: Sequence[Any], example: Any) -> None:
        self.graph, self.packet = graph, op.overloadpacket
        self.operands, self.example = operands, example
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

    def find_common_type(self) -> torch.dtype:
        """Returns the type to which an elementwise op converts its operands."""
        if self.example.dtype != torch.bool:
            return self.example.dtype
        given = [x for x in self.operands[:2] if not isinstance(x, torch.dtype)]
        dtype = torch.result_type(given[0], given[-1])
        is_held = dtype.is_floating_point or dtype.is_complex or dtype == torch.bool
        return dtype if is_held else torch.float64

    def align(self, *operands: Operand) -> list[Parts]:
        """Broadcasts tensors and numbers to the shape of the result."""
        like = expand(self.graph, next(filter(is_tensor, operands))[0], self.shape)

        def align(x: Operand) -> Parts:
            if isinstance(x, tuple):
                return tuple(expand(self.graph, part, self.shape) for part in x)
            numbers = (x.real, x.imag) if isinstance(x, complex) else (x,)
            with np.errstate(over="ignore"):
                return tuple(self.graph.fill(number, like) for number in numbers)

        return list(map(align, operands))

    def along(self, axis: int, change: Callable[..., Value], *operands: Parts) -> Parts:
        """Calls `change(axis, *values)` for each part, with the axes in the order of memory."""
        order = self.find_order(operands)
        ordered = zip(*(permute(self.graph, x, order) for x in operands), strict=True)
        parts = tuple(change(order.index(axis % len(order)), *each) for each in ordered)
        return permute(self.graph, parts, invert(order))


def _compute_by_element(compute: Rule, call: Translation, *operands: Any, **options: Any) -> Parts:
    """Applies an elementwise rule in the order in which its largest operand lies in memory.

    A chain of such ops on a transposed or `channels_last` tensor then has no transpose in it. As in
    PyTorch, the rule computes in at least f32, and its result is rounded once.
    """
    graph, shape, dtype = call.graph, call.shape, call.example.dtype
    common = call.find_common_type()
    # Vectors run along the last axis, so it should not be one of extent 1.
    kept = [axis for axis, extent in enumerate(shape) if extent != 1 or shape[-1] != 1]

    def align(x: Parts) -> Parts:
        extents = (1,) * (len(shape) - len(x[0].shape)) + x[0].shape
        return view(graph, x, [extents[axis] for axis in kept])

    def prepare(x: Parts) -> Parts:
        x = permute(graph, x, order)
        # A comparison would see the digits that the common type lacks.
        return widen(convert(x, common) if dtype == torch.bool else x, common)

    padded = [align(x) if is_tensor(x) else x for x in operands]
    order = call.find_order(filter(is_tensor, padded))
    call.shape = tuple(shape[kept[axis]] for axis in order)
    y = compute(call, *(prepare(x) if is_tensor(x) else x for x in padded), **options)
    return view(graph, permute(graph, cast(graph, y, dtype), invert(order)), shape)


elementwise = functools.partial(rule, through=_compute_by_element)
