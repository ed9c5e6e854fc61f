"""Collectives with gradients of any order. Without its group, each returns its input."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sphere.torch.distributed import _collectives as plain
from sphere.torch.distributed._collectives import (
    _gather,
    _reduce,
    _split,
    _transpose,
    compute_split_shapes,
    get_group_neighbors,
    split_tensor_along_dim,
)
from sphere.torch.distributed.utils import (
    Group,
    _count_ranks,
    _find_rank,
    azimuth_group,
    polar_group,
)

__all__ = [
    "_gather",
    "_reduce",
    "_split",
    "_transpose",
    "compute_split_shapes",
    "copy_to_azimuth_region",
    "copy_to_polar_region",
    "distributed_transpose_azimuth",
    "distributed_transpose_polar",
    "flatten_and_pad_leading_dims",
    "gather_from_copy_to_polar_region",
    "gather_from_polar_region",
    "get_group_neighbors",
    "polar_halo_exchange",
    "reduce_from_azimuth_region",
    "reduce_from_polar_region",
    "reduce_from_scatter_to_azimuth_region",
    "reduce_from_scatter_to_polar_region",
    "scatter_to_polar_region",
    "split_tensor_along_dim",
    "unpad_and_unflatten_leading_dims",
]

_Map = Callable[[Tensor], Tensor]


class _Linear(torch.autograd.Function):
    """A linear map, and the one that stands for its adjoint."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, forwards: _Map, backwards: _Map) -> Tensor:
        ctx.maps = (backwards, forwards)
        return forwards(x)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        return _Linear.apply(cotangent, *ctx.maps), None, None


def _keep(x: Tensor) -> Tensor:
    return x.view_as(x)


@torch.compiler.disable
def _transpose_on(
    group: Group,
    x: Tensor,
    dims: Sequence[int],
    extents: Sequence[int],
    split: Callable[[int, int], list[int]] = compute_split_shapes,
) -> Tensor:
    if _count_ranks(group) == 1:
        return x
    parts, extents = (
        split(x.shape[dims[0]], len(extents)),
        plain.list_extents(x, dims[1], extents, group),
    )
    y: Tensor = _Linear.apply(
        x,
        lambda x: plain.join(plain.transpose(x, dims, parts, extents, group), dims[1]),
        lambda y: plain.join(plain.transpose(y, dims[::-1], extents, parts, group), dims[0]),
    )
    return y


@torch.compiler.disable
def _sum_on(group: Group, x: Tensor, is_forwards: bool) -> Tensor:
    maps = (partial(_reduce, group=group), _keep)[:: 1 if is_forwards else -1]
    return x if _count_ranks(group) == 1 else _Linear.apply(x, *maps)


@torch.compiler.disable
def _scatter_on(
    group: Group,
    x: Tensor,
    dim: int,
    scatter: Callable[..., Tensor],
    split: Callable[[int, int], list[int]] = compute_split_shapes,
) -> Tensor:
    if _count_ranks(group) == 1:
        return x
    where: dict[str, Any] = {
        "dim": dim,
        "extents": split(x.shape[dim], _count_ranks(group)),
        "group": group,
    }
    y: Tensor = _Linear.apply(x, partial(scatter, **where), partial(plain.gather, **where))
    return y


@torch.compiler.disable
def _gather_on(
    group: Group, x: Tensor, dim: int, extents: Sequence[int] | None, scatter: Callable[..., Tensor]
) -> Tensor:
    if _count_ranks(group) == 1:
        return x
    where: dict[str, Any] = {
        "dim": dim,
        "extents": plain.list_extents(x, dim, extents, group),
        "group": group,
    }
    y: Tensor = _Linear.apply(x, partial(plain.gather, **where), partial(scatter, **where))
    return y


def distributed_transpose_polar(
    input_: Tensor, dims_: Sequence[int], shapes_: Sequence[int]
) -> Tensor:
    """Splits axis `dims_[0]`, and joins axis `dims_[1]`, of which the ranks hold `shapes_`."""
    return _transpose_on(polar_group(), input_, dims_, shapes_)


def distributed_transpose_azimuth(
    input_: Tensor, dims_: Sequence[int], shapes_: Sequence[int]
) -> Tensor:
    return _transpose_on(azimuth_group(), input_, dims_, shapes_)


def copy_to_polar_region(input_: Tensor) -> Tensor:
    """The input, whose gradient is summed over the ranks."""
    return _sum_on(polar_group(), input_, is_forwards=False)


def copy_to_azimuth_region(input_: Tensor) -> Tensor:
    return _sum_on(azimuth_group(), input_, is_forwards=False)


def reduce_from_polar_region(input_: Tensor) -> Tensor:
    """The sum over the ranks, each of which gets the gradient as it is."""
    return _sum_on(polar_group(), input_, is_forwards=True)


def reduce_from_azimuth_region(input_: Tensor) -> Tensor:
    return _sum_on(azimuth_group(), input_, is_forwards=True)


def scatter_to_polar_region(input_: Tensor, dim_: int) -> Tensor:
    """This rank's chunk. The gradient is gathered."""
    return _scatter_on(polar_group(), input_, dim_, plain.take_own)


def reduce_from_scatter_to_polar_region(input_: Tensor, dim_: int) -> Tensor:
    """This rank's chunk of the sum. The gradient is gathered."""
    return _scatter_on(polar_group(), input_, dim_, plain.sum_own)


def reduce_from_scatter_to_azimuth_region(input_: Tensor, dim_: int) -> Tensor:
    return _scatter_on(azimuth_group(), input_, dim_, plain.sum_own)


def gather_from_polar_region(input_: Tensor, dim_: int, shapes_: Sequence[int] | None) -> Tensor:
    """The chunks joined. Each rank keeps its own chunk of the gradient."""
    return _gather_on(polar_group(), input_, dim_, shapes_, plain.take_own)


def gather_from_copy_to_polar_region(
    input_: Tensor, dim_: int, shapes_: Sequence[int] | None
) -> Tensor:
    """The same, but the gradient is summed first."""
    return _gather_on(polar_group(), input_, dim_, shapes_, plain.sum_own)


@torch.compiler.disable
def polar_halo_exchange(x: Tensor, r_lat: int) -> Tensor:
    """Adds `r_lat` rings from the rank on each side, or zeros beyond a pole."""
    group, own = polar_group(), _find_rank(polar_group())
    if group is None or r_lat == 0:
        return x
    if min(plain.list_extents(x, -2, None, group)) < r_lat:
        raise RuntimeError(f"a halo of {r_lat} rings is wider than a rank's own rings")

    def swap(edges: Tensor) -> Tensor:
        """[north, south] of this rank for the south of the one before and the north of the next."""
        blocks = [edges[:0]] * _count_ranks(group)
        neighbours = {own - 1: edges[0], own + 1: edges[1]}
        blocks = [neighbours.get(rank, block) for rank, block in enumerate(blocks)]
        received, request = plain.exchange(blocks, [block.shape for block in blocks], group)
        request.wait()
        return torch.stack(
            [
                received[rank] if 0 <= rank < len(blocks) else torch.zeros_like(edges[0])
                for rank in neighbours
            ]
        )

    north, south = _Linear.apply(torch.stack([x[..., :r_lat, :], x[..., -r_lat:, :]]), swap, swap)
    return torch.cat([north, x, south], -2)


def flatten_and_pad_leading_dims(
    tensor: Tensor, min_leading_size: int, num_trailing_dims: int = 2
) -> tuple[Tensor, torch.Size, int]:
    """One leading axis, with zeros up to the minimum; and the shape and size that it had."""
    leading = tensor.shape[: tensor.dim() - num_trailing_dims]
    size = math.prod(leading)
    flat = tensor.reshape(size, *tensor.shape[len(leading) :])
    if size < min_leading_size:
        flat = torch.cat([flat, flat.new_zeros(min_leading_size - size, *flat.shape[1:])])
    return flat, leading, size


def unpad_and_unflatten_leading_dims(
    tensor: Tensor, lead_shape: Sequence[int], lead_size: int, num_trailing_dims: int = 2
) -> Tensor:
    return tensor[:lead_size].reshape(
        (*lead_shape, *tensor.shape[tensor.dim() - num_trailing_dims :])
    )
