"""Quadrature rules, and integration over the sphere. Nodes and weights are f64."""

import math
import warnings

import numpy as np
import torch
from torch.compiler import is_compiling

from sphere.torch._checks import find_grid, read_grid
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer

__all__ = [
    "QuadratureS2",
    "clenshaw_curtiss_weights",
    "compute_latitude_spacing",
    "compute_theta_cutoff",
    "legendre_gauss_weights",
    "lobatto_weights",
    "precompute_latitudes",
    "precompute_longitudes",
    "trapezoidal_weights",
]

_Rule = tuple[torch.Tensor, torch.Tensor]
# Up to this many numbers, two of PyTorch's ops take less time than the call of a program.
_MOST_FOR_PYTORCH = 1 << 14


def precompute_latitudes(nlat: int, grid: str = "equiangular") -> _Rule:
    """The colatitudes from north to south, and weights that sum to 2."""
    colatitudes, weights, _ = read_grid(find_grid(grid, nlat, 1))
    return torch.tensor(colatitudes), torch.tensor(weights)


def precompute_longitudes(nlon: int) -> torch.Tensor:
    return torch.tensor(read_grid(find_grid("legendre-gauss", 1, nlon))[2])


def compute_latitude_spacing(nlat: int, grid: str = "equiangular") -> float:
    """The widest gap between two neighbouring rings, in radians."""
    colatitudes = read_grid(find_grid(grid, nlat, 1))[0]
    if nlat < 2:
        raise ValueError("a grid of one ring has no spacing, and so no default theta_cutoff")
    return float(np.diff(colatitudes).max())


def compute_theta_cutoff(nlat: int, grid: str = "equiangular", scale: float = 1.0) -> float:
    """`scale` times that gap. It is the default cutoff of a filter centred on these rings."""
    spacing, even = compute_latitude_spacing(nlat, grid), math.pi / (nlat - 1)
    if not math.isclose(spacing, even, rel_tol=1e-9):
        warnings.warn(
            f"the default theta_cutoff on this {grid} grid is {scale * spacing:.6g}; a model that "
            f"was trained with torch-harmonics 0.9.2 or earlier had {scale * even:.6g}, and needs "
            "that value or sphere.torch.v092",
            stacklevel=2,
        )
    return scale * spacing


def _map_rule(grid: str, n: int, a: float, b: float) -> _Rule:
    colatitudes, weights, _ = read_grid(find_grid(grid, n, 1))
    return torch.tensor((a + b - (b - a) * np.cos(colatitudes)) / 2), torch.tensor(
        weights * (b - a) / 2
    )


def clenshaw_curtiss_weights(n: int, a: float = -1.0, b: float = 1.0) -> _Rule:
    """As for the other rules, the nodes ascend in [a, b] and the weights sum to b - a."""
    return _map_rule("equiangular", n, a, b)


def legendre_gauss_weights(n: int, a: float = -1.0, b: float = 1.0) -> _Rule:
    return _map_rule("legendre-gauss", n, a, b)


def lobatto_weights(
    n: int, a: float = -1.0, b: float = 1.0, tol: float = 1e-16, maxiter: int = 100
) -> _Rule:
    """The nodes are always found to rounding, whatever `tol` and `maxiter` are."""
    return _map_rule("lobatto", n, a, b)


def trapezoidal_weights(n: int, a: float = -1.0, b: float = 1.0, periodic: bool = False) -> _Rule:
    step = (b - a) / (n if periodic else n - 1)
    weights = torch.full((n,), step, dtype=torch.float64)
    if not periodic:
        weights[[0, -1]] /= 2
    return a + step * torch.arange(n, dtype=torch.float64), weights


@torch.fx.wrap
def _give_two_axes(y: torch.Tensor) -> torch.Tensor:
    """torch-harmonics broadcasts against its four axes of weights, and returns no view."""
    return y if y.dim() >= 2 else y.reshape(1, y.numel()).clone()


class QuadratureS2(Layer):
    """Integrates the last two axes over the unit sphere, or with `normalize` takes their mean."""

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
        self._plain_weights = {
            dtype: torch.tensor(weights[:, None].repeat(points.nlon, 1), dtype=dtype, device="cpu")
            for dtype in (torch.float32, torch.float64)
            if points.nlat * points.nlon <= _MOST_FOR_PYTORCH
        }
        self._define(write_op("integrate", grid=points, mean=bool(normalize)), img_shape, ())

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("real", "integer", "complex")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not is_compiling() and type(x) is torch.Tensor and x.is_cpu and not x.is_nested:
            shape, weights = x.shape, self._plain_weights.get(x.dtype)
            if (
                weights is not None
                and len(shape) >= 4
                and (shape[-2], shape[-1]) == self._source
                and x.numel() <= _MOST_FOR_PYTORCH
                and weights.is_cpu
                and not torch._C._len_torch_dispatch_stack()
            ):
                return x.mul(weights).sum((-2, -1))
        y: torch.Tensor = _give_two_axes(self._evaluate(x))
        return y
