"""The layers of torch-harmonics 0.9.4, compiled by sphere: `import sphere.torch as th`."""

from sphere.torch import (
    disco,
    distributed,
    filter_basis,
    quadrature,
    resample,
    sht,
    spectral_convolution,
    truncation,
)
from sphere.torch._capture.backend import explain, register
from sphere.torch._capture.export import export
from sphere.torch._kfac import KFAC
from sphere.torch._pad import pad
from sphere.torch.disco import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.quadrature import QuadratureS2
from sphere.torch.resample import ResampleS2
from sphere.torch.sht import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT
from sphere.torch.spectral_convolution import SpectralConvS2
from sphere.torch.truncation import truncate_sht

register()
del register

__all__ = [
    "KFAC",
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "QuadratureS2",
    "RealSHT",
    "RealVectorSHT",
    "ResampleS2",
    "SpectralConvS2",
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
