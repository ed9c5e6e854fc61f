"""The layers of torch-harmonics 0.8, with its defaults and its numbers.

Import this in place of `torch_harmonics` for a model that was trained with 0.8. Each layer says how
it differs from the one of its name in `sphere.torch`. A `state_dict` does not record the release,
so it would load into the newer layers without a warning, and give other numbers.
"""

from sphere.torch.v08 import convolution, distributed, filter_basis, quadrature, resample, sht
from sphere.torch.v08.convolution import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.v08.resample import ResampleS2
from sphere.torch.v08.sht import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT

__all__ = [
    "DiscreteContinuousConvS2",
    "DiscreteContinuousConvTransposeS2",
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "RealSHT",
    "RealVectorSHT",
    "ResampleS2",
    "convolution",
    "distributed",
    "filter_basis",
    "quadrature",
    "resample",
    "sht",
]
