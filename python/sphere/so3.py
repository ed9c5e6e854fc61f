"""The sets of points from which s2cnn's convolutions make their filters.

A filter of those layers has one learned weight at each of a list of points, which s2cnn calls a
kernel grid. Pass the result of a function here as the `points` of `sphere.Graph.s2_convolution` or
`so3_convolution`, or as the `grid` of a layer in `sphere.torch.s2cnn`.

A point on the sphere is `(beta, alpha)`: its colatitude and its longitude. A point of SO(3) is
`(beta, alpha, gamma)`, which is the rotation `Rz(alpha) Ry(beta) Rz(gamma)`. Angles are in radians.
Every function returns a tuple of points, in which `beta` varies slowest.
"""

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
    """Returns `count` values from `middle - reach` to `middle + reach`; one is the lower end."""
    return [middle - reach + 2 * reach * i / max(count - 1, 1) for i in range(count)]


def _add_gamma(directions: _Points, gammas: Iterable[float]) -> _Points:
    return tuple((*direction, gamma) for direction, gamma in itertools.product(directions, gammas))


def _warn_of_pole(points: _Points) -> _Points:
    if sum(beta == 0 for beta, _, _ in points) > 1:
        warnings.warn(
            "several points have beta = 0, where alpha and gamma turn about the same axis, so "
            "some of them may be the same rotation",
            stacklevel=3,
        )
    return points


def s2_near_identity_grid(
    max_beta: float = math.pi / 8, n_alpha: int = 8, n_beta: int = 3
) -> _Points:
    """Returns points on rings around the north pole, which make a local filter.

    Args:
        max_beta: The colatitude of the outermost ring, by default π/8.
        n_alpha: The number of evenly spaced points in each ring.
        n_beta: The number of rings. They are evenly spaced, and none is at the pole itself.

    Returns:
        `n_beta * n_alpha` points `(beta, alpha)`.
    """
    betas = (max_beta * (i + 1) / n_beta for i in range(n_beta))
    return tuple(itertools.product(betas, _ring(n_alpha)))


def s2_equatorial_grid(max_beta: float = 0, n_alpha: int = 32, n_beta: int = 1) -> _Points:
    """Returns points on rings near the equator, which make a filter that circles the sphere.

    Args:
        max_beta: How far the outermost rings lie from the equator.
        n_alpha: The number of evenly spaced points in each ring.
        n_beta: The number of rings, which are evenly spaced from `π/2 - max_beta` to
            `π/2 + max_beta`. A single ring lies at the first of those.

    Returns:
        `n_beta * n_alpha` points `(beta, alpha)`.
    """
    return tuple(itertools.product(_span(math.pi / 2, max_beta, n_beta), _ring(n_alpha)))


def s2_soft_grid(b: int) -> _Points:
    """Returns the points at which a signal on the sphere of the bandwidth `b` is sampled.

    These are `2b * 2b` points `(beta, alpha)`, with `beta = π (2j + 1) / 4b` and `alpha` at the
    multiples of `π / b`.
    """
    betas = (math.pi * (2 * i + 1) / (4 * b) for i in range(2 * b))
    return tuple(itertools.product(betas, _ring(2 * b)))


def so3_near_identity_grid(
    max_beta: float = math.pi / 8,
    max_gamma: float = 2 * math.pi,
    n_alpha: int = 8,
    n_beta: int = 3,
    n_gamma: int | None = None,
) -> _Points:
    """Returns rotations that tilt the north pole only a little, which make a local filter.

    Each point of `s2_near_identity_grid` is combined with `n_gamma` values of `gamma`, such that
    the total turn `alpha + gamma` runs evenly from `-max_gamma` to `max_gamma`.

    Args:
        max_beta: The largest tilt, by default π/8.
        max_gamma: The largest total turn. The default is 2π, as in s2cnn, which puts most of the
            points far from the identity.
        n_alpha: The number of values of `alpha`.
        n_beta: The number of values of `beta`.
        n_gamma: The number of total turns, by default `n_alpha`. A single one is `-max_gamma`.

    Returns:
        `n_beta * n_alpha * n_gamma` points `(beta, alpha, gamma)`.
    """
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
    """Returns rotations that take the north pole to near the equator.

    Each point of `s2_equatorial_grid` is combined with `n_gamma` values of `gamma`, which run
    evenly from `-max_gamma` to `max_gamma`.

    Args:
        max_beta: How far `beta` may lie from π/2.
        max_gamma: The largest `gamma`, by default π/8.
        n_alpha: The number of values of `alpha`.
        n_beta: The number of values of `beta`.
        n_gamma: The number of values of `gamma`. A single one is `-max_gamma`.

    Returns:
        `n_beta * n_alpha * n_gamma` points `(beta, alpha, gamma)`.
    """
    directions = s2_equatorial_grid(max_beta, n_alpha, n_beta)
    return _warn_of_pole(_add_gamma(directions, _span(0, max_gamma, n_gamma)))


def so3_soft_grid(b: int) -> _Points:
    """Returns the rotations at which a signal on SO(3) of the bandwidth `b` is sampled.

    These are the points of `s2_soft_grid`, each with `gamma` at the `2b` multiples of `π / b`.
    """
    return _add_gamma(s2_soft_grid(b), _ring(2 * b))
