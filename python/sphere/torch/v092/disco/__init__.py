"""Discrete-continuous convolutions."""

from sphere.torch.v092.disco.convolution import (
    DiscreteContinuousConvS2,
    DiscreteContinuousConvTransposeS2,
)

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]
