"""The bases of DISCO convolutions: the fixed functions of which a filter is a combination."""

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
    """The base class for a DISCO basis of your own.

    Define `kernel_size` and `compute_support_vals` in a subclass, and pass an instance as a layer's
    `basis_type`. The layer evaluates the basis once, in its constructor. Sphere knows no symmetry
    of such a basis, so its Fourier algorithm needs twice the table and twice the stencil's work.

    Args:
        kernel_shape: The extents that size the basis. It is stored in the attribute of the same
            name, and what it means is up to the subclass.
    """

    def __init__(self, kernel_shape: int | Sequence[int]) -> None:
        self.kernel_shape = kernel_shape

    @property
    @abc.abstractmethod
    def kernel_size(self) -> int:
        """The number of functions in the basis."""

    @property
    def isotropic_mask(self) -> Sequence[bool]:
        """For each function, whether it depends on the distance from the centre alone.

        By default none does. The norm `"modal"` removes the mean of each function that does not.
        """
        return [False] * self.kernel_size

    @abc.abstractmethod
    def compute_support_vals(
        self, r: torch.Tensor, phi: torch.Tensor, r_cutoff: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Evaluates all functions of the basis at some points around the filter's centre.

        Args:
            r: A matrix of the points' distances from the centre, in radians, up to `r_cutoff`.
            phi: A matrix of the same shape with their bearings, in radians from the south.
            r_cutoff: The radius of the filter, which is 1.001 times the layer's `theta_cutoff`.

        Returns:
            A pair of tensors with an entry for each function and each point in its support. The
            first, of integers and of the shape `[n, 3]`, has the function's number and the point's
            row and column in `r`. The second, of the shape `[n]`, has the values, which must be
            finite.
        """


def _sample(
    basis: FilterBasis, points: NDArray[np.float64], radius: float
) -> tuple[str, list[int], str]:
    """Evaluates a user's basis at `points`, and returns the sampled basis that a graph takes.

    The table's first row says which functions are isotropic, and each further row has their values
    at one point. NaN marks a point outside a function's support.
    """
    r, phi = torch.tensor(points.reshape(1, -1, 2)).unbind(-1)
    indices, values = basis.compute_support_vals(r.contiguous(), phi.contiguous(), r_cutoff=radius)
    if not values.isfinite().all():
        raise ValueError(
            f"{type(basis).__name__}.compute_support_vals returned a value that is not finite"
        )
    table = np.full((1 + r.numel(), basis.kernel_size), np.nan, "<f8")
    table[0] = getattr(basis, "isotropic_mask", False)
    table[1:][indices[:, 2].numpy(), indices[:, 0].numpy()] = values.detach().numpy()
    return "sampled", [int(basis.kernel_size)], base64.b64encode(table.tobytes()).decode()


class _FilterBasis:
    """Describes a built-in basis. The library evaluates its functions."""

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
    """Describes a built-in basis, for instance to learn how many functions it has.

    With a `kernel_shape` of `(a, b)`, the bases and their numbers of functions `K` are:

    - `"piecewise linear"`: hat functions at `a` nodes across the filter's diameter and `b` around
      it, so `K = (a // 2) * b + a % 2`. An integer `a` means `(a, 1)`, which is isotropic.
    - `"harmonic"`: windowed waves of unit norm, `a` southward by `b` eastward, so `K = a * b`.
    - `"morlet"`: the same waves, but not normalised. It gives a `DeprecationWarning`.
    - `"zernike"`: the Zernike polynomials of the degrees below `a`, so `K = a * (a + 1) // 2`. It
      ignores `b`.
    - `"fourier-bessel"`: the modes in which a round drum vibrates, up to the frequency of the
      `a`-th isotropic mode, and with at most `b` waves around the centre. For `a = b` from 1 to 4,
      `K` is 1, 6, 13 and 24.

    For the harmonic, Morlet and Fourier-Bessel bases, an integer `a` means `(a, a)`.

    Args:
        kernel_shape: An integer or a pair of them, each at most 32.
        basis_type: The name of the basis.

    Returns:
        An object with the attributes `kernel_shape`, `kernel_size` and `isotropic_mask`, which mean
        what they do in `FilterBasis`. It cannot evaluate the functions.

    Raises:
        ValueError: If the basis is unknown, or `kernel_shape` does not suit it.
    """
    if basis_type == "morlet":
        warnings.warn(
            "the basis 'morlet' is deprecated; 'harmonic' is its normalised form",
            DeprecationWarning,
            stacklevel=2,
        )
    return _FilterBasis(kernel_shape, basis_type)
