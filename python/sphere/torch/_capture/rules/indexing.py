"""The rules for ops that read or write a tensor at known indices, and for writes to slices.

Each such op is brought to one axis and one list of positions along it.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sphere import Value
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.parts import (
    Parts,
    cast,
    choose,
    compare,
    fill,
    invert,
    permute,
    pull_back,
    view,
    widen,
)
from sphere.torch._capture.rules.complex_numbers import multiply
from sphere.torch._capture.rules.creation import spread
from sphere.torch._capture.translation import Operand, Translation, is_tensor, rule

aten = torch.ops.aten
Index = NDArray[Any]
Indices = Sequence[Index | None]


class _Selection(NamedTuple):
    """Some entries of a tensor, as positions along one axis into which several may be merged."""

    # The tensor is first permuted by `order`, and then reshaped to `merged`.
    order: list[int]
    merged: list[int]
    axis: int
    positions: list[int]
    # The shape that PyTorch gives the selected entries.
    shape: list[int]


def _check(index: Index, extent: int, wraps: bool) -> Index:
    if not isinstance(index, np.ndarray):
        raise UnsupportedError("its indices depend on the data")
    if index.dtype not in (np.int32, np.int64):
        raise UnsupportedError(f"its indices have the type {index.dtype}")
    outside = index[(index >= extent) | (index < -extent * wraps)]
    if outside.size:
        raise UnsupportedError(f"the index {outside[0]} is outside an axis of {extent} entries")
    return np.where(index < 0, index + extent, index)


def _select(shape: Sequence[int], indices: Indices, wraps: bool = True) -> _Selection:
    checked = {
        axis: _check(index, shape[axis], wraps)
        for axis, index in enumerate(indices)
        if index is not None
    }
    axes, order = list(checked), list(range(len(shape)))
    # PyTorch moves the indexed axes to the front, unless they are neighbours.
    if axes[-1] - axes[0] >= len(axes):
        order.sort(key=lambda axis: axis not in axes)
    first, extents = order.index(axes[0]), [shape[axis] for axis in axes]
    before, after = ([shape[axis] for axis in run] for run in (order[:first], order[first:]))
    after = after[len(axes) :]
    positions = sum(
        index.astype(np.int64) * math.prod(extents[i + 1 :])
        for i, index in enumerate(checked.values())
    )
    merged, picked = (
        [*before, *run, *after] for run in ([math.prod(extents)], np.shape(positions))
    )
    return _Selection(order, merged, first, np.ravel(positions).tolist(), picked)


def _pick(call: Translation, x: Parts, axis: int, positions: Sequence[int]) -> Parts:
    return call.along(axis, lambda axis, part: call.graph.pick(part, axis, positions), x)


def _place(
    call: Translation, x: Parts, axis: int, positions: Sequence[int], values: Parts
) -> Parts:
    """Writes `values` into `x`. Of two writes to one position, the later counts."""
    graph, extent = call.graph, x[0].shape[axis]
    start = positions[0] if positions else 0
    stop = start + len(positions)
    is_run = positions == range(start, stop) or positions == list(range(start, stop))

    def insert(axis: int, old: Value, new: Value) -> Value:
        return graph.splice(
            [graph.cut(old, axis, 0, start), new, graph.cut(old, axis, stop, extent)], axis
        )

    def overlay(axis: int, old: Value, new: Value) -> Value:
        sources = _list_sources(positions, extent)
        if min(sources) >= 0:
            return graph.pick(new, axis, sources)
        marks = graph.constant(np.array(sources) >= 0, np.float32)
        is_written = compare(graph, graph.broadcast(marks, old.shape, [axis]), "!=", 0)
        return choose(graph, is_written, graph.pick(new, axis, sources, fill=0), old)

    return call.along(axis, insert if is_run else overlay, x, values)


def _list_sources(positions: Sequence[int], extent: int) -> list[int]:
    """Returns for each position the last write that reaches it, or -1."""
    sources = [-1] * extent
    for i, position in enumerate(positions):
        sources[position] = i
    return sources


def _scatter_sums(
    call: Translation, values: Parts, axis: int, positions: Sequence[int], extent: int
) -> Parts:
    """Returns an axis of `extent` zeros, to which `values` are added at `positions`."""
    graph = call.graph

    def scatter(axis: int, part: Value) -> Value:
        shape = [*part.shape[:axis], extent, *part.shape[axis + 1 :]]
        if not positions:
            return fill(graph, 0, shape, part.dtype)
        if len(set(positions)) < len(positions):
            return pull_back(graph, lambda x: graph.take(x, axis, positions), shape, part)
        if positions == range(positions[0], positions[-1] + 1):
            later = [0, 0] * (len(shape) - axis - 1)
            return graph.pad(part, [*later, positions[0], extent - positions[-1] - 1])
        return graph.pick(part, axis, _list_sources(positions, extent), fill=0)

    return call.along(axis, scatter, values)


def _read(call: Translation, x: Parts, selection: _Selection) -> Parts:
    merged = view(call.graph, permute(call.graph, x, selection.order), selection.merged)
    return view(call.graph, _pick(call, merged, selection.axis, selection.positions), call.shape)


def _write(
    call: Translation, x: Parts, selection: _Selection, values: Operand, adds: bool
) -> Parts:
    graph, dtype = call.graph, call.example.dtype
    order, merged, axis, positions, shape = selection
    whole = [call.shape[axis] for axis in order]
    if is_tensor(values):
        # The values may have more axes than their place, if those have the extent 1.
        values = view(graph, values, values[0].shape[-len(shape) :] if shape else ())
    call.shape = tuple(shape)
    new = view(graph, spread(call, values), [*merged[:axis], len(positions), *merged[axis + 1 :]])
    old = view(graph, permute(graph, x, order), merged)
    if adds:
        sums = _scatter_sums(call, widen(new, dtype), axis, positions, merged[axis])
        y = cast(graph, call.along(0, lambda _, a, b: a + b, widen(old, dtype), sums), dtype)
    else:
        y = _place(call, old, axis, positions, new)
    return permute(graph, view(graph, y, whole), invert(order))


def _replace_masks(indices: Indices) -> Indices:
    """Turns each known mask into the indices of its true entries."""
    is_mask = [isinstance(index, np.ndarray) and index.dtype == bool for index in indices]
    return [
        each
        for index, picks in zip(indices, is_mask, strict=True)
        for each in (np.nonzero(np.asarray(index)) if picks else [index])
    ]


def _list_own_axes(indices: Sequence[Any]) -> list[int] | None:
    """Returns the indexed axes if each index varies along one axis of its own, as on a grid."""
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    for i, axis in enumerate(axes):
        shape = (1,) * (len(axes) - np.ndim(indices[axis])) + np.shape(indices[axis])
        if len(shape) != len(axes) or math.prod(shape) != shape[i] or axis != axes[0] + i:
            return None
    return axes


@rule(aten.index, aten._unsafe_index)
def _index(call: Translation, x: Parts, indices: Indices) -> Parts:
    indices = _replace_masks(indices)
    if any(map(is_tensor, indices)) or not (axes := _list_own_axes(indices)):
        return _read(call, x, _select(x[0].shape, indices))
    for axis in axes:
        index = _check(np.ravel(np.asarray(indices[axis])), x[0].shape[axis], wraps=True)
        x = _pick(call, x, axis, index.tolist())
    return x


@rule(aten.index_put, aten._unsafe_index_put)
def _index_put(
    call: Translation, x: Parts, indices: Indices, values: Parts, accumulate: bool = False
) -> Parts:
    mask: Any = indices[-1]
    is_masked = is_tensor(mask) and all(index is None for index in indices[:-1])
    if not is_masked or accumulate or math.prod(values[0].shape) != 1:
        return _write(call, x, _select(call.shape, _replace_masks(indices)), values, accumulate)
    graph, first, extents = call.graph, len(indices) - 1, mask[0].shape
    if extents != call.shape[first : first + len(extents)]:
        raise UnsupportedError("its mask does not have the shape of the axes that it indexes")
    marks = graph.broadcast(mask[0], call.shape, range(first, first + len(extents)))
    pairs = zip(spread(call, view(graph, values, ())), x, strict=True)
    return tuple(choose(graph, compare(graph, marks, "!=", 0), *pair) for pair in pairs)


def _select_slices(x: Parts, axis: int, index: Index, wraps: bool = False) -> _Selection:
    before = [None] * (axis % len(x[0].shape))
    return _select(x[0].shape, [*before, np.ravel(index)], wraps)


@rule(aten.index_select)
def _index_select(call: Translation, x: Parts, axis: int, index: Index) -> Parts:
    return _read(call, x, _select_slices(x, axis, index))


@rule(aten.index_copy, aten.index_fill, aten.index_add)
def _write_slices(
    call: Translation, x: Parts, axis: int, index: Index, values: Operand, alpha: float = 1
) -> Parts:
    selection = _select_slices(x, axis, index, wraps=call.packet is aten.index_fill)
    if alpha != 1 and is_tensor(values):
        values = multiply(values, (call.graph.fill(alpha, values[0]),))
    return _write(call, x, selection, values, call.packet is aten.index_add)


def _select_elements(x: Parts, axis: int, index: Index) -> _Selection:
    """Selects as `gather` does. An index that varies only along `axis` selects whole slices."""
    shape, axis = x[0].shape, axis % len(x[0].shape)
    others = [each for each in range(len(shape)) if each != axis]
    line = index[tuple(slice(None if each == axis else 1) for each in range(len(shape)))]
    spans_others = all(index.shape[each] == shape[each] for each in others)
    is_expanded = all(index.strides[each] == 0 or shape[each] == 1 for each in others)
    if index.size and spans_others and (is_expanded or (index == line).all()):
        return _select_slices(x, axis, line)
    indices: list[Index] = list(np.indices(index.shape, sparse=True))
    indices[axis] = index
    return _select(shape, indices, wraps=False)


@rule(aten.gather)
def _gather(
    call: Translation, x: Parts, axis: int, index: Index, sparse_grad: bool = False
) -> Parts:
    return _read(call, x, _select_elements(x, axis, index))


@rule(aten.scatter, aten.scatter_add)
def _scatter(call: Translation, x: Parts, axis: int, index: Index, values: Operand) -> Parts:
    # The values may be larger than the index.
    for each, extent in enumerate(index.shape):
        if is_tensor(values) and values[0].shape[each] > extent:
            values = _pick(call, values, each, range(extent))
    selection = _select_elements(x, axis, index)
    return _write(call, x, selection, values, call.packet is aten.scatter_add)


@rule(aten.flip)
def _flip(call: Translation, x: Parts, axes: Sequence[int]) -> Parts:
    for axis in axes:
        x = _pick(call, x, axis, range(call.shape[axis])[::-1])
    return x


@rule(aten.roll)
def _roll(call: Translation, x: Parts, shifts: Sequence[int], axes: Sequence[int] = ()) -> Parts:
    if not axes:
        x, axes = view(call.graph, x, [math.prod(call.shape)]), [0]
    for shift, axis in zip(shifts, axes, strict=True):
        extent = x[0].shape[axis]
        x = _pick(call, x, axis, np.roll(np.arange(extent), shift).tolist())
    return view(call.graph, x, call.shape)


@rule(aten.slice_scatter)
def _assign_slice(
    call: Translation,
    x: Parts,
    values: Parts,
    axis: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Parts:
    positions = range(call.shape[axis])[start:end:step]
    return _place(call, x, axis, positions, cast(call.graph, values, call.example.dtype))


def _keep_axis(call: Translation, x: Parts, axis: int) -> Parts:
    shape = list(call.shape)
    shape[axis] = 1
    return view(call.graph, x, shape)


@rule(aten.select_scatter)
def _assign_entry(call: Translation, x: Parts, values: Parts, axis: int, index: int) -> Parts:
    return _assign_slice(call, x, _keep_axis(call, values, axis), axis, index, index + 1 or None)


@rule(aten.slice_backward)
def _slice_backward(
    call: Translation, gradient: Parts, shape: object, axis: int, start: int, end: int, step: int
) -> Parts:
    extent = call.shape[axis]
    return _scatter_sums(call, gradient, axis, range(extent)[start:end:step], extent)


@rule(aten.select_backward)
def _select_backward(
    call: Translation, gradient: Parts, shape: object, axis: int, index: int
) -> Parts:
    index %= call.shape[axis]
    return _slice_backward(call, _keep_axis(call, gradient, axis), shape, axis, index, index + 1, 1)
