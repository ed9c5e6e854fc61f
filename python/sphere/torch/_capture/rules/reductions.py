"""The rules for sums, extremes and moments over some axes of a tensor."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from sphere import Value
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.parts import (
    Parts,
    cast,
    choose,
    compare,
    convert,
    get_real,
    invert,
    permute,
    view,
    widen,
)
from sphere.torch._capture.translation import Translation, rule

aten = torch.ops.aten
Axes = Sequence[int] | int | None
_KINDS: dict[object, Any] = {
    aten.sum: "sum",
    aten.mean: "mean",
    aten.prod: "product",
    **dict.fromkeys((aten.amax, aten.max, aten.any), "max"),
    **dict.fromkeys((aten.amin, aten.min, aten.all), "min"),
}


def _order(
    call: Translation, x: Parts, axes: Axes
) -> tuple[Parts, list[int], Callable[[Parts, Any], Parts]]:
    """Returns `x` in the order of its memory, `axes` in that, and a function to finish a result."""
    graph, order = call.graph, call.find_order([x])
    listed = [axes] if isinstance(axes, int) else axes or order
    # A scalar takes the axis 0, although it has none.
    reduced = [order.index(axis % len(order)) for axis in listed if order]
    kept = [axis for i, axis in enumerate(order) if i not in reduced]

    def finish(y: Parts, example: Any) -> Parts:
        return view(
            graph, permute(graph, cast(graph, y, example.dtype), invert(kept)), example.shape
        )

    return permute(graph, x, order), reduced, finish


@rule(*_KINDS)
def _reduce(
    call: Translation, x: Parts, axes: Axes = None, keepdim: bool = False, dtype: object = None
) -> Parts | list[Parts | UnsupportedError]:
    kind, has_places = _KINDS[call.packet], isinstance(call.example, tuple)
    example = call.example[0] if has_places else call.example
    if call.packet in (aten.any, aten.all) and axes == []:
        return cast(call.graph, x, example.dtype)
    # PyTorch converts to the type of the result first, unless it takes a mean.
    x = x if kind == "mean" else cast(call.graph, x, example.dtype)
    x, reduced, finish = _order(call, x, axes)
    parts = widen(x if kind in ("sum", "mean") else (get_real(x),), example.dtype)
    y = finish(tuple(call.graph.reduce(kind, part, reduced) for part in parts), example)
    return [y, UnsupportedError("the places of its extremes are needed")] if has_places else y


@rule(aten.var, aten.std, aten.var_mean, aten.std_mean)
def _measure_spread(
    call: Translation,
    x: Parts,
    axes: Axes = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> list[Parts]:
    graph = call.graph
    examples = call.example if isinstance(call.example, tuple) else [call.example]
    x, reduced, finish = _order(call, x, axes)
    x, shape = widen(x, examples[0].dtype), x[0].shape
    kept = [axis for axis in range(len(shape)) if axis not in reduced]
    means = tuple(graph.reduce("mean", part, reduced) for part in x)
    centred = [
        part - graph.broadcast(mean, shape, kept) for part, mean in zip(x, means, strict=True)
    ]
    squares = sum((part * part for part in centred[1:]), centred[0] * centred[0])
    count = math.prod(shape[axis] for axis in reduced) - (1 if correction is None else correction)
    spread = graph.reduce("sum", squares, reduced) / max(count, 0)
    if call.packet in (aten.std, aten.std_mean):
        # As in PyTorch, the gradient is 0 where all entries are equal.
        is_flat = compare(graph, spread, "==", 0)
        spread = choose(graph, is_flat, 0, graph.op("math.sqrt", choose(graph, is_flat, 1, spread)))
    return list(map(finish, [(spread,), means], examples))


@rule(aten.cumsum)
def _accumulate(call: Translation, x: Parts, axis: int, dtype: object = None) -> Parts:
    """Adds shifted copies, each of which doubles the number of terms in every sum."""

    def accumulate(axis: int, sums: Value) -> Value:
        later, shift = [0, 0] * (len(sums.shape) - axis - 1), 1
        while shift < sums.shape[axis]:
            sums, shift = sums + call.graph.pad(sums, [*later, shift, -shift]), 2 * shift
        return sums

    result = call.example.dtype
    return convert(call.along(axis, accumulate, widen(cast(call.graph, x, result), result)), result)
