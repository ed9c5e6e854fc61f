"""Holds a complex tensor as its real and imaginary parts, since most ops of sphere are real."""

from collections.abc import Callable, Iterable, Sequence

import torch

from sphere import Graph, Value
from sphere.torch._capture.draft import Draft
from sphere.torch._compiled import NUMPY_TYPES

# A real tensor is one value. A complex tensor is two: its real and its imaginary part.
Parts = tuple[Value, ...]


class UnsupportedError(Exception):
    """Raised for an op that must stay with PyTorch. The message can follow "because"."""


class _Split(tuple[Value, ...]):
    """Parts that remember the complex value that they came from, so that joining adds no ops."""

    whole: Value


def _remember(parts: Iterable[Value], whole: Value) -> Parts:
    remembered = _Split(parts)
    remembered.whole = whole
    return remembered


def split(graph: Draft, x: Value) -> Parts:
    if x.dtype.kind != "c":
        return (x,)
    pairs = graph.turn(x)
    return _remember((graph.reshape(graph.slice(pairs, -1, i, i + 1), x.shape) for i in (0, 1)), x)


def join(graph: Draft, x: Parts) -> Value:
    if isinstance(x, _Split):
        return x.whole
    if len(x) == 1:
        return x[0]
    return graph.turn(graph.concat([graph.reshape(part, (*part.shape, 1)) for part in x], -1))


def view(graph: Draft, x: Parts, shape: Sequence[int]) -> Parts:
    return _rearrange(x, lambda part: graph.view(part, shape))


def permute(graph: Draft, x: Parts, order: Sequence[int]) -> Parts:
    return _rearrange(x, lambda part: graph.permute(part, order))


def invert(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _rearrange(x: Parts, change: Callable[[Value], Value]) -> Parts:
    parts = tuple(map(change, x))
    return _remember(parts, change(x.whole)) if isinstance(x, _Split) else parts


def convert(x: Parts, dtype: torch.dtype) -> Parts:
    """Converts each part of `x` to the real type that belongs to `dtype`."""
    if dtype not in NUMPY_TYPES:
        raise UnsupportedError("it changes the type of its elements")
    real = NUMPY_TYPES[dtype.to_real()]
    return x if x[0].dtype == real else tuple(part.astype(real) for part in x)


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
