"""PyTorch layers for fields on the sphere, compiled by sphere.

They have the arguments, initial values and `state_dict` of the layers of torch-harmonics 0.9.4, so
`import sphere.torch as th` replaces `import torch_harmonics as th`, and checkpoints still load.
`install` does the same for code that you cannot edit. Importing this module also registers the back
end `"sphere"` of `torch.compile`, which compiles a model's other ops together with these layers.

A field is a tensor that ends in `[nlat, nlon]`: its rings of latitude from north to south, and its
longitudes going east from 0. The argument `grid` of a layer says where the rings lie:

- `"equiangular"`: evenly spaced from pole to pole.
- `"legendre-gauss"`: at the nodes of Gauss-Legendre quadrature, which leave out the poles.
- `"lobatto"`: at the nodes of Gauss-Lobatto quadrature, which include the poles.
- `"equiangular-trapezoidal"`: evenly spaced in the cosine of the colatitude, from pole to pole.

A layer compiles at its first call with each set of shapes. It computes in the precision of its
input, `float32` or `float64`; narrower floats are summed in `float32`. It follows autocast and
PyTorch's switches for the precision of products, and has derivatives of any order. A bad argument
of a constructor raises `ValueError`, and an input of the wrong shape, type or device raises
`RuntimeError`.

`sphere.torch.distributed` has the layers for several ranks, and `sphere.torch.rings` those for
HEALPix and reduced Gaussian grids. `sphere.torch.v092`, `v090` and `v08` have those of older
releases of torch-harmonics, and `sphere.torch.s2cnn` those of s2cnn.
"""

from sphere.torch import (
    _versions,  # noqa: F401  It must check PyTorch before anything uses it.
    attention,
    cache,
    disco,
    distributed,
    fft,
    filter_basis,
    legendre,
    quadrature,
    random_fields,
    resample,
    rings,
    sht,
    spectral_convolution,
    truncation,
    utils,
)
from sphere.torch._capture.backend import explain, register
from sphere.torch._capture.export import export
from sphere.torch._install import install
from sphere.torch._install.releases import NEWEST as _NEWEST_RELEASE
from sphere.torch._kfac import KFAC
from sphere.torch._pad import pad
from sphere.torch.attention import AttentionS2, NeighborhoodAttentionS2
from sphere.torch.disco import DiscreteContinuousConvS2, DiscreteContinuousConvTransposeS2
from sphere.torch.quadrature import QuadratureS2
from sphere.torch.resample import ResampleS2
from sphere.torch.sht import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT
from sphere.torch.spectral_convolution import SpectralConvS2
from sphere.torch.truncation import truncate_sht

# Code that checks the version of torch-harmonics finds the release whose rules these are.
__version__ = _NEWEST_RELEASE

register()
del register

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
