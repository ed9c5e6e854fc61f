"""The three bases of DISCO convolutions that torch-harmonics 0.8 has."""

from collections.abc import Sequence

from sphere.torch.filter_basis import _FilterBasis

__all__ = ["get_filter_basis"]

_KINDS = ("piecewise linear", "morlet", "zernike")


def get_filter_basis(kernel_shape: int | Sequence[int], basis_type: str) -> _FilterBasis:
    """Describes a built-in basis, as `sphere.torch.filter_basis.get_filter_basis` does.

    `basis_type` must be `"piecewise linear"`, `"morlet"` or `"zernike"`, none of which is
    deprecated here.
    """
    if basis_type not in _KINDS:
        raise ValueError(
            f"unknown basis {basis_type!r}; torch-harmonics 0.8 has only {', '.join(_KINDS)}"
        )
    return _FilterBasis(kernel_shape, basis_type)
