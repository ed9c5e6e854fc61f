"""The DISCO convolutions, with the default cutoff of torch-harmonics 0.9.1 and 0.9.2."""

from sphere.torch._kernels import cuda_kernels_is_available, optimized_kernels_is_available
from sphere.torch.v092.disco.convolution import (
    DiscreteContinuousConvS2,
    DiscreteContinuousConvTransposeS2,
)

__all__ = [
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "cuda_kernels_is_available",
    "optimized_kernels_is_available",
]
