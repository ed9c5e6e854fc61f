"""The spherical harmonic transforms, with the degrees and orders of torch-harmonics 0.8."""

from sphere.torch import sht as _current
from sphere.torch.v08 import legendre

__all__ = ["InverseRealSHT", "InverseRealVectorSHT", "RealSHT", "RealVectorSHT"]


class _OldTransform(_current._Transform):
    _rules = "v08"
    _find_derivatives = staticmethod(legendre._precompute_dlegpoly)
    _circumference, _has_degrees_last = 1.0, False

    @staticmethod
    def _truncate(
        nlat: int,
        nlon: int,
        lmax: int | None = None,
        mmax: int | None = None,
        grid: str = "equiangular",
    ) -> tuple[int, int]:
        return lmax or nlat - (grid == "lobatto"), mmax or nlon // 2 + 1


class RealSHT(_OldTransform, _current.RealSHT):
    """`sphere.torch.RealSHT` with the degrees and orders of torch-harmonics 0.8.

    `lmax` and `mmax` are independent: neither is lowered to the other. By default `mmax` is
    `nlon // 2 + 1`, and `lmax` is `nlat`, or `nlat - 1` on a Lobatto grid. That is more degrees
    than an equiangular grid resolves, so the first call on one gives a warning.
    """


class InverseRealSHT(_OldTransform, _current.InverseRealSHT):
    """`sphere.torch.InverseRealSHT` with the `lmax` and `mmax` of this module's `RealSHT`."""


class RealVectorSHT(_OldTransform, _current.RealVectorSHT):
    """`sphere.torch.RealVectorSHT` with the `lmax` and `mmax` of this module's `RealSHT`.

    With `norm="schmidt"`, it repeats a fault of torch-harmonics 0.8, so that models that were
    trained with it keep their numbers.
    """


class InverseRealVectorSHT(_OldTransform, _current.InverseRealVectorSHT):
    """`sphere.torch.InverseRealVectorSHT`, changed as this module's `RealVectorSHT` is."""
