"""The distributed layers and collectives of torch-harmonics 0.8.

They work as those of `sphere.torch.distributed` do, but give the numbers of the layers in
`sphere.torch.v08`, and split an axis by the older rule of this module's `compute_split_shapes`. All
versions share one pair of process groups, so a single call of `init` serves them all.
"""

from collections.abc import Callable, Sequence

import torch

from sphere.torch.distributed import _collectives, _layers, primitives
from sphere.torch.distributed.primitives import (
    _gather,
    _reduce,
    copy_to_azimuth_region,
    copy_to_polar_region,
    gather_from_copy_to_polar_region,
    gather_from_polar_region,
    reduce_from_azimuth_region,
    reduce_from_polar_region,
)
from sphere.torch.distributed.utils import (
    Group,
    azimuth_group,
    azimuth_group_rank,
    azimuth_group_size,
    finalize,
    init,
    is_distributed_azimuth,
    is_distributed_polar,
    is_initialized,
    polar_group,
    polar_group_rank,
    polar_group_size,
)
from sphere.torch.v08 import convolution, resample, sht

__all__ = [
    "DistributedDiscreteContinuousConvS2",
    "DistributedDiscreteContinuousConvTransposeS2",
    "DistributedInverseRealSHT",
    "DistributedInverseRealVectorSHT",
    "DistributedRealSHT",
    "DistributedRealVectorSHT",
    "DistributedResampleS2",
    "_gather",
    "_reduce",
    "_split",
    "azimuth_group",
    "azimuth_group_rank",
    "azimuth_group_size",
    "compute_split_shapes",
    "copy_to_azimuth_region",
    "copy_to_polar_region",
    "distributed_transpose_azimuth",
    "distributed_transpose_polar",
    "finalize",
    "gather_from_copy_to_polar_region",
    "gather_from_polar_region",
    "init",
    "is_distributed_azimuth",
    "is_distributed_polar",
    "is_initialized",
    "polar_group",
    "polar_group_rank",
    "polar_group_size",
    "reduce_from_azimuth_region",
    "reduce_from_polar_region",
    "reduce_from_scatter_to_polar_region",
    "scatter_to_polar_region",
    "split_tensor_along_dim",
]


def compute_split_shapes(size: int, num_chunks: int) -> list[int]:
    """Returns the extents of the shards into which torch-harmonics 0.8 splits an axis.

    Each of the `num_chunks` shards but the last has `size / num_chunks` entries, rounded up, and
    the last has the rest. If that would leave the last none, they are rounded down instead. So 10
    entries on 4 ranks give `[3, 3, 3, 1]`.
    """
    most = -(-size // num_chunks)
    chunk = most if most * (num_chunks - 1) < size else size // num_chunks
    return [chunk] * (num_chunks - 1) + [size - chunk * (num_chunks - 1)]


def split_tensor_along_dim(
    tensor: torch.Tensor, dim: int, num_chunks: int
) -> tuple[torch.Tensor, ...]:
    """Returns `num_chunks` views of `tensor`, cut along `dim` by `compute_split_shapes`."""
    return tuple(torch.split(tensor, compute_split_shapes(tensor.shape[dim], num_chunks), dim))


def _split(input_: torch.Tensor, dim_: int, group: Group = None) -> torch.Tensor:
    extents = compute_split_shapes(input_.shape[dim_], torch.distributed.get_world_size(group))
    return _collectives.take_own(input_, dim_, extents, group)


def scatter_to_polar_region(input_: torch.Tensor, dim_: int) -> torch.Tensor:
    """Returns this rank's shard of the axis `dim_`, by the split of 0.8.

    It is otherwise `sphere.torch.distributed.scatter_to_polar_region`.
    """
    return primitives._scatter_on(
        polar_group(), input_, dim_, _collectives.take_own, compute_split_shapes
    )


def reduce_from_scatter_to_polar_region(input_: torch.Tensor, dim_: int) -> torch.Tensor:
    """Returns this rank's shard of the sum over the polar group, by the split of 0.8.

    It is otherwise `sphere.torch.distributed.reduce_from_scatter_to_polar_region`.
    """
    return primitives._scatter_on(
        polar_group(), input_, dim_, _collectives.sum_own, compute_split_shapes
    )


class _Transpose:
    """A transpose that is called through `apply`, since 0.8 has it as an autograd function."""

    def __init__(self, find_group: Callable[[], Group]) -> None:
        self._find_group = find_group

    def apply(self, x: torch.Tensor, dims: Sequence[int], shapes: Sequence[int]) -> torch.Tensor:
        """Splits axis `dims[0]`, and joins axis `dims[1]`, of which the ranks hold `shapes`."""
        return primitives._transpose_on(self._find_group(), x, dims, shapes, compute_split_shapes)


distributed_transpose_polar = _Transpose(polar_group)
"""The transpose of `sphere.torch.distributed.distributed_transpose_polar`, by the split of 0.8.

Call it as `distributed_transpose_polar.apply(x, dims, shapes)`.
"""
distributed_transpose_azimuth = _Transpose(azimuth_group)
"""The same as `distributed_transpose_polar`, among the ranks of the azimuth group."""


class _OldSplit(_layers._Distributed):
    _split = staticmethod(compute_split_shapes)


class DistributedDiscreteContinuousConvS2(
    _OldSplit, _layers._BetweenGrids, convolution.DiscreteContinuousConvS2
):
    """`sphere.torch.v08.DiscreteContinuousConvS2` on shards, with the same arguments.

    Its shards and gradients are as in `sphere.torch.distributed`, but by the split of 0.8.
    """


class DistributedDiscreteContinuousConvTransposeS2(
    _OldSplit, _layers._BetweenGrids, convolution.DiscreteContinuousConvTransposeS2
):
    """`sphere.torch.v08.DiscreteContinuousConvTransposeS2` on shards, with the same arguments.

    Its shards and gradients are as in `sphere.torch.distributed`, but by the split of 0.8.
    """


class DistributedInverseRealSHT(_OldSplit, sht._OldTransform, _layers.DistributedInverseRealSHT):
    """`sphere.torch.v08.InverseRealSHT` on shards, which follow the split of 0.8."""


class DistributedInverseRealVectorSHT(
    _OldSplit, sht._OldTransform, _layers.DistributedInverseRealVectorSHT
):
    """`sphere.torch.v08.InverseRealVectorSHT` on shards, which follow the split of 0.8."""


class DistributedRealSHT(_OldSplit, sht._OldTransform, _layers.DistributedRealSHT):
    """`sphere.torch.v08.RealSHT` on shards, which follow the split of 0.8."""


class DistributedRealVectorSHT(_OldSplit, sht._OldTransform, _layers.DistributedRealVectorSHT):
    """`sphere.torch.v08.RealVectorSHT` on shards, which follow the split of 0.8."""


class DistributedResampleS2(_OldSplit, _layers.DistributedResampleS2, resample.ResampleS2):
    """`sphere.torch.v08.ResampleS2` on shards, which follow the split of 0.8."""
