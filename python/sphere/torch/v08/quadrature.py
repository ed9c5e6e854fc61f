"""The rules are those of 0.9. The faulty grid "equidistant" is not offered."""

from sphere.torch import quadrature as _current
from sphere.torch.quadrature import (
    clenshaw_curtiss_weights,
    legendre_gauss_weights,
    lobatto_weights,
    trapezoidal_weights,
)

__all__ = [
    "_precompute_latitudes",
    "_precompute_longitudes",
    "clenshaw_curtiss_weights",
    "legendre_gauss_weights",
    "lobatto_weights",
    "trapezoidal_weights",
]

_precompute_latitudes = _current.precompute_latitudes
_precompute_longitudes = _current.precompute_longitudes
