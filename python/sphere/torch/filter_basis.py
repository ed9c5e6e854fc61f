"""The bases of DISCO convolutions: the fixed functions of which a filter is a combination."""

import abc
import base64
import functools
import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from sphere import Basis
from sphere import _attributes as spell
from sphere._generated_keywords import BasisKind
from sphere._tables import Rounding, evaluate_basis, read_table
from sphere.torch._checks import raising_value_errors

__all__ = [
    "FilterBasis",
    "FourierBesselFilterBasis",
    "HarmonicFilterBasis",
    "PiecewiseLinearFilterBasis",
    "ZernikeFilterBasis",
    "get_filter_basis",
]

# In torch-harmonics, the functions of a basis are made of these methods. Here they are not.
_PARTS = ("hann_window", "zernikepoly", "zernikeradial")


class FilterBasis(abc.ABC):
    """The base class of the built-in DISCO bases, and for a basis of your own.

    For one of your own, define `kernel_size` and `compute_support_vals` in a subclass, and pass an
    instance as a layer's `basis_type`. The layer evaluates the basis once, in its constructor.
    Sphere knows no symmetry of such a basis, so its Fourier algorithm needs twice the table and
    twice the stencil's work.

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

    def compute_l2_norms(
        self, r_cutoff: float = 1.0, nr: int = 50, nphi: int = 200
    ) -> torch.Tensor:
        """Returns the norm of each function on a flat disc, as a `float64` vector.

        The integral over the disc of the radius `r_cutoff` takes `nr` radii by `nphi` bearings.
        """
        radii = (torch.arange(nr, dtype=torch.float64) + 0.5) * r_cutoff / nr
        bearings = torch.arange(nphi, dtype=torch.float64) * 2 * math.pi / nphi
        r, phi = torch.meshgrid(radii, bearings, indexing="ij")
        indices, values = self.compute_support_vals(r, phi, r_cutoff=r_cutoff)
        sums = torch.bincount(indices[:, 0], values**2 * radii[indices[:, 1]], self.kernel_size)
        return (sums * 2 * math.pi * r_cutoff / (nr * nphi)).sqrt()

    def get_init_factors(self, device: torch.device | None = None) -> torch.Tensor:
        """Returns a `float32` factor for each function's initial weights, here `1 / sqrt(K)`."""
        count = self.kernel_size
        return torch.ones(count, dtype=torch.float32, device=device) / math.sqrt(count)

    def extra_repr(self) -> str:
        """Returns the settings, for `print(basis)`."""
        return f"kernel_shape={getattr(self, 'kernel_shape', None)}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.extra_repr()})"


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


class _FilterBasis(FilterBasis):
    """A built-in basis. The library evaluates its functions, just as it does for the layers."""

    # The release whose numbers it has, as the graph's ops name it.
    _rules = "v09"

    def __init__(self, kernel_shape: int | Sequence[int], kind: BasisKind) -> None:
        is_tuple = isinstance(kernel_shape, Iterable)
        extents = [int(extent) for extent in np.atleast_1d(kernel_shape)]
        if kind == "zernike" and extents:
            kernel_shape, extents = extents[0], extents[:1]
        elif len(extents) == 1 and not (is_tuple and kind in ("harmonic", "morlet")):
            kernel_shape = extents = [*extents, 1 if kind == "piecewise_linear" else extents[0]]
        elif len(extents) != 2:
            raise ValueError(f"expected a kernel_shape of two extents, but got {kernel_shape}")
        super().__init__(tuple(extents) if kind == "fourier_bessel" else kernel_shape)
        self._basis = Basis(kind, extents)
        _describe(spell.basis(self._basis))

    @property
    def kernel_size(self) -> int:
        """The number of functions in the basis."""
        return len(self._get_scales())

    @property
    def isotropic_mask(self) -> list[bool]:
        """For each function, whether it depends on the distance from the centre alone."""
        return [bool(flag) for flag in _describe(spell.basis(self._basis))[0]]

    def _get_scales(self) -> torch.Tensor:
        return torch.tensor(_describe(spell.basis(self._basis))[1])

    def compute_support_vals(
        self, r: torch.Tensor, phi: torch.Tensor, r_cutoff: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Evaluates the functions as `FilterBasis` describes. The values have the type of `r`."""
        return self._list_support(r, phi, r_cutoff, r_cutoff)

    def _list_support(
        self, r: torch.Tensor, phi: torch.Tensor, r_cutoff: float, radius: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Lists the entries within `r_cutoff`, of the functions for a filter of `radius`."""
        if r.dim() != 2 or r.shape != phi.shape or not radius > 0:
            raise ValueError(
                "expected two matrices of one shape and a positive radius, "
                f"but got {tuple(r.shape)}, {tuple(phi.shape)} and {float(radius)}"
            )
        if changed := _list_changed(self, *_PARTS):
            raise NotImplementedError(
                f"{type(self).__name__} replaces {changed[0]}, which sphere's built-in functions "
                "do not call; replace compute_support_vals too"
            )
        inside = r <= r_cutoff
        values = _evaluate(self._basis, r[inside], phi[inside], radius, self._rules)
        functions, points = (~values.isnan()).nonzero().unbind(1)
        indices = torch.cat([functions[:, None], inside.nonzero()[points]], 1)
        return indices, values[functions, points].to(r.dtype)


@functools.lru_cache(64)
def _describe(basis: str) -> NDArray[np.float64]:
    """Returns two rows: whether each function is isotropic, and the factor that normalises it."""
    with raising_value_errors():
        return read_table(basis).reshape(2, -1)


def _evaluate(
    basis: Basis, r: torch.Tensor, phi: torch.Tensor, radius: float, rules: str
) -> torch.Tensor:
    """Returns `[functions, *r.shape]` values in f64, with NaN outside each function's support."""
    if torch.is_grad_enabled() and (r.requires_grad or phi.requires_grad):
        raise RuntimeError("a built-in basis has no gradient by its points; detach them")
    points = torch.stack([r.flatten(), phi.flatten()], 1).detach().cpu().double().numpy()
    scales = _describe(spell.basis(basis))[1]
    is_old = rules == "v08"
    rounding = (
        Rounding.ALL if r.dtype != torch.float64 else Rounding.NODES if is_old else Rounding.NONE
    )
    values = evaluate_basis(spell.basis(basis), len(scales), float(radius), points, rounding)
    # The old releases do not normalise their functions.
    values /= scales[:, None] if is_old else 1
    return torch.from_numpy(values).reshape(len(scales), *r.shape).to(r.device)


def _find_built_in(basis: FilterBasis, rules: str) -> Basis | None:
    """Returns the library's basis for an op under `rules`, or None if `basis` must be sampled."""
    is_built_in = isinstance(basis, _FilterBasis) and basis._rules == rules
    if not is_built_in or _list_changed(basis, "compute_support_vals", "isotropic_mask", *_PARTS):
        return None
    return cast(_FilterBasis, basis)._basis


def _list_changed(basis: FilterBasis, *names: str) -> list[str]:
    """Returns those of a built-in basis's members that a subclass or a patch has replaced."""
    members = {name: inspect.getattr_static(basis, name) for name in names if name in dir(basis)}
    functions = {name: getattr(member, "fget", member) for name, member in members.items()}
    return [name for name, f in functions.items() if getattr(f, "__globals__", 0) is not globals()]


class PiecewiseLinearFilterBasis(_FilterBasis):
    """The basis `"piecewise linear"`. `get_filter_basis` says what `kernel_shape` means."""

    def __init__(self, kernel_shape: int | Sequence[int]) -> None:
        super().__init__(kernel_shape, "piecewise_linear")


class HarmonicFilterBasis(_FilterBasis):
    """The basis `"harmonic"`, or without `normalize` the basis `"morlet"`."""

    def __init__(self, kernel_shape: int | Sequence[int], normalize: bool = True) -> None:
        super().__init__(kernel_shape, "harmonic" if normalize else "morlet")

    def compute_support_vals(
        self, r: torch.Tensor, phi: torch.Tensor, r_cutoff: float, width: float = 1.0
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Evaluates the functions. `width` stretches them, but not their support."""
        return self._list_support(r, phi, r_cutoff, r_cutoff * width)

    def hann_window(self, r: torch.Tensor, width: float = 1.0) -> torch.Tensor:
        """Returns `cos(π r / (2 width))**2`, which is the window of the functions."""
        return (1 + torch.cos(math.pi / width * r)) / 2

    def gaussian_window(self, r: torch.Tensor, width: float = 1.0) -> torch.Tensor:
        """Returns the density of a normal distribution in the plane. The basis does not use it."""
        return torch.exp(-(r / width).square() / 2) / (2 * math.pi * width**2)


class ZernikeFilterBasis(_FilterBasis):
    """The basis `"zernike"`. `get_filter_basis` says what `kernel_shape` means."""

    def __init__(self, kernel_shape: int | Sequence[int]) -> None:
        super().__init__(kernel_shape, "zernike")

    def compute_support_vals(
        self, r: torch.Tensor, phi: torch.Tensor, r_cutoff: float, width: float = 0.25
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Evaluates the functions. `width` has no effect."""
        return super().compute_support_vals(r, phi, r_cutoff)

    def zernikeradial(self, r: torch.Tensor, n: torch.Tensor, m: torch.Tensor) -> torch.Tensor:
        """Returns the radial polynomial of the degree `n` and the order `m`, which is 1 at `r = 1`.

        `n` and `m` are integer tensors that broadcast against `r`, and `n - m` must be even.
        """
        if ((n - m) % 2).any():
            raise ValueError("expected a degree and an order that are both even or both odd")
        return self.zernikepoly(r, torch.zeros_like(r), n, (n + m.abs()) // 2)

    def zernikepoly(
        self,
        r: torch.Tensor,
        phi: torch.Tensor,
        n: torch.Tensor,
        l: torch.Tensor,  # noqa: E741
    ) -> torch.Tensor:
        """Returns the polynomial of the degree `n` and the order `2 l - n`, without normalising it.

        `n` and `l` are integer tensors with `0 ≤ l ≤ n < 32`. All four arguments broadcast.
        """
        if ((l < 0) | (l > n)).any():
            raise ValueError("expected orders between minus the degree and the degree")
        r, phi, numbers = torch.broadcast_tensors(r, phi, n * (n + 1) // 2 + l)
        values = _evaluate(Basis("zernike", [int(n.max()) + 1]), r, phi, 1, rules="v08")
        return values.gather(0, numbers[None].long())[0].to(r.dtype)


class FourierBesselFilterBasis(_FilterBasis):
    """The basis `"fourier-bessel"`. `get_filter_basis` says what `kernel_shape` means."""

    def __init__(self, kernel_shape: int | Sequence[int]) -> None:
        super().__init__(kernel_shape, "fourier_bessel")

    def compute_l2_norms(
        self, r_cutoff: float = 1.0, nr: int = 50, nphi: int = 200
    ) -> torch.Tensor:
        """Returns the exact norms that the functions had **before** they were normalised."""
        return r_cutoff / self._get_scales()

    def extra_repr(self) -> str:
        """Returns the settings, for `print(basis)`."""
        return f"{super().extra_repr()}, kernel_size={self.kernel_size}"


_BASES: dict[str, Callable[[Any], FilterBasis]] = {
    "piecewise linear": PiecewiseLinearFilterBasis,
    "harmonic": HarmonicFilterBasis,
    "morlet": functools.partial(HarmonicFilterBasis, normalize=False),
    "zernike": ZernikeFilterBasis,
    "fourier-bessel": FourierBesselFilterBasis,
}


def _make_basis(
    bases: Mapping[str, Callable[[Any], FilterBasis]], kernel_shape: int | Sequence[int], name: str
) -> FilterBasis:
    if name not in bases:
        raise ValueError(f"unknown basis {name!r}; expected one of {', '.join(bases)}")
    is_shared = isinstance(kernel_shape, int | tuple)
    return _share(bases[name], kernel_shape) if is_shared else bases[name](kernel_shape)


@functools.lru_cache(64)
def _share(make: Callable[[Any], FilterBasis], kernel_shape: object) -> FilterBasis:
    return make(kernel_shape)


def get_filter_basis(kernel_shape: int | Sequence[int], basis_type: str) -> FilterBasis:
    """Returns a built-in basis, for instance to count its functions or to plot a learned filter.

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
        An instance of one of this module's classes. Calls with equal arguments may share it.

    Raises:
        ValueError: If the basis is unknown, or `kernel_shape` does not suit it.
    """
    if basis_type == "morlet":
        warnings.warn(
            "the basis 'morlet' is deprecated; 'harmonic' is its normalised form",
            DeprecationWarning,
            stacklevel=2,
        )
    return _make_basis(_BASES, kernel_shape, basis_type)
