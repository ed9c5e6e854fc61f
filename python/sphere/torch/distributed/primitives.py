"""Collectives for writing distributed layers of your own, with gradients of any order.

Each works among the ranks of the polar or of the azimuth group, all of which must call it. If
`init` was not given that group, it returns its input. Axes are split by `compute_split_shapes`.

`_gather`, `_reduce`, `_split` and `_transpose` are the helpers of those names in torch-harmonics.
They take any process group, and have no gradients across ranks.
"""

import itertools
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
from sphere.torch.quadrature import latitude_support_band

__all__ = [
    "_gather",
    "_reduce",
    "_split",
    "_transpose",
    "compute_polar_halo_radius",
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
    "polar_halo_reduce",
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
    """Applies the linear map `forwards`, with `backwards` as its backward pass.

    Each is in turn the backward pass of the other, which gives gradients of any order.
    """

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
    """Changes which axis of a tensor is split among the ranks of the polar group.

    The order of the tensor's axes does not change.

    Args:
        input_: This rank's shard.
        dims_: Two axes. The first is whole and becomes split; the second is split and becomes
            whole.
        shapes_: The extent of the second of those axes on each rank, before the call.

    Returns:
        This rank's new shard.
    """
    return _transpose_on(polar_group(), input_, dims_, shapes_)


def distributed_transpose_azimuth(
    input_: Tensor, dims_: Sequence[int], shapes_: Sequence[int]
) -> Tensor:
    """Does what `distributed_transpose_polar` does, among the ranks of the azimuth group."""
    return _transpose_on(azimuth_group(), input_, dims_, shapes_)


def copy_to_polar_region(input_: Tensor) -> Tensor:
    """Returns `input_` unchanged, but sums its gradient over the ranks of the polar group.

    Apply it to a tensor that is the same on all ranks, before each rank uses it on its own shard.
    """
    return _sum_on(polar_group(), input_, is_forwards=False)


def copy_to_azimuth_region(input_: Tensor) -> Tensor:
    """Does what `copy_to_polar_region` does, among the ranks of the azimuth group."""
    return _sum_on(azimuth_group(), input_, is_forwards=False)


def reduce_from_polar_region(input_: Tensor) -> Tensor:
    """Returns the sum of `input_` over the ranks of the polar group, on each of them.

    The backward pass hands each rank's gradient on unchanged, which is right if all ranks compute
    the same loss from the sum.
    """
    return _sum_on(polar_group(), input_, is_forwards=True)


def reduce_from_azimuth_region(input_: Tensor) -> Tensor:
    """Does what `reduce_from_polar_region` does, among the ranks of the azimuth group."""
    return _sum_on(azimuth_group(), input_, is_forwards=True)


def scatter_to_polar_region(input_: Tensor, dim_: int) -> Tensor:
    """Returns this rank's shard of the axis `dim_` of a tensor that all polar ranks hold whole.

    The backward pass gathers the gradient from all of them.
    """
    return _scatter_on(polar_group(), input_, dim_, plain.take_own)


def reduce_from_scatter_to_polar_region(input_: Tensor, dim_: int) -> Tensor:
    """Sums `input_` over the polar group, and returns this rank's shard of the axis `dim_`.

    The backward pass gathers the gradient from all ranks of the group.
    """
    return _scatter_on(polar_group(), input_, dim_, plain.sum_own)


def reduce_from_scatter_to_azimuth_region(input_: Tensor, dim_: int) -> Tensor:
    """Does what `reduce_from_scatter_to_polar_region` does, in the azimuth group."""
    return _scatter_on(azimuth_group(), input_, dim_, plain.sum_own)


def gather_from_polar_region(input_: Tensor, dim_: int, shapes_: Sequence[int] | None) -> Tensor:
    """Joins the shards that the ranks of the polar group hold, and gives each rank the whole.

    In the backward pass each rank keeps its own shard of its gradient, which is right if all ranks
    compute the same loss from the whole.

    Args:
        input_: This rank's shard.
        dim_: The axis that is split.
        shapes_: The extent of that axis on each rank. With None, the ranks exchange these first.
    """
    return _gather_on(polar_group(), input_, dim_, shapes_, plain.take_own)


def gather_from_copy_to_polar_region(
    input_: Tensor, dim_: int, shapes_: Sequence[int] | None
) -> Tensor:
    """Joins the shards as `gather_from_polar_region` does, but sums the gradient.

    Use it if each rank does something else with the whole. The backward pass sums the gradient over
    the polar group before each rank takes its shard.
    """
    return _gather_on(polar_group(), input_, dim_, shapes_, plain.sum_own)


@torch.compiler.disable
def polar_halo_exchange(x: Tensor, r_lat: int) -> Tensor:
    """Extends this rank's shard by a halo: the nearest rings of its neighbours in the polar group.

    Args:
        x: This rank's shard, `[..., rings, longitudes]`.
        r_lat: The number of rings to add on each side. Beyond a pole they hold zeros.

    Returns:
        A tensor `[..., r_lat + rings + r_lat, longitudes]`, or `x` itself if there is no polar
        group.

    Raises:
        RuntimeError: If any rank holds fewer than `r_lat` rings.
    """
    if polar_group() is None or r_lat == 0:
        return x
    north, south = _swap_edges(x, r_lat, x)
    return torch.cat([north, x, south], -2)


def polar_halo_reduce(y: Tensor, r_lat: int, nlat_local: int) -> Tensor:
    """Adds each rank's halo to the rings of their owners. It is the gradient of the exchange.

    Args:
        y: This rank's shard with its halo, `[..., r_lat + nlat_local + r_lat, longitudes]`.
        r_lat: The number of rings in each halo. Those beyond a pole are dropped.
        nlat_local: The number of rings that this rank owns.

    Returns:
        A tensor `[..., nlat_local, longitudes]`, or `y` itself if there is no polar group.

    Raises:
        RuntimeError: If `y` has another number of rings, or any rank owns fewer than `r_lat`.
    """
    if polar_group() is None or r_lat == 0:
        return y
    _, own, _ = torch.split(y, [r_lat, nlat_local, r_lat], -2)
    north, south = _swap_edges(y, r_lat, own)
    rest, pad = nlat_local - r_lat, torch.nn.functional.pad
    return own + pad(north, (0, 0, 0, rest)) + pad(south, (0, 0, rest, 0))


def _swap_edges(x: Tensor, r_lat: int, shard: Tensor) -> Tensor:
    """Trades the first and last rings of `x` with the polar neighbours. `shard` is the own part."""
    group, own = polar_group(), _find_rank(polar_group())
    _check_halo(r_lat, plain.list_extents(shard, -2, None, group), RuntimeError)

    def swap(edges: Tensor) -> Tensor:
        """Sends this rank's northern and southern edge away, and returns those that face them."""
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

    return _Linear.apply(torch.stack([x[..., :r_lat, :], x[..., -r_lat:, :]]), swap, swap)


def _check_halo(r_lat: int, extents: Sequence[int], error: type[Exception]) -> None:
    if min(extents) < r_lat:
        raise error(
            f"a halo of {r_lat} rings is wider than the smallest shard; "
            "use a narrower halo or fewer polar ranks"
        )


def _find_reach(
    lats_in: Tensor,
    lats_out: Tensor,
    theta_cutoff: float,
    lat_in_shapes: Sequence[int],
    lat_out_shapes: Sequence[int],
) -> int:
    """Returns the most rings that any rank needs from beyond one edge of its shard."""
    firsts, lasts = (
        band.split(list(lat_out_shapes))
        for band in latitude_support_band(lats_in, lats_out, theta_cutoff)
    )
    reach, shards = 0, itertools.pairwise([0, *itertools.accumulate(lat_in_shapes)])
    for first, last, (begin, end) in zip(firsts, lasts, shards, strict=True):
        if len(first) and first[0] <= last[-1]:
            reach = max(reach, begin - int(first[0]), int(last[-1]) + 1 - end)
    return reach


def compute_polar_halo_radius(
    lats_in: Tensor,
    lats_out: Tensor,
    theta_cutoff: float,
    lat_in_shapes: Sequence[int],
    lat_out_shapes: Sequence[int],
) -> int:
    """Returns how many rings a halo needs, for caps around the output's rings. It sends nothing.

    Args:
        lats_in: The colatitudes of all rings of the input.
        lats_out: Those of the output.
        theta_cutoff: The radius of the caps, in radians.
        lat_in_shapes: The number of input rings on each rank of the polar group.
        lat_out_shapes: The same for the output.

    Raises:
        ValueError: If the halo would be wider than the smallest shard of the input.
    """
    reach = _find_reach(lats_in, lats_out, theta_cutoff, lat_in_shapes, lat_out_shapes)
    _check_halo(reach, lat_in_shapes, ValueError)
    return reach


def flatten_and_pad_leading_dims(
    tensor: Tensor, min_leading_size: int, num_trailing_dims: int = 2
) -> tuple[Tensor, torch.Size, int]:
    """Merges the leading axes into one, and pads that with zeros, so that it can be split.

    Use it before a transpose onto an axis that may have fewer entries than there are ranks. It
    sends no messages.

    Args:
        tensor: The tensor to flatten.
        min_leading_size: The least extent that the merged axis must have.
        num_trailing_dims: How many of the last axes stay as they are.

    Returns:
        The new tensor, the shape of the old leading axes, and their number of entries. The last two
        are what `unpad_and_unflatten_leading_dims` needs.
    """
    leading = tensor.shape[: tensor.dim() - num_trailing_dims]
    size = math.prod(leading)
    flat = tensor.reshape(size, *tensor.shape[len(leading) :])
    if size < min_leading_size:
        flat = torch.cat([flat, flat.new_zeros(min_leading_size - size, *flat.shape[1:])])
    return flat, leading, size


def unpad_and_unflatten_leading_dims(
    tensor: Tensor, lead_shape: Sequence[int], lead_size: int, num_trailing_dims: int = 2
) -> Tensor:
    """Undoes `flatten_and_pad_leading_dims`.

    Args:
        tensor: A tensor with one leading axis. Its other axes may have changed their extents.
        lead_shape: The shape of the old leading axes.
        lead_size: Their number of entries. Any entries beyond that are padding, and are dropped.
        num_trailing_dims: How many axes follow the leading one.

    Returns:
        A tensor whose leading axes have the shape `lead_shape`.
    """
    return tensor[:lead_size].reshape(
        (*lead_shape, *tensor.shape[tensor.dim() - num_trailing_dims :])
    )
