"""The attention layers, whose default cutoff takes the rings of any grid to be evenly spaced."""

import torch

from sphere.torch import attention as _current
from sphere.torch._kernels import cuda_kernels_is_available, optimized_kernels_is_available
from sphere.torch.attention import AttentionS2
from sphere.torch.v092.disco.convolution import _EvenCutoff

__all__ = [
    "AttentionS2",
    "NeighborhoodAttentionS2",
    "cuda_kernels_is_available",
    "optimized_kernels_is_available",
]


@torch.fx.wrap
def _put_channels_last(scale: torch.Tensor) -> torch.Tensor:
    return scale.reshape(*[1] * (4 - scale.dim()), *scale.shape).movedim(-3, -1)


class NeighborhoodAttentionS2(_current.NeighborhoodAttentionS2):
    """`sphere.torch.NeighborhoodAttentionS2` with the rules of torch-harmonics 0.9.2.

    The default cutoff is `π / (nlat - 1)` on every kind of grid. A tensor `scale` is broadcast
    against `[batch, k_channels, *out_shape]`.
    """

    _find_cutoff = staticmethod(_EvenCutoff._find_cutoff)

    def _apply_scale(self, query: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        return super()._apply_scale(query, _put_channels_last(scale))
