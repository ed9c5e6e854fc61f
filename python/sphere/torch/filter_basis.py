"""The functions of which a DISCO filter is a combination."""

import abc
import base64
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from sphere import Basis
from sphere import _attributes as spell
from sphere._generated_keywords import BasisKind
from sphere._tables import read_table
from sphere.torch._checks import raising_value_errors

__all__ = ["FilterBasis", "get_filter_basis"]

_KINDS: dict[str, BasisKind] = {
    "piecewise linear": "piecewise_linear",
    "harmonic": "harmonic",
    "morlet": "morlet",
    "zernike": "zernike",
    "fourier-bessel": "fourier_bessel",
}


class FilterBasis(abc.ABC):
    """Subclass this for a basis of your own, and give an instance as a layer's `basis_type`."""

    def __init__(self, kernel_shape: int | Sequence[int]) -> None:
        self.kernel_shape = kernel_shape

    @property
    @abc.abstractmethod
    def kernel_size(self) -> int:
        """The number of functions."""

    @property
    def isotropic_mask(self) -> Sequence[bool]:
        """The norm "modal" removes the mean of the others."""
        return [False] * self.kernel_size

    @abc.abstractmethod
    def compute_support_vals(
        self, r: torch.Tensor, phi: torch.Tensor, r_cutoff: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """`r` and `phi` are matrices of distances up to `r_cutoff`, and of bearings from the south.

        Returns the [function, row, column] of each entry of the support, and its value.
        """


def _sample(
    basis: FilterBasis, points: NDArray[np.float64], radius: float
) -> tuple[str, list[int], str]:
    """What stands for the basis in a graph."""
    r, phi = torch.tensor(points.reshape(1, -1, 2)).unbind(-1)
    indices, values = basis.compute_support_vals(r.contiguous(), phi.contiguous(), r_cutoff=radius)
    if not values.isfinite().all():
        raise ValueError(f"{type(basis).__name__} has a value that is not finite")
    table = np.full((1 + r.numel(), basis.kernel_size), np.nan, "<f8")
    table[0] = getattr(basis, "isotropic_mask", False)
    table[1:][indices[:, 2].numpy(), indices[:, 0].numpy()] = values.detach().numpy()
    return "sampled", [int(basis.kernel_size)], base64.b64encode(table.tobytes()).decode()


class _FilterBasis:
    def __init__(self, kernel_shape: int | Sequence[int], basis_type: str) -> None:
        if basis_type not in _KINDS:
            raise ValueError(f"unknown basis {basis_type!r}; expected one of {', '.join(_KINDS)}")
        kind = _KINDS[basis_type]
        is_tuple = isinstance(kernel_shape, Iterable)
        extents = [int(extent) for extent in np.atleast_1d(kernel_shape)]
        self.kernel_shape: int | Sequence[int] = kernel_shape
        if kind == "zernike" and extents:
            self.kernel_shape, extents = extents[0], extents[:1]
        elif len(extents) == 1 and not (is_tuple and kind in ("harmonic", "morlet")):
            self.kernel_shape = extents = [
                *extents,
                1 if kind == "piecewise_linear" else extents[0],
            ]
        elif len(extents) != 2:
            raise ValueError(f"expected a kernel_shape of two extents, but got {kernel_shape}")
        self._basis = Basis(kind, extents)
        with raising_value_errors():
            self.isotropic_mask = [bool(flag) for flag in read_table(spell.basis(self._basis))]
        self.kernel_size = len(self.isotropic_mask)

    def __repr__(self) -> str:
        return f"FilterBasis({self._basis.kind}, kernel_shape={self.kernel_shape})"


def get_filter_basis(kernel_shape: int | Sequence[int], basis_type: str) -> _FilterBasis:
    """The result has `kernel_shape`, `kernel_size` and `isotropic_mask`."""
    if basis_type == "morlet":
        warnings.warn(
            "the basis 'morlet' is deprecated; 'harmonic' is its normalised form",
            DeprecationWarning,
            stacklevel=2,
        )
    return _FilterBasis(kernel_shape, basis_type)
