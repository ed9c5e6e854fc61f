"""The rules of `sphere.torch.quadrature`, under the names that torch-harmonics 0.8.0 gives them.

`_precompute_latitudes` and `_precompute_longitudes` are the functions that later lost their
underscores. They and the layers do not offer the grid `"equidistant"`, whose rule is wrong.
"""

import torch

from sphere.torch import quadrature as _current
from sphere.torch.quadrature import (
    _Rule,
    clenshaw_curtiss_weights,
    legendre_gauss_weights,
    lobatto_weights,
)

__all__ = [
    "_precompute_grid",
    "_precompute_latitudes",
    "_precompute_longitudes",
    "clenshaw_curtiss_weights",
    "legendre_gauss_weights",
    "lobatto_weights",
    "trapezoidal_weights",
]

_precompute_latitudes = _current.precompute_latitudes
_precompute_longitudes = _current.precompute_longitudes
trapezoidal_weights = _current.trapezoidal_weights


def _precompute_grid(
    n: int, grid: str = "equidistant", a: float = 0.0, b: float = 1.0, periodic: bool = False
) -> _Rule:
    """Returns the rule of a kind of grid, on the interval from `a` to `b`.

    `"equidistant"` has the fault of that release, since neuraloperator's local operators were
    trained with it: the periodic rule has the spacing of the other one, and the other way round.
    """
    if grid != "equidistant":
        return _current._precompute_quadrature_weights(n, grid, a, b, periodic)
    nodes = _current.trapezoidal_weights(n, a, b, not periodic)[0]
    weights = torch.full((n,), (b - a) / (n - periodic))
    if not periodic:
        weights[[0, -1]] /= 2
    return nodes, weights
