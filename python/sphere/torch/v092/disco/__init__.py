"""The DISCO convolutions, with the default cutoff of torch-harmonics 0.9.0 to 0.9.2."""

from sphere.torch.v092.disco.convolution import (
    DiscreteContinuousConvS2,
    DiscreteContinuousConvTransposeS2,
)

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]
