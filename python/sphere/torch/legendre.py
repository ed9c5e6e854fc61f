"""The associated Legendre functions, of which the spherical harmonics are made.

`P_lm` of the degree `l` and the order `m` is scaled so that `P_lm(θ) exp(imλ)` has unit norm on the
sphere, and is zero for `m > l`. The layers do not use these functions, which are for transforms of
your own. They have no gradients.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sphere._tables import evaluate_wigner
from sphere.torch.quadrature import precompute_latitudes

__all__ = ["_precompute_dlegpoly", "_precompute_legpoly", "clm", "dlegpoly", "legpoly"]

_Array = NDArray[np.float64]
# Beyond this, the start of the library's recurrence underflows where it would matter.
_MOST_DEGREES = 30_000


def clm(l: int, m: int) -> float:  # noqa: E741
    """Returns `sqrt((2l + 1) / 4π * (l - m)! / (l + m)!)`, which normalises a harmonic.

    Raises:
        ValueError: If `abs(m)` is more than `l`.
    """
    if abs(m) > l:
        raise ValueError(f"expected an order from {-l} to {l}, but got {m}")
    logarithm = math.log(math.factorial(l - m)) - math.log(math.factorial(l + m))
    return math.sqrt((2 * l + 1) / (4 * math.pi)) * math.exp(logarithm / 2)


def _find_values(m: int, degrees: range, angles: _Array) -> list[_Array]:
    return [evaluate_wigner(m, 0, degrees, angles)]


def _find_derivatives(m: int, degrees: range, angles: _Array) -> list[_Array]:
    up, down = (evaluate_wigner(m, n, degrees, angles) for n in (1, -1))
    column = np.array(degrees, float)[:, None]
    factor = np.sqrt(column * (column + 1)) / 2
    return [factor * (down - up), -factor * (up + down)]


def _tabulate(
    find: Callable[[int, range, _Array], list[_Array]],
    orders: range,
    degrees: range,
    colatitudes: torch.Tensor,
    norm: str,
    inverse: bool,
    csphase: bool,
) -> torch.Tensor:
    """Returns `[parts, orders, degrees, points]`, for the parts that `find` gives for an order."""
    for name, span in (("m", orders), ("l", degrees)):
        if not 0 <= span.start <= span.stop:
            raise ValueError(
                f"expected 0 <= {name}min <= {name}max, but got {span.start} and {span.stop}"
            )
    if degrees.stop > _MOST_DEGREES:
        raise ValueError(f"expected at most {_MOST_DEGREES} degrees, but got {degrees.stop}")
    angles = colatitudes.detach().cpu().double().numpy()
    if angles.ndim != 1 or not np.isfinite(angles).all():
        raise ValueError("expected a vector of finite colatitudes, or of cosines from -1 to 1")
    angles = np.where(abs(angles - math.pi / 2) <= math.pi / 2, angles, np.arccos(np.cos(angles)))

    table = np.empty((len(find(0, degrees, angles[:0])), len(orders), len(degrees), len(angles)))
    widths = 2.0 * np.array(degrees)[:, None] + 1
    # torch-harmonics takes any other name for "four-pi", and its random fields rely on that.
    squares = 1.0 if norm == "ortho" else 4 * math.pi / (widths if norm == "schmidt" else 1)
    scales = np.sqrt(widths / (4 * math.pi) * squares ** (-1 if inverse else 1))
    for row, m in enumerate(orders):
        # Wigner's functions have the Condon-Shortley phase.
        for part, values in zip(table, find(m, degrees, angles), strict=True):
            np.multiply(values, scales if csphase or m % 2 == 0 else -scales, out=part[row])
    return torch.from_numpy(table).to(colatitudes.device)


def legpoly(
    mmax: int,
    lmax: int,
    x: torch.Tensor,
    norm: str = "ortho",
    inverse: bool = False,
    csphase: bool = True,
    *,
    mmin: int = 0,
    lmin: int = 0,
) -> torch.Tensor:
    """Evaluates `P_lm` for the orders `mmin ≤ m < mmax` and the degrees `lmin ≤ l < lmax`.

    Args:
        mmax: One more than the highest order.
        lmax: One more than the highest degree, and at most 30,000.
        x: A vector with the cosines of the colatitudes.
        norm: The factor of each degree, as for `sphere.torch.RealSHT`.
        inverse: Whether to divide by that factor, as a synthesis does.
        csphase: Whether to include the Condon-Shortley phase `(-1)**m`.
        mmin: The lowest order.
        lmin: The lowest degree.

    Returns:
        A `float64` tensor `[mmax - mmin, lmax - lmin, len(x)]`. The order comes first.

    Raises:
        ValueError: If a range is reversed or negative, or a cosine is not between -1 and 1.
    """
    spans = range(mmin, mmax), range(lmin, lmax)
    return _tabulate(_find_values, *spans, x.double().arccos(), norm, inverse, csphase)[0]


def dlegpoly(
    mmax: int,
    lmax: int,
    t: torch.Tensor,
    norm: str = "ortho",
    inverse: bool = False,
    csphase: bool = True,
    *,
    mmin: int = 0,
    lmin: int = 0,
) -> torch.Tensor:
    """Evaluates `dP_lm/dθ` and `m P_lm / sin θ`, of which the vector harmonics are made.

    It has the arguments of `legpoly`, except that `t` holds the **colatitudes** themselves.

    Returns:
        A `float64` tensor `[2, mmax - mmin, lmax - lmin, len(t)]`, which is finite at the poles.
    """
    spans = range(mmin, mmax), range(lmin, lmax)
    return _tabulate(_find_derivatives, *spans, t, norm, inverse, csphase)


def _legpoly_at(
    mmax: int,
    lmax: int,
    t: torch.Tensor,
    norm: str = "ortho",
    inverse: bool = False,
    csphase: bool = True,
    *,
    mmin: int = 0,
    lmin: int = 0,
) -> torch.Tensor:
    """Is `legpoly` at the colatitudes `t`."""
    spans = range(mmin, mmax), range(lmin, lmax)
    return _tabulate(_find_values, *spans, t, norm, inverse, csphase)[0]


def _take_rings(evaluate: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """Returns `evaluate` for the rings `kmin ≤ j < kmax` of a grid, in place of colatitudes."""

    def on_grid(
        mmax: int,
        lmax: int,
        nlat: int,
        grid: str = "equiangular",
        norm: str = "ortho",
        inverse: bool = False,
        csphase: bool = True,
        *,
        kmin: int = 0,
        kmax: int | None = None,
        **starts: Any,
    ) -> torch.Tensor:
        if isinstance(nlat, torch.Tensor) and nlat.dim():
            raise TypeError(
                "expected a number of rings, but got colatitudes, as torch-harmonics took them "
                "before 0.9.3; name the version that this code was written for, such as 0.8.0"
            )
        if not 0 <= kmin <= (nlat if kmax is None else kmax) <= nlat:
            raise ValueError(f"expected 0 <= kmin <= kmax <= {nlat}, but got {kmin} and {kmax}")
        colatitudes = precompute_latitudes(nlat, grid)[0][kmin:kmax]
        return evaluate(mmax, lmax, colatitudes, norm, inverse, csphase, **starts)

    return on_grid


_precompute_legpoly = _take_rings(_legpoly_at)
_precompute_dlegpoly = _take_rings(dlegpoly)
