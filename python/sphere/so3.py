"""The kernel grids of s2cnn. A point is (beta, alpha) or (beta, alpha, gamma)."""

import itertools
import math
import warnings
from collections.abc import Iterable

__all__ = [
    "s2_equatorial_grid",
    "s2_near_identity_grid",
    "s2_soft_grid",
    "so3_equatorial_grid",
    "so3_near_identity_grid",
    "so3_soft_grid",
]

_Points = tuple[tuple[float, ...], ...]


def _ring(count: int) -> list[float]:
    return [2 * math.pi * i / count for i in range(count)]


def _span(middle: float, reach: float, count: int) -> list[float]:
    return [middle - reach + 2 * reach * i / max(count - 1, 1) for i in range(count)]


def _add_gamma(directions: _Points, gammas: Iterable[float]) -> _Points:
    return tuple((*direction, gamma) for direction, gamma in itertools.product(directions, gammas))


def _warn_of_pole(points: _Points) -> _Points:
    if sum(beta == 0 for beta, _, _ in points) > 1:
        warnings.warn("several points have beta = 0, where alpha and gamma coincide", stacklevel=3)
    return points


def s2_near_identity_grid(
    max_beta: float = math.pi / 8, n_alpha: int = 8, n_beta: int = 3
) -> _Points:
    """Rings around the north pole."""
    betas = (max_beta * (i + 1) / n_beta for i in range(n_beta))
    return tuple(itertools.product(betas, _ring(n_alpha)))


def s2_equatorial_grid(max_beta: float = 0, n_alpha: int = 32, n_beta: int = 1) -> _Points:
    """Rings within `max_beta` of the equator."""
    return tuple(itertools.product(_span(math.pi / 2, max_beta, n_beta), _ring(n_alpha)))


def s2_soft_grid(b: int) -> _Points:
    """The samples of a signal of bandwidth `b`."""
    betas = (math.pi * (2 * i + 1) / (4 * b) for i in range(2 * b))
    return tuple(itertools.product(betas, _ring(2 * b)))


def so3_near_identity_grid(
    max_beta: float = math.pi / 8,
    max_gamma: float = 2 * math.pi,
    n_alpha: int = 8,
    n_beta: int = 3,
    n_gamma: int | None = None,
) -> _Points:
    """`alpha + gamma` spans ±`max_gamma`, in `n_alpha` steps unless `n_gamma` is given."""
    turns = _span(0, max_gamma, n_alpha if n_gamma is None else n_gamma)
    points = _add_gamma(s2_near_identity_grid(max_beta, n_alpha, n_beta), turns)
    return _warn_of_pole(tuple((beta, alpha, turn - alpha) for beta, alpha, turn in points))


def so3_equatorial_grid(
    max_beta: float = 0,
    max_gamma: float = math.pi / 8,
    n_alpha: int = 32,
    n_beta: int = 1,
    n_gamma: int = 2,
) -> _Points:
    directions = s2_equatorial_grid(max_beta, n_alpha, n_beta)
    return _warn_of_pole(_add_gamma(directions, _span(0, max_gamma, n_gamma)))


def so3_soft_grid(b: int) -> _Points:
    return _add_gamma(s2_soft_grid(b), _ring(2 * b))
