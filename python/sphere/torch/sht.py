"""Spherical harmonic transforms, which split fields into waves and put them together again.

The coefficients of a scalar field are a complex tensor `[..., lmax, mmax]`, indexed by the degree
`l` and the order `m`. Those of a vector field are `[..., 2, lmax, mmax]`. The fields are real, so
the negative orders follow from the positive ones and are not stored.
"""

import math
from typing import Any

import torch

from sphere.torch import legendre
from sphere.torch._checks import find_grid, find_norm, read_grid
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer
from sphere.torch._shown_table import ShowsTable
from sphere.torch.quadrature import precompute_latitudes
from sphere.torch.truncation import truncate_sht

__all__ = ["InverseRealSHT", "InverseRealVectorSHT", "RealSHT", "RealVectorSHT"]


class _Transform(Layer):
    _is_inverse = False
    _is_vector = False
    _rules = "v09"
    exact = False
    _truncate = staticmethod(truncate_sht)

    def __init__(
        self,
        nlat: int,
        nlon: int,
        lmax: int | None = None,
        mmax: int | None = None,
        grid: str = "equiangular",
        norm: str = "ortho",
        csphase: bool = True,
    ) -> None:
        super().__init__()
        scaling = find_norm(norm)
        self.nlat, self.nlon, self.grid, self.norm, self.csphase = nlat, nlon, grid, norm, csphase
        self.lmax, self.mmax = self._truncate(nlat, nlon, lmax, mmax, grid)
        points = find_grid(grid, nlat, nlon)
        read_grid(points)
        clauses = {} if self._is_inverse else {"lmax": int(self.lmax), "mmax": int(self.mmax)}
        clauses |= {"exact": True} if self.exact else {}
        formula = write_op(
            "isht" if self._is_inverse else "sht",
            result="real" if self._is_inverse else "complex",
            batched=True,
            grid=points,
            vector=self._is_vector,
            norm=scaling,
            no_phase=not csphase,
            rules=self._rules,
            **clauses,
        )
        components = (2,) if self._is_vector else ()
        field, modes = (*components, nlat, nlon), (*components, self.lmax, self.mmax)
        self._define(formula, *((modes, field) if self._is_inverse else (field, modes)))

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("complex",) if self._is_inverse else ("real", "integer")

    def extra_repr(self) -> str:
        """Returns the layer's settings, for `print(layer)`."""
        names = ("nlat", "nlon", "lmax", "mmax", "grid", "csphase")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Transforms the last axes of `x`, and keeps its leading axes. The class has the shapes."""
        return self._evaluate(x)


class _Analysis(_Transform):
    def __init__(
        self,
        nlat: int,
        nlon: int,
        lmax: int | None = None,
        mmax: int | None = None,
        grid: str = "equiangular",
        norm: str = "ortho",
        csphase: bool = True,
        *,
        exact: bool = False,
    ) -> None:
        if exact and grid != "equiangular":
            raise ValueError(
                f"only an equiangular grid allows exact=True, but the grid is {grid!r}"
            )
        self.exact = exact
        super().__init__(
            nlat, nlon, lmax or (nlat - 1 if exact else None), mmax, grid, norm, csphase
        )


class _Serial(ShowsTable, _Transform):
    """A transform on one rank, with the table of Legendre functions that torch-harmonics has."""

    # These differ between the releases.
    _find_derivatives: Any = staticmethod(legendre.dlegpoly)
    _circumference, _has_degrees_last = 2 * math.pi, True

    def _could_be_table(self, tensor: torch.Tensor) -> bool:
        return sorted(tensor.shape[-3:]) == sorted([self.mmax, self.lmax, self.nlat])

    def _compute_table(self) -> torch.Tensor:
        if self.exact:
            raise AttributeError("a transform with exact=True has no table of weights")
        colatitudes, weights = precompute_latitudes(self.nlat, self.grid)
        find = self._find_derivatives if self._is_vector else legendre._legpoly_at
        table = find(self.mmax, self.lmax, colatitudes, self.norm, self._is_inverse, self.csphase)
        if self._is_inverse:
            return table.mT if self._has_degrees_last else table
        if self._is_vector:
            degrees = torch.arange(self.lmax)[:, None]
            table /= (degrees * (degrees + 1)).clamp(min=1)
            table[1] *= -1
        return table.mul_(self._circumference * weights)


class RealSHT(_Serial, _Analysis):
    """Computes the spherical harmonic coefficients of real fields, which is called analysis.

    The coefficient of the degree `l` and the order `m` is the integral over the sphere of the field
    times the conjugate of the harmonic `Y_lm`, by the grid's quadrature. The layer has no
    parameters, and matches that of this name in torch-harmonics.

    It maps real or integer fields `[..., nlat, nlon]` to complex coefficients `[..., lmax, mmax]`.
    The entries with `m > l` are zero.

    Args:
        nlat: The number of rings.
        nlon: The number of longitudes.
        lmax: The number of degrees, so the highest is `lmax - 1`. By default it is as many as the
            grid resolves, which `truncate_sht` lists. More than that gives a warning at the first
            call.
        mmax: The number of orders, by default `nlon // 2 + 1`. Both `lmax` and `mmax` then become
            the smaller of the two.
        grid: The kind of grid, from those that `sphere.torch` lists.
        norm: How the coefficients are scaled. With `"ortho"` the harmonics are orthonormal.
            `"four-pi"` multiplies those coefficients by `sqrt(4π)`, and `"schmidt"` by
            `sqrt(4π / (2l + 1))`. That is not what these names mean in geodesy.
        csphase: Whether the harmonics include the Condon-Shortley phase `(-1)**m`.
        exact: Whether to interpolate in latitude before the quadrature. An equiangular grid then
            resolves `nlat - 1` degrees, which becomes the default `lmax`, at several times the
            cost. torch-harmonics lacks this option, and gives the numbers of `exact=False`.

    Attributes:
        lmax: The number of degrees in use.
        mmax: The number of orders in use.
        weights: The table that torch-harmonics multiplies by, for a subclass to read. The inverse
            transforms have `pct` and `dpct` instead. It is computed when it is first read. The
            layer itself does not use it, and so refuses to run once it has been changed.

    Raises:
        ValueError: If the grid or the norm is unknown, or `exact` is set on a grid that is not
            equiangular.
    """

    _table_name = "weights"


class InverseRealSHT(_Serial):
    """Computes real fields from their spherical harmonic coefficients, which is called synthesis.

    It adds up the harmonics, each times its coefficient, at the points of the grid. An order
    `m > 0` also stands for `-m`, whose term is its conjugate. The entries with `m > l` are ignored,
    and so are the imaginary parts at `m = 0`.

    It maps complex coefficients `[..., lmax, mmax]` to real fields `[..., nlat, nlon]`. It takes
    the arguments of `RealSHT` apart from `exact`. That layer undoes it, as long as the grid
    resolves all the degrees and orders.
    """

    _is_inverse = True
    _table_name = "pct"


class RealVectorSHT(_Serial, _Analysis):
    """Computes the vector spherical harmonic coefficients of tangent fields, such as winds.

    It maps real fields `[..., 2, nlat, nlon]` to complex coefficients `[..., 2, lmax, mmax]`, and
    takes the arguments of `RealSHT`.

    The input's two components point **south** and east. The output's are the spheroidal
    coefficients `S` and the toroidal coefficients `T`. On the unit sphere, the field's divergence
    has the coefficients `-l (l + 1) S`, and its vorticity `l (l + 1) T`.
    """

    _is_vector = True
    _table_name = "weights"


class InverseRealVectorSHT(_Serial):
    """Computes tangent fields from their vector spherical harmonic coefficients.

    This is the way back from `RealVectorSHT`, and takes the arguments of `InverseRealSHT`. It maps
    spheroidal and toroidal coefficients `[..., 2, lmax, mmax]` to the southward and eastward
    components `[..., 2, nlat, nlon]`.
    """

    _is_inverse = _is_vector = True
    _table_name = "dpct"
