"""Discrete-continuous (DISCO) convolutions, the sphere's counterpart of an image's convolution."""

from sphere.torch.disco.convolution import (
    DiscreteContinuousConvS2,
    DiscreteContinuousConvTransposeS2,
)

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]
