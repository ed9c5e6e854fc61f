"""Discrete-continuous (DISCO) convolutions, the sphere's counterpart of an image's convolution."""

from sphere.torch._kernels import cuda_kernels_is_available, optimized_kernels_is_available
from sphere.torch.disco.convolution import (
    DiscreteContinuousConvS2,
    DiscreteContinuousConvTransposeS2,
)

__all__ = [
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "cuda_kernels_is_available",
    "optimized_kernels_is_available",
]
