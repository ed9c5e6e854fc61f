"""The DISCO convolutions of torch-harmonics 0.9.0, which are those of `sphere.torch.v08`."""

from sphere.torch._kernels import cuda_kernels_is_available, optimized_kernels_is_available
from sphere.torch.v08.convolution import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2

__all__ = [
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "cuda_kernels_is_available",
    "optimized_kernels_is_available",
]
