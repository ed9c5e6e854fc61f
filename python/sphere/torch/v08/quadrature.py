"""The rules of `sphere.torch.quadrature`, under the names that torch-harmonics 0.8 gives them.

`_precompute_latitudes` and `_precompute_longitudes` are the functions that later lost their
underscores. The grid `"equidistant"` of 0.8 is not offered, since its nodes and weights were wrong.
"""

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
