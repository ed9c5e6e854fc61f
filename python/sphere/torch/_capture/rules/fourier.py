"""The rules for Fourier transforms, which all become real transforms of the last axis."""

import functools
import math
from collections.abc import Callable, Sequence

import torch

from sphere import Value
from sphere.torch._capture.draft import Draft, UnsupportedError
from sphere.torch._capture.parts import Parts, invert, join, permute, split
from sphere.torch._capture.translation import Translation, rule

aten = torch.ops.aten


def _along(call: Translation, x: Parts, axis: int, transform: Callable[[Parts], Parts]) -> Parts:
    if x[0].dtype.itemsize == 2:
        raise UnsupportedError("sphere has Fourier transforms only of 32 and 64 bits")
    order = sorted(call.find_order([x]), key=lambda each: each == axis)
    return permute(call.graph, transform(permute(call.graph, x, order)), invert(order))


def _transform_whole(graph: Draft, x: Value, is_forward: bool) -> Parts:
    """Returns all orders of a real signal. The upper ones are conjugates of the lower ones."""
    points = x.shape[-1]
    mirrored = [min(order, points - order) for order in range(points)]
    signs = [1 if (2 * order <= points) == is_forward else -1 for order in range(points)]
    real, imaginary = (
        graph.pick(part, len(x.shape) - 1, mirrored) for part in split(graph, graph.rfft(x))
    )
    return real, imaginary * graph.broadcast(graph.constant(signs, x.dtype), x.shape, [-1])


def _transform(graph: Draft, is_forward: bool, x: Parts) -> Parts:
    first, *others = (_transform_whole(graph, part, is_forward) for part in x)
    return (first[0] - others[0][1], first[1] + others[0][0]) if others else first


def _transform_axes(call: Translation, x: Parts, axes: Sequence[int], is_forward: bool) -> Parts:
    for axis in axes:
        x = _along(call, x, axis, functools.partial(_transform, call.graph, is_forward))
    return x


def _normalise(
    x: Parts, shape: Sequence[int], axes: Sequence[int], normalisation: int, factor: float = 1
) -> Parts:
    """Divides by 1, √N or N for a `normalisation` of 0, 1 or 2, and multiplies by `factor`."""
    factor /= math.prod(shape[axis] for axis in axes) ** (normalisation / 2)
    return x if factor == 1 else tuple(part * factor for part in x)


@rule(aten._fft_r2c)
def _from_real(
    call: Translation, x: Parts, axes: Sequence[int], normalisation: int, is_half: bool
) -> Parts:
    graph, shape, others = call.graph, x[0].shape, axes[:-1] if is_half else axes
    if is_half:
        x = _along(call, x, axes[-1], lambda x: split(graph, graph.rfft(x[0])))
    return _normalise(_transform_axes(call, x, others, True), shape, axes, normalisation)


@rule(aten._fft_c2r)
def _to_real(
    call: Translation, x: Parts, axes: Sequence[int], normalisation: int, points: int
) -> Parts:
    graph = call.graph
    x = _transform_axes(call, x, axes[:-1], False)
    y = _along(call, x, axes[-1], lambda x: (graph.irfft(join(graph, x), points),))
    return _normalise(y, call.shape, axes, normalisation, points)


@rule(aten._fft_c2c)
def _between_complex(
    call: Translation, x: Parts, axes: Sequence[int], normalisation: int, is_forward: bool
) -> Parts:
    return _normalise(_transform_axes(call, x, axes, is_forward), call.shape, axes, normalisation)
