"""The distributed layers, with the split of 0.8. Both versions share their groups."""

from collections.abc import Callable, Sequence

import torch

from sphere.torch.distributed import _collectives, _layers, primitives
from sphere.torch.distributed.primitives import (
    copy_to_polar_region,
    gather_from_copy_to_polar_region,
    gather_from_polar_region,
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
    "azimuth_group",
    "azimuth_group_rank",
    "azimuth_group_size",
    "compute_split_shapes",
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
    "reduce_from_polar_region",
    "reduce_from_scatter_to_polar_region",
    "scatter_to_polar_region",
    "split_tensor_along_dim",
]


def compute_split_shapes(size: int, num_chunks: int) -> list[int]:
    """All chunks but the last are equal, and it has the rest."""
    most = -(-size // num_chunks)
    chunk = most if most * (num_chunks - 1) < size else size // num_chunks
    return [chunk] * (num_chunks - 1) + [size - chunk * (num_chunks - 1)]


def split_tensor_along_dim(
    tensor: torch.Tensor, dim: int, num_chunks: int
) -> tuple[torch.Tensor, ...]:
    return tuple(torch.split(tensor, compute_split_shapes(tensor.shape[dim], num_chunks), dim))


def scatter_to_polar_region(input_: torch.Tensor, dim_: int) -> torch.Tensor:
    return primitives._scatter_on(
        polar_group(), input_, dim_, _collectives.take_own, compute_split_shapes
    )


def reduce_from_scatter_to_polar_region(input_: torch.Tensor, dim_: int) -> torch.Tensor:
    return primitives._scatter_on(
        polar_group(), input_, dim_, _collectives.sum_own, compute_split_shapes
    )


class _Transpose:
    def __init__(self, find_group: Callable[[], Group]) -> None:
        self._find_group = find_group

    def apply(self, x: torch.Tensor, dims: Sequence[int], shapes: Sequence[int]) -> torch.Tensor:
        return primitives._transpose_on(self._find_group(), x, dims, shapes, compute_split_shapes)


distributed_transpose_polar = _Transpose(polar_group)
distributed_transpose_azimuth = _Transpose(azimuth_group)


class _OldSplit(_layers._Distributed):
    _split = staticmethod(compute_split_shapes)


class DistributedDiscreteContinuousConvS2(
    _OldSplit, _layers._BetweenGrids, convolution.DiscreteContinuousConvS2
):
    pass


class DistributedDiscreteContinuousConvTransposeS2(
    _OldSplit, _layers._BetweenGrids, convolution.DiscreteContinuousConvTransposeS2
):
    pass


class DistributedInverseRealSHT(_OldSplit, sht._OldTransform, _layers.DistributedInverseRealSHT):
    pass


class DistributedInverseRealVectorSHT(
    _OldSplit, sht._OldTransform, _layers.DistributedInverseRealVectorSHT
):
    pass


class DistributedRealSHT(_OldSplit, sht._OldTransform, _layers.DistributedRealSHT):
    pass


class DistributedRealVectorSHT(_OldSplit, sht._OldTransform, _layers.DistributedRealVectorSHT):
    pass


class DistributedResampleS2(_OldSplit, _layers.DistributedResampleS2, resample.ResampleS2):
    pass
