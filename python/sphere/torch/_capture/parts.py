"""Holds any tensor as real values, since most ops of sphere take only those.

A complex tensor is its real and its imaginary part. A mask, which is a tensor of booleans, is zeros
and ones in f32.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch

from sphere import Graph, Value
from sphere.torch._capture.draft import Draft, UnsupportedError
from sphere.torch._compiled import NUMPY_TYPES

# A real tensor is one value. A complex tensor is two: its real and its imaginary part.
Parts = tuple[Value, ...]
# The numbers of the predicates of `arith.cmpf`. Only the last two hold for a NaN.
_PREDICATES = {"==": 1, ">": 2, ">=": 3, "<": 4, "<=": 5, "!=": 13, "unordered": 14}


class _Split(tuple[Value, ...]):
    """Parts that remember the complex value that they came from, so that joining adds no ops."""

    whole: Value


def _remember(parts: Iterable[Value], whole: Value) -> Parts:
    remembered = _Split(parts)
    remembered.whole = whole
    return remembered


def _swap_last_axes(graph: Draft, x: Value) -> Value:
    rank = len(x.shape)
    if rank < 2:
        return x
    return graph.broadcast(x, (*x.shape[:-2], *x.shape[:-3:-1]), [*range(rank - 2), -1, -2])


def split(graph: Draft, x: Value) -> Parts:
    """Takes the parts from planes `[..., 2, last]`, in which sphere's transforms keep them too."""
    if x.dtype.kind != "c":
        return (x,)
    planes, axis = _swap_last_axes(graph, graph.turn(x)), max(len(x.shape) - 1, 0)
    parts = (graph.reshape(graph.slice(planes, axis, i, i + 1), x.shape) for i in (0, 1))
    return _remember(parts, x)


def join(graph: Draft, x: Parts) -> Value:
    if isinstance(x, _Split):
        return x.whole
    if len(x) == 1:
        return x[0]
    leading, last = x[0].shape[:-1], x[0].shape[-1:]
    planes = graph.concat([graph.reshape(part, (*leading, 1, *last)) for part in x], len(leading))
    return graph.turn(_swap_last_axes(graph, planes))


def view(graph: Draft, x: Parts, shape: Sequence[int]) -> Parts:
    return _rearrange(x, lambda part: graph.view(part, shape))


def permute(graph: Draft, x: Parts, order: Sequence[int]) -> Parts:
    return _rearrange(x, lambda part: graph.permute(part, order))


def invert(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _rearrange(x: Parts, change: Callable[[Value], Value]) -> Parts:
    parts = tuple(map(change, x))
    return _remember(parts, change(x.whole)) if isinstance(x, _Split) else parts


def find_element(dtype: torch.dtype) -> np.dtype[Any]:
    """Returns the type of the parts that hold a tensor of the type `dtype`."""
    if dtype == torch.bool:
        return NUMPY_TYPES[torch.float32]
    if dtype not in NUMPY_TYPES:
        raise UnsupportedError(f"sphere has no tensors of {dtype}")
    return NUMPY_TYPES[dtype.to_real()]


def convert(x: Parts, dtype: torch.dtype) -> Parts:
    """Converts each part of `x` to the real type that belongs to `dtype`."""
    real = find_element(dtype)
    return x if x[0].dtype == real else tuple(part.astype(real) for part in x)


def cast(graph: Draft, x: Parts, dtype: torch.dtype) -> Parts:
    """Returns `x.to(dtype)`. `x` may also be the result of a comparison."""
    if dtype == torch.bool:
        return convert((is_set(graph, x),), dtype)
    if dtype.is_complex and len(x) == 1:
        x = (x[0], graph.fill(0, x[0]))
    return convert(x if dtype.is_complex else x[:1], dtype)


def compare(graph: Draft, a: Value, predicate: str, b: Value | float) -> Value:
    other = b if isinstance(b, Value) else graph.fill(b, a)
    return graph.op("arith.cmpf", a, other, attributes=f"predicate = {_PREDICATES[predicate]}")


def is_nan(graph: Draft, x: Value) -> Value:
    return compare(graph, x, "unordered", x)


def is_set(graph: Draft, x: Parts) -> Value:
    """Returns where `x` is not zero, as the condition of a `choose`."""
    tests = [part if part.dtype == bool else compare(graph, part, "!=", 0) for part in x]
    return tests[0] if len(tests) == 1 else graph.op("arith.ori", *tests)


def choose(graph: Draft, condition: Value, a: Value | float, b: Value | float) -> Value:
    """Returns `a` where `condition` holds, and `b` elsewhere. One of them may be a number."""
    like = next(x for x in (a, b) if isinstance(x, Value))
    values = (x if isinstance(x, Value) else graph.fill(x, like) for x in (a, b))
    return graph.op("arith.select", condition, *values)


def fill(graph: Draft, number: float, shape: Sequence[int], element: np.dtype[Any]) -> Value:
    return graph.broadcast(graph.constant(number, element), shape, [])


def pull_back(
    graph: Draft, linear: Callable[[Value], Value], shape: Sequence[int], seed: Value
) -> Value:
    """Applies to `seed` the adjoint of a linear function, whose operand has the shape `shape`."""
    zeros = fill(graph, 0, shape, seed.dtype)
    y = linear(zeros)
    return graph.gradient(y, zeros, graph.view(seed, y.shape))


def widen(x: Parts, dtype: torch.dtype) -> Parts:
    """Converts `x` to the type in which PyTorch computes a result of the type `dtype`."""
    return convert(x, torch.float32 if dtype.itemsize == 2 else dtype)


def conjugate(graph: Draft, x: Parts) -> Parts:
    parts = (x[0], *(-part for part in x[1:]))
    return _remember(parts, graph.conjugate(x.whole)) if isinstance(x, _Split) else parts


def copy(graph: Graph, x: Value) -> Value:
    return graph.as_complex(graph.as_real(x)) if x.dtype.kind == "c" else graph.reshape(x, x.shape)


def get_real(x: Parts) -> Value:
    if len(x) != 1:
        raise UnsupportedError("sphere has this op only for real tensors")
    return x[0]


def expand(graph: Draft, x: Value, shape: Sequence[int]) -> Value:
    """Broadcasts `x` to `shape` by PyTorch's rules."""
    if x.shape == tuple(shape):
        return x
    kept = [axis for axis in range(-len(x.shape), 0) if x.shape[axis] != 1]
    return graph.broadcast(graph.view(x, [shape[axis] for axis in kept]), shape, kept)
