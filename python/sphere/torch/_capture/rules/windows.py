"""The rules for padding and pooling. A pooling treats one axis after the other."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from sphere import Value
from sphere.torch._capture.constants import to_element
from sphere.torch._capture.draft import Draft, UnsupportedError
from sphere.torch._capture.parts import (
    Parts,
    choose,
    compare,
    convert,
    get_real,
    invert,
    is_nan,
    permute,
    pull_back,
    widen,
)
from sphere.torch._capture.translation import Translation, rule

aten = torch.ops.aten
# A longer window is one reduction, instead of one op for each of its entries.
_MOST_TAPS = 8
_MODES: dict[object, Any] = {
    getattr(aten, f"{name}_pad{rank}d{suffix}"): mode
    for name, mode in (("reflection", "reflect"), ("replication", "replicate"))
    for rank in (1, 2, 3)
    for suffix in ("", "_backward")
}
_PADS_BACKWARD = [op for op in _MODES if str(op).endswith("_backward")]


def _reorder_amounts(amounts: Sequence[int], order: Sequence[int]) -> list[int]:
    """Returns the amounts that pad the same axes after they have been permuted by `order`."""
    full = [*amounts, *[0] * (2 * len(order) - len(amounts))]
    moved = [full[2 * (len(order) - 1 - axis) + end] for axis in order[::-1] for end in (0, 1)]
    while len(moved) > 2 and not any(moved[-2:]):
        del moved[-2:]
    return moved


@rule(aten.constant_pad_nd, *(op for op in _MODES if op not in _PADS_BACKWARD))
def _pad(call: Translation, x: Parts, amounts: Sequence[int], value: complex = 0) -> Parts:
    graph, order = call.graph, call.find_order([x])
    mode, number = _MODES.get(call.packet), complex(to_element(value, call.example.dtype))
    moved = _reorder_amounts(amounts, order)
    padded = tuple(
        graph.pad(part, moved, mode) if mode else graph.pad(part, moved, "constant", constant)
        for part, constant in zip(
            permute(graph, x, order), (number.real, number.imag), strict=False
        )
    )
    return permute(graph, padded, invert(order))


@rule(*_PADS_BACKWARD)
def _pad_backward(call: Translation, gradient: Parts, x: Parts, amounts: Sequence[int]) -> Parts:
    pad = functools.partial(call.graph.pad, amounts=amounts, mode=_MODES[call.packet])
    return tuple(pull_back(call.graph, pad, call.shape, part) for part in gradient)


class _Pooling(NamedTuple):
    """The windows along one axis. They may reach beyond it, into the padding."""

    axis: int
    windows: Sequence[range]
    # What the sum over each window is divided by, for a mean.
    divisors: Sequence[int] = ()

    def combine(
        self, graph: Draft, x: Value, axis: int, kind: Any, pair: Callable[[Value, Value], Value]
    ) -> Value:
        neutral, count = 0 if kind == "sum" else -math.inf, max(map(len, self.windows))
        rows = [
            [at if 0 <= at < x.shape[axis] else -1 for at in window] + [-1] * (count - len(window))
            for window in self.windows
        ]
        if count <= _MOST_TAPS:
            taps = (graph.pick(x, axis, each, neutral) for each in zip(*rows, strict=True))
            return functools.reduce(pair, taps)
        taken = graph.pick(x, axis, [at for row in rows for at in row], neutral)
        shape = (*x.shape[:axis], len(rows), count, *x.shape[axis + 1 :])
        return graph.reduce(kind, graph.view(taken, shape), [axis + 1])

    def average(self, graph: Draft, axis: int, x: Value) -> Value:
        sums = self.combine(graph, x, axis, "sum", Value.__add__)
        if len(set(self.divisors)) == 1:
            return sums / self.divisors[0]
        return sums / graph.broadcast(graph.constant(self.divisors, x.dtype), sums.shape, [axis])

    def maximise(self, graph: Draft, axis: int, x: Value) -> Value:
        def keep_larger(best: Value, other: Value) -> Value:
            # Of equal entries the first wins, and so gets the whole gradient, as in PyTorch.
            wins = graph.op("arith.ori", compare(graph, other, ">", best), is_nan(graph, other))
            return choose(graph, wins, other, best)

        return self.combine(graph, x, axis, "max", keep_larger)


def _slide(
    rank: int,
    shape: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
) -> list[_Pooling]:
    """Returns the windows along each of the last `rank` axes, for a result of the shape `shape`."""
    lists = (
        list(each) * (rank // len(each)) for each in (kernel, stride or kernel, padding, dilation)
    )
    return [
        _Pooling(axis, [range(i * s - p, i * s - p + k * d, d) for i in range(shape[axis])])
        for axis, k, s, p, d in zip(range(-rank, 0), *lists, strict=True)
    ]


def _find_rank(call: Translation) -> int:
    return 3 if "3d" in str(call.packet) else 2


def _list_means(
    call: Translation,
    before: Sequence[int],
    after: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> list[_Pooling]:
    poolings = []
    for axis, windows, _ in _slide(_find_rank(call), after, kernel, stride, padding):
        margin = -windows[0].start * counts_padding
        counts = [min(w.stop, before[axis] + margin) - max(w.start, -margin) for w in windows]
        if divisor:
            counts = [divisor if axis == -1 else 1] * len(windows)
        poolings.append(_Pooling(axis, windows, counts))
    return poolings


def _list_adaptive_means(
    call: Translation, before: Sequence[int], after: Sequence[int], *size: object
) -> list[_Pooling]:
    poolings = []
    for axis in range(-_find_rank(call), 0):
        extent, count = before[axis], after[axis]
        windows = [range(i * extent // count, -(-(i + 1) * extent // count)) for i in range(count)]
        poolings.append(_Pooling(axis, windows, list(map(len, windows))))
    return poolings


_MEANS: dict[object, Callable[..., list[_Pooling]]] = {
    aten.avg_pool2d: _list_means,
    aten.avg_pool3d: _list_means,
    aten._adaptive_avg_pool2d: _list_adaptive_means,
    aten._adaptive_avg_pool3d: _list_adaptive_means,
}
_MEANS_BACKWARD = {getattr(aten, f"{str(op).removeprefix('aten.')}_backward"): op for op in _MEANS}


def _average(call: Translation, x: Value, poolings: Sequence[_Pooling]) -> Value:
    for pooling in poolings:
        (x,) = call.along(pooling.axis, functools.partial(pooling.average, call.graph), (x,))
    return x


@rule(*_MEANS)
def _pool_means(call: Translation, x: Parts, *arguments: Any) -> Parts:
    dtype, poolings = (
        call.example.dtype,
        _MEANS[call.packet](call, x[0].shape, call.shape, *arguments),
    )
    return convert((_average(call, get_real(widen(x, dtype)), poolings),), dtype)


@rule(*_MEANS_BACKWARD)
def _pool_means_backward(call: Translation, gradient: Parts, x: Parts, *arguments: Any) -> Parts:
    dtype, seed = call.example.dtype, get_real(widen(gradient, call.example.dtype))
    poolings = _MEANS[_MEANS_BACKWARD[call.packet]](call, call.shape, seed.shape, *arguments)
    y = pull_back(call.graph, lambda x: _average(call, x, poolings), call.shape, seed)
    return convert((y,), dtype)


@rule(aten.max_pool2d_with_indices, aten.max_pool3d_with_indices)
def _pool_maxima(call: Translation, x: Parts, *arguments: Any) -> list[Parts | UnsupportedError]:
    # The last axis goes first, so that the first of equal entries in row-major order wins.
    for pooling in _slide(_find_rank(call), call.example[0].shape, *arguments[:4])[::-1]:
        x = call.along(pooling.axis, functools.partial(pooling.maximise, call.graph), x)
    return [x, UnsupportedError("the places of its extremes are needed")]
