"""Spherical harmonic transforms. Coefficients are [..., lmax, mmax], or [..., 2, lmax, mmax]."""

import torch

from sphere.torch._checks import find_grid, read_grid
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer
from sphere.torch.truncation import truncate_sht

__all__ = ["InverseRealSHT", "InverseRealVectorSHT", "RealSHT", "RealVectorSHT"]

_NORMS = ("ortho", "four-pi", "schmidt")


class _Transform(Layer):
    _is_inverse = False
    _is_vector = False
    _rules = "v09"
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
        if norm not in _NORMS:
            raise ValueError(f"unknown norm {norm!r}; expected one of {', '.join(_NORMS)}")
        self.nlat, self.nlon, self.grid, self.norm, self.csphase = nlat, nlon, grid, norm, csphase
        self.lmax, self.mmax = self._truncate(nlat, nlon, lmax, mmax, grid)
        points = find_grid(grid, nlat, nlon)
        read_grid(points)
        bounds = {} if self._is_inverse else {"lmax": int(self.lmax), "mmax": int(self.mmax)}
        formula = write_op(
            "isht" if self._is_inverse else "sht",
            result="real" if self._is_inverse else "complex",
            batched=True,
            grid=points,
            vector=self._is_vector,
            norm=norm.replace("-", "_"),
            no_phase=not csphase,
            rules=self._rules,
            **bounds,
        )
        components = (2,) if self._is_vector else ()
        field, modes = (*components, nlat, nlon), (*components, self.lmax, self.mmax)
        self._define(formula, *((modes, field) if self._is_inverse else (field, modes)))

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("complex",) if self._is_inverse else ("real", "integer")

    def extra_repr(self) -> str:
        names = ("nlat", "nlon", "lmax", "mmax", "grid", "csphase")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._evaluate(x)


class RealSHT(_Transform):
    """The analysis of a scalar field."""


class InverseRealSHT(_Transform):
    """The synthesis of a scalar field."""

    _is_inverse = True


class RealVectorSHT(_Transform):
    """From a southward and an eastward component to spheroidal and toroidal coefficients."""

    _is_vector = True


class InverseRealVectorSHT(_Transform):
    """The synthesis of a vector field."""

    _is_inverse = _is_vector = True
