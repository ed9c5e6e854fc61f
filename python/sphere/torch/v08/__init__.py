"""The layers of torch-harmonics 0.8.0, with its defaults and its numbers.

Import this in place of `torch_harmonics` for a model that was trained with it. Each layer says how
it differs from the one of its name in `sphere.torch`. A `state_dict` does not record the release,
so it would load into the newer layers without a warning, and give other numbers.
"""

from sphere.torch import cache
from sphere.torch._namespace import share_modules
from sphere.torch.v08 import (
    attention,
    convolution,
    distributed,
    filter_basis,
    legendre,
    quadrature,
    random_fields,
    resample,
    sht,
)
from sphere.torch.v08.attention import AttentionS2, NeighborhoodAttentionS2
from sphere.torch.v08.convolution import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.v08.resample import ResampleS2
from sphere.torch.v08.sht import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT

__version__ = "0.8.0"

share_modules(__name__, cache)

__all__ = [
    "AttentionS2",
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "NeighborhoodAttentionS2",
    "RealSHT",
    "RealVectorSHT",
    "ResampleS2",
    "attention",
    "cache",
    "convolution",
    "distributed",
    "filter_basis",
    "legendre",
    "quadrature",
    "random_fields",
    "resample",
    "sht",
]
