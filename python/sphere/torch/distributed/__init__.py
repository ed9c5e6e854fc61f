"""The layers of `sphere.torch` for fields that are split among the ranks of `torch.distributed`.

This module replaces `torch_harmonics.distributed`. The ranks form a mesh of two axes: the *polar*
group splits a field's rings, and the *azimuth* group its longitudes. Every rank first calls `init`
with its two groups, and then makes the layers.

A layer's constructor takes the sizes of the whole field, but a call takes and returns this rank's
shard. `compute_split_shapes` gives the extents of the shards, and the leading axes are not split.
All ranks must make the same calls in the same order.

As in torch-harmonics, **each rank gets only its own term of a parameter's gradient**. Your training
loop must add those up over the ranks that hold the parameter.
"""

from sphere.torch.distributed import primitives, utils
from sphere.torch.distributed._attention import DistributedNeighborhoodAttentionS2
from sphere.torch.distributed._layers import (
    DistributedDiscreteContinuousConvS2,
    DistributedDiscreteContinuousConvTransposeS2,
    DistributedInverseRealSHT,
    DistributedInverseRealVectorSHT,
    DistributedQuadratureS2,
    DistributedRealSHT,
    DistributedRealVectorSHT,
    DistributedResampleS2,
    DistributedSpectralConvS2,
)
from sphere.torch.distributed._pad import pad, pad_split_shapes
from sphere.torch.distributed.primitives import (
    compute_polar_halo_radius,
    compute_split_shapes,
    copy_to_azimuth_region,
    copy_to_polar_region,
    distributed_transpose_azimuth,
    distributed_transpose_polar,
    flatten_and_pad_leading_dims,
    gather_from_copy_to_polar_region,
    gather_from_polar_region,
    get_group_neighbors,
    polar_halo_exchange,
    polar_halo_reduce,
    reduce_from_azimuth_region,
    reduce_from_polar_region,
    reduce_from_scatter_to_azimuth_region,
    reduce_from_scatter_to_polar_region,
    scatter_to_polar_region,
    split_tensor_along_dim,
    unpad_and_unflatten_leading_dims,
)
from sphere.torch.distributed.utils import (
    azimuth_group,
    azimuth_group_rank,
    azimuth_group_size,
    config,
    finalize,
    init,
    is_distributed_azimuth,
    is_distributed_polar,
    is_initialized,
    polar_group,
    polar_group_rank,
    polar_group_size,
)

__all__ = [
    "DistributedDiscreteContinuousConvS2",
    "DistributedDiscreteContinuousConvTransposeS2",
    "DistributedInverseRealSHT",
    "DistributedInverseRealVectorSHT",
    "DistributedNeighborhoodAttentionS2",
    "DistributedQuadratureS2",
    "DistributedRealSHT",
    "DistributedRealVectorSHT",
    "DistributedResampleS2",
    "DistributedSpectralConvS2",
    "azimuth_group",
    "azimuth_group_rank",
    "azimuth_group_size",
    "compute_polar_halo_radius",
    "compute_split_shapes",
    "config",
    "copy_to_azimuth_region",
    "copy_to_polar_region",
    "distributed_transpose_azimuth",
    "distributed_transpose_polar",
    "finalize",
    "flatten_and_pad_leading_dims",
    "gather_from_copy_to_polar_region",
    "gather_from_polar_region",
    "get_group_neighbors",
    "init",
    "is_distributed_azimuth",
    "is_distributed_polar",
    "is_initialized",
    "pad",
    "pad_split_shapes",
    "polar_group",
    "polar_group_rank",
    "polar_group_size",
    "polar_halo_exchange",
    "polar_halo_reduce",
    "primitives",
    "reduce_from_azimuth_region",
    "reduce_from_polar_region",
    "reduce_from_scatter_to_azimuth_region",
    "reduce_from_scatter_to_polar_region",
    "scatter_to_polar_region",
    "split_tensor_along_dim",
    "unpad_and_unflatten_leading_dims",
    "utils",
]
