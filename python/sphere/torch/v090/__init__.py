"""The layers of torch-harmonics 0.8.1 and 0.9.0, which have the same numbers.

Those releases stand between two others. Their DISCO layers, filter bases and attention layers are
still those of `sphere.torch.v08`, and everything else is already that of `sphere.torch.v092`.
"""

from sphere.torch._namespace import share_modules
from sphere.torch.v08 import filter_basis
from sphere.torch.v090 import attention, disco, distributed, sht
from sphere.torch.v090.attention import AttentionS2, NeighborhoodAttentionS2
from sphere.torch.v090.disco import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.v090.sht import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT
from sphere.torch.v092 import (
    QuadratureS2,
    ResampleS2,
    SpectralConvS2,
    cache,
    fft,
    legendre,
    quadrature,
    random_fields,
    resample,
    spectral_convolution,
    truncate_sht,
    truncation,
)

__version__ = "0.9.0"

share_modules(__name__, cache, fft, filter_basis, legendre, quadrature, random_fields, resample)
share_modules(__name__, spectral_convolution, truncation)
share_modules(distributed.__name__, distributed.primitives, distributed.utils)

__all__ = [
    "AttentionS2",
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "NeighborhoodAttentionS2",
    "QuadratureS2",
    "RealSHT",
    "RealVectorSHT",
    "ResampleS2",
    "SpectralConvS2",
    "attention",
    "cache",
    "disco",
    "distributed",
    "fft",
    "filter_basis",
    "legendre",
    "quadrature",
    "random_fields",
    "resample",
    "sht",
    "spectral_convolution",
    "truncate_sht",
    "truncation",
]
