"""The three bases of DISCO convolutions that torch-harmonics has up to 0.9.0."""

from collections.abc import Callable, Sequence
from typing import Any

from sphere.torch import filter_basis as _current
from sphere.torch.filter_basis import FilterBasis

__all__ = [
    "FilterBasis",
    "MorletFilterBasis",
    "PiecewiseLinearFilterBasis",
    "ZernikeFilterBasis",
    "get_filter_basis",
]


class PiecewiseLinearFilterBasis(_current.PiecewiseLinearFilterBasis):
    """The basis `"piecewise linear"`, whose functions are those of the later releases."""

    _rules = "v08"


class MorletFilterBasis(_current.HarmonicFilterBasis):
    """The basis `"morlet"`, which is the later basis `"harmonic"` before it is normalised."""

    _rules = "v08"

    def __init__(self, kernel_shape: int | Sequence[int]) -> None:
        super().__init__(kernel_shape, normalize=False)


class ZernikeFilterBasis(_current.ZernikeFilterBasis):
    """The basis `"zernike"`, whose functions do not have unit norm in these releases."""

    _rules = "v08"


_BASES: dict[str, Callable[[Any], FilterBasis]] = {
    "piecewise linear": PiecewiseLinearFilterBasis,
    "morlet": MorletFilterBasis,
    "zernike": ZernikeFilterBasis,
}


def get_filter_basis(kernel_shape: int | Sequence[int], basis_type: str) -> FilterBasis:
    """Returns a built-in basis, as `sphere.torch.filter_basis.get_filter_basis` does.

    `basis_type` must be `"piecewise linear"`, `"morlet"` or `"zernike"`, none of which is
    deprecated here.
    """
    return _current._make_basis(_BASES, kernel_shape, basis_type)
