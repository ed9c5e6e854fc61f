"""The three bases of 0.8."""

from collections.abc import Sequence

from sphere.torch.filter_basis import _FilterBasis

__all__ = ["get_filter_basis"]

_KINDS = ("piecewise linear", "morlet", "zernike")


def get_filter_basis(kernel_shape: int | Sequence[int], basis_type: str) -> _FilterBasis:
    if basis_type not in _KINDS:
        raise ValueError(f"unknown basis {basis_type!r}; 0.8 has {', '.join(_KINDS)}")
    return _FilterBasis(kernel_shape, basis_type)
