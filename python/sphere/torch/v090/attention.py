"""The attention layers of torch-harmonics 0.9.0, which are those of `sphere.torch.v08`."""

from sphere.torch._kernels import cuda_kernels_is_available, optimized_kernels_is_available
from sphere.torch.v08.attention import AttentionS2, NeighborhoodAttentionS2

__all__ = [
    "AttentionS2",
    "NeighborhoodAttentionS2",
    "cuda_kernels_is_available",
    "optimized_kernels_is_available",
]
