"""Quadrature rules, which turn sums into integrals, and a layer that integrates over the sphere.

The functions return nodes and weights as `float64` tensors. A `grid` is one of the kinds that
`sphere.torch` lists.
"""

import math
import warnings

import numpy as np
import torch

from sphere.torch._checks import find_grid, read_grid
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer

__all__ = [
    "THETA_CUTOFF_EPS",
    "QuadratureS2",
    "_precompute_quadrature_weights",
    "clenshaw_curtiss_weights",
    "compute_latitude_spacing",
    "compute_theta_cutoff",
    "effective_theta_cutoff",
    "latitude_support_band",
    "legendre_gauss_weights",
    "lobatto_weights",
    "precompute_latitudes",
    "precompute_longitudes",
    "trapezoidal_weights",
]

_Rule = tuple[torch.Tensor, torch.Tensor]

THETA_CUTOFF_EPS = 1e-3
"""The share by which the layers widen a cutoff, so that rounding decides no point on its edge."""


def precompute_latitudes(nlat: int, grid: str = "equiangular") -> _Rule:
    """Returns where the rings of a grid lie, and their weights in an integral.

    Args:
        nlat: The number of rings.
        grid: The kind of grid.

    Returns:
        Two tensors of the shape `[nlat]`. The first has the colatitudes, which are angles from the
        north pole in radians, from north to south. The second has the weights for an integral over
        the cosine of the colatitude, which sum to 2.
    """
    colatitudes, weights, _ = read_grid(find_grid(grid, nlat, 1))
    return torch.tensor(colatitudes), torch.tensor(weights)


def precompute_longitudes(nlon: int) -> torch.Tensor:
    """Returns `nlon` evenly spaced longitudes in radians, from 0 up to but not including 2π."""
    return torch.tensor(read_grid(find_grid("legendre-gauss", 1, nlon))[2])


def compute_latitude_spacing(nlat: int, grid: str = "equiangular") -> float:
    """Returns the widest gap, in radians, between neighbouring rings of a grid of `nlat` rings.

    Raises:
        ValueError: If the grid is unknown, or has fewer than two rings.
    """
    colatitudes = read_grid(find_grid(grid, nlat, 1))[0]
    if nlat < 2:
        raise ValueError("a grid of one ring has no spacing, and so no default theta_cutoff")
    return float(np.diff(colatitudes).max())


def compute_theta_cutoff(nlat: int, grid: str = "equiangular", scale: float = 1.0) -> float:
    """Returns the default radius of a DISCO filter that is centred on the points of a grid.

    It warns if the rings are unevenly spaced, because torch-harmonics 0.9.2 and earlier then had
    another default, `π / (nlat - 1)`.

    Args:
        nlat: The number of rings, at least 2.
        grid: The kind of grid.
        scale: A factor on the result.

    Returns:
        `scale` times `compute_latitude_spacing(nlat, grid)`, in radians.
    """
    spacing, even = compute_latitude_spacing(nlat, grid), math.pi / (nlat - 1)
    if not math.isclose(spacing, even, rel_tol=1e-9):
        warnings.warn(
            f"the default theta_cutoff on this {grid} grid is {scale * spacing:.6g}; a model that "
            f"was trained with torch-harmonics 0.9.2 or earlier had {scale * even:.6g}, and needs "
            "that value or sphere.torch.v092",
            stacklevel=2,
        )
    return scale * spacing


def effective_theta_cutoff(theta_cutoff: float, theta_eps: float = THETA_CUTOFF_EPS) -> float:
    """Returns the radius that a layer with this cutoff really covers, which is slightly more."""
    return (1 + theta_eps) * theta_cutoff


def latitude_support_band(
    lats_in: torch.Tensor, lats_out: torch.Tensor, theta_cutoff: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the input rings that a cap around each output ring can reach.

    Args:
        lats_in: The colatitudes of the input's rings, from north to south.
        lats_out: The colatitudes of the output's rings.
        theta_cutoff: The radius of the caps, which is taken as it is, and not widened.

    Returns:
        Two `int64` tensors like `lats_out`, with the first and the last ring. Where a cap reaches
        no ring, the last is less than the first.
    """
    first = torch.bucketize(lats_out - theta_cutoff, lats_in)
    return first, torch.bucketize(lats_out + theta_cutoff, lats_in, right=True) - 1


def _map_rule(grid: str, n: int, a: float, b: float) -> _Rule:
    colatitudes, weights, _ = read_grid(find_grid(grid, n, 1))
    return torch.tensor((a + b - (b - a) * np.cos(colatitudes)) / 2), torch.tensor(
        weights * (b - a) / 2
    )


def clenshaw_curtiss_weights(n: int, a: float = -1.0, b: float = 1.0) -> _Rule:
    """Returns the Clenshaw-Curtis rule, which is the quadrature of the equiangular grid.

    It is exact for polynomials up to the degree `n - 1`.

    Args:
        n: The number of nodes.
        a: The lower end of the interval.
        b: Its upper end.

    Returns:
        The nodes, which ascend from `a` to `b`, and their weights, which sum to `b - a`. Both have
        the shape `[n]`.
    """
    return _map_rule("equiangular", n, a, b)


def legendre_gauss_weights(n: int, a: float = -1.0, b: float = 1.0) -> _Rule:
    """Returns the Gauss-Legendre rule, which is exact for polynomials up to the degree `2n - 1`.

    The arguments and results are as for `clenshaw_curtiss_weights`, but no node lies at an end of
    the interval.
    """
    return _map_rule("legendre-gauss", n, a, b)


def lobatto_weights(
    n: int, a: float = -1.0, b: float = 1.0, tol: float = 1e-16, maxiter: int = 100
) -> _Rule:
    """Returns the Gauss-Lobatto rule, which is exact for polynomials up to the degree `2n - 3`.

    The arguments and results are as for `clenshaw_curtiss_weights`. `tol` and `maxiter` have no
    effect, since the nodes are always found to full precision.
    """
    return _map_rule("lobatto", n, a, b)


def trapezoidal_weights(n: int, a: float = -1.0, b: float = 1.0, periodic: bool = False) -> _Rule:
    """Returns the trapezoidal rule, whose nodes are evenly spaced.

    The arguments and results are as for `clenshaw_curtiss_weights`. With `periodic`, the rule is
    for a function of the period `b - a`, so there is no node at `b` and all weights are equal.
    """
    step = (b - a) / (n if periodic else n - 1)
    weights = torch.full((n,), step, dtype=torch.float64)
    if not periodic:
        weights[[0, -1]] /= 2
    return a + step * torch.arange(n, dtype=torch.float64), weights


def _precompute_quadrature_weights(
    n: int, grid: str = "equiangular", a: float = 0.0, b: float = 1.0, periodic: bool = False
) -> _Rule:
    """Returns the rule of a kind of grid, on the interval from `a` to `b`."""
    if grid == "equiangular-trapezoidal":
        return trapezoidal_weights(n, a, b, periodic)
    if periodic:
        raise ValueError(f"only the trapezoidal rule can be periodic, but the grid is {grid!r}")
    return _map_rule(grid, n, a, b)


@torch.fx.wrap
def _give_two_axes(y: torch.Tensor) -> torch.Tensor:
    """Gives a result at least two axes, without making it a view.

    The results of torch-harmonics are like that, since it broadcasts against weights of four axes.
    """
    return y if y.dim() >= 2 else y.reshape(1, y.numel()).clone()


@torch.fx.wrap
def _promote(y: torch.Tensor, x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Gives the integral of a tensor of 16 bits the type of its product with the weights."""
    is_narrow = x.dtype.itemsize == 2 and x.is_floating_point()
    return y.to(torch.promote_types(x.dtype, weights.dtype)) if is_narrow else y


class QuadratureS2(Layer):
    """Integrates fields over the unit sphere, weighing each point by the area that it stands for.

    It maps `[..., nlat, nlon]` to `[...]`, and matches the layer of this name in torch-harmonics.

    Args:
        img_shape: The numbers of rings and of longitudes, `(nlat, nlon)`.
        grid: The kind of grid, from those that `sphere.torch` lists.
        normalize: Whether to divide by the sphere's area, 4π, and so return the mean.

    Attributes:
        quad_weight: The weight of each point, as a `float32` buffer `[1, 1, nlat, nlon]`. It is
            there for you to read, and changing it has no effect.
    """

    quad_weight: torch.Tensor

    def __init__(
        self, img_shape: tuple[int, int], grid: str = "equiangular", normalize: bool = False
    ) -> None:
        super().__init__()
        self.grid, self.normalize = grid, normalize
        points = find_grid(grid, *img_shape)
        weights = read_grid(points)[1] * (0.5 if normalize else 2 * math.pi) / points.nlon
        rings = torch.tensor(weights, dtype=torch.float32).reshape(1, 1, -1, 1)
        self.register_buffer("quad_weight", rings.repeat(1, 1, 1, points.nlon), persistent=False)
        formula = write_op("integrate", result="wide", grid=points, mean=bool(normalize))
        self._define(formula, img_shape, ())

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("real", "integer", "complex")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Integrates `x`, which is real, integer or complex, over its last two axes.

        Returns:
            A tensor with the leading axes of `x`. If there are fewer than two of those, axes of
            extent 1 are put in front to make two.
        """
        y: torch.Tensor = _give_two_axes(_promote(self._evaluate(x), x, self.quad_weight))
        return y
