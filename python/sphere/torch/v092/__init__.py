"""`sphere.torch` with the numbers of torch-harmonics 0.9.0 to 0.9.2.

Two rules changed after those releases: the default `theta_cutoff` of the DISCO layers and of
neighbourhood attention on grids that are not equiangular, and the mode `"bilinear-spherical"` of
`ResampleS2`. Import this module if your model relies on either, and its weights were trained with
the old rules. A `state_dict` does not record the rules, so it would load into the newer layers
without a warning.

Every other name here is the same object as in `sphere.torch`.
"""

import sys

import sphere.torch as _current
from sphere.torch import (
    KFAC,
    InverseRealSHT,
    InverseRealVectorSHT,
    QuadratureS2,
    RealSHT,
    RealVectorSHT,
    SpectralConvS2,
    explain,
    export,
    filter_basis,
    pad,
    quadrature,
    sht,
    spectral_convolution,
    truncate_sht,
    truncation,
)
from sphere.torch.v092 import attention, disco, distributed, resample
from sphere.torch.v092.attention import AttentionS2, NeighborhoodAttentionS2
from sphere.torch.v092.disco import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.v092.resample import ResampleS2

# This lets `from sphere.torch.v092.sht import RealSHT` find the modules that did not change.
sys.modules.update(
    {
        module.__name__.replace(_current.__name__, __name__): module
        for module in (
            distributed.primitives,
            distributed.utils,
            filter_basis,
            quadrature,
            sht,
            spectral_convolution,
            truncation,
        )
    }
)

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
    "disco",
    "distributed",
    "explain",
    "export",
    "filter_basis",
    "pad",
    "quadrature",
    "resample",
    "sht",
    "spectral_convolution",
    "truncate_sht",
    "truncation",
]
