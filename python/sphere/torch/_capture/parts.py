"""Holds a complex tensor as its real and imaginary parts, since most ops of sphere are real."""

from collections.abc import Sequence

from sphere import Graph, Value
from sphere.torch._capture.draft import Draft

# A real tensor is one value. A complex tensor is two: its real and its imaginary part.
Parts = tuple[Value, ...]


class UnsupportedError(Exception):
    """Raised for an op that must stay with PyTorch. The message can follow "because"."""


class _Unstacked(tuple[Value, ...]):
    """Parts that remember the value that they came from, so that joining them adds no ops."""

    pairs: Value
    whole: Value | None = None


def split(graph: Graph, x: Value) -> Parts:
    if x.dtype.kind != "c":
        return (x,)
    parts = unstack(graph, graph.as_real(x))
    parts.whole = x
    return parts


def join(graph: Graph, x: Parts) -> Value:
    if isinstance(x, _Unstacked) and x.whole:
        return x.whole
    return graph.as_complex(stack(graph, x)) if len(x) == 2 else x[0]


def unstack(graph: Graph, pairs: Value) -> _Unstacked:
    parts = _Unstacked(
        graph.reshape(graph.slice(pairs, -1, i, i + 1), pairs.shape[:-1]) for i in (0, 1)
    )
    parts.pairs = pairs
    return parts


def stack(graph: Graph, x: Parts) -> Value:
    if isinstance(x, _Unstacked):
        return x.pairs
    return graph.concat([graph.reshape(part, (*part.shape, 1)) for part in x], -1)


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
