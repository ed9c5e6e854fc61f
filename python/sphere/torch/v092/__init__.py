"""`sphere.torch` with the numbers of torch-harmonics 0.9.1 and 0.9.2.

Two rules changed after those releases: the default `theta_cutoff` of the DISCO layers and of
neighbourhood attention on grids that are not equiangular, and the mode `"bilinear-spherical"` of
`ResampleS2`. Import this module if your model relies on either, and its weights were trained with
the old rules. A `state_dict` does not record the rules, so it would load into the newer layers
without a warning.

The private functions of `legendre` have the arguments of those releases. Every other name here is
the same object as in `sphere.torch`.
"""

from sphere.torch import (
    KFAC,
    InverseRealSHT,
    InverseRealVectorSHT,
    QuadratureS2,
    RealSHT,
    RealVectorSHT,
    SpectralConvS2,
    cache,
    explain,
    export,
    fft,
    filter_basis,
    install,
    pad,
    quadrature,
    random_fields,
    rings,
    sht,
    spectral_convolution,
    truncate_sht,
    truncation,
    utils,
)
from sphere.torch._namespace import share_modules
from sphere.torch.v092 import attention, disco, distributed, legendre, resample
from sphere.torch.v092.attention import AttentionS2, NeighborhoodAttentionS2
from sphere.torch.v092.disco import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.v092.resample import ResampleS2

__version__ = "0.9.2"

share_modules(__name__, cache, fft, filter_basis, quadrature, random_fields, sht)
share_modules(__name__, rings, spectral_convolution, truncation, utils)
share_modules(distributed.__name__, distributed.primitives, distributed.utils)

__all__ = [
    "KFAC",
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
    "explain",
    "export",
    "fft",
    "filter_basis",
    "install",
    "legendre",
    "pad",
    "quadrature",
    "random_fields",
    "resample",
    "rings",
    "sht",
    "spectral_convolution",
    "truncate_sht",
    "truncation",
    "utils",
]
