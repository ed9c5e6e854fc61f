"""The rules for ops that reshape, transpose, slice, repeat and join tensors."""

from collections.abc import Sequence

import torch

from sphere import Value
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.parts import Parts, cast, permute, view
from sphere.torch._capture.translation import Translation, rule

aten = torch.ops.aten


@rule(
    aten.view,
    aten._unsafe_view,
    aten.reshape,
    aten.unsqueeze,
    aten.squeeze,
    aten.alias,
    aten.detach,
    aten.clone,
    aten.lift_fresh_copy,
)
def _reshape(call: Translation, x: Parts, *arguments: object, **options: object) -> Parts:
    if any(isinstance(argument, torch.dtype) for argument in arguments):
        raise UnsupportedError("it reinterprets the bits of a tensor as another type")
    return view(call.graph, x, call.shape)


@rule(aten.expand)
def _expand(call: Translation, x: Parts, shape: object, implicit: bool = False) -> Parts:
    return x if x[0].shape == call.shape else call.align(x)[0]


@rule(aten.repeat)
def _repeat(call: Translation, x: Parts, counts: Sequence[int]) -> Parts:
    if set(counts) <= {1}:
        return _reshape(call, x)
    extents = [1] * (len(counts) - len(x[0].shape)) + list(x[0].shape)
    pairs = [extent for pair in zip(counts, extents, strict=True) for extent in pair]
    tiled = (
        call.graph.broadcast(call.graph.reshape(part, extents), pairs, range(1, len(pairs), 2))
        for part in x
    )
    return _reshape(call, tuple(tiled))


@rule(aten.permute)
def _permute(call: Translation, x: Parts, order: Sequence[int]) -> Parts:
    return permute(call.graph, x, order)


@rule(aten.transpose, aten.t)
def _transpose(call: Translation, x: Parts, first: int = 0, second: int = -1) -> Parts:
    order = list(range(len(call.shape)))
    if order:
        order[first], order[second] = order[second], order[first]
    return permute(call.graph, x, order)


@rule(aten.slice)
def _cut(
    call: Translation,
    x: Parts,
    axis: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Parts:
    kept = range(x[0].shape[axis])[start:end:step]
    if len(kept) == x[0].shape[axis]:
        return x

    def cut(axis: int, part: Value) -> Value:
        bounds = (axis, kept.start, max(kept.start, kept.stop))
        return call.graph.cut(part, *bounds) if step == 1 else call.graph.slice(part, *bounds, step)

    return call.along(axis, cut, x)


@rule(aten.select)
def _select(call: Translation, x: Parts, axis: int, index: int) -> Parts:
    return _reshape(call, _cut(call, x, axis, index, index + 1 or None))


@rule(aten.split, aten.split_with_sizes)
def _split(call: Translation, x: Parts, sizes: object, axis: int = 0) -> list[Parts]:
    pieces, start = [], 0
    for example in call.example:
        pieces.append(_cut(call, x, axis, start, start + example.shape[axis]))
        start += example.shape[axis]
    return pieces


@rule(aten.unbind)
def _unbind(call: Translation, x: Parts, axis: int = 0) -> list[Parts]:
    return [
        view(call.graph, _cut(call, x, axis, i, i + 1), example.shape)
        for i, example in enumerate(call.example)
    ]


@rule(aten.cat)
def _concatenate(call: Translation, pieces: Sequence[Parts], axis: int = 0) -> Parts:
    # PyTorch skips an empty vector beside tensors of any shape.
    kept = [x for x in pieces if len(x[0].shape) == len(call.shape)]
    typed = (cast(call.graph, x, call.example.dtype) for x in kept)
    return call.along(axis, lambda axis, *parts: call.graph.splice(parts, axis), *typed)
