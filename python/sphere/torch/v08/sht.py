"""The transforms, with independent bounds and as many degrees as rings, as in 0.8."""

from sphere.torch import sht as _current

__all__ = ["InverseRealSHT", "InverseRealVectorSHT", "RealSHT", "RealVectorSHT"]


class _OldTransform(_current._Transform):
    _rules = "v08"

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
    """The analysis of a scalar field."""


class InverseRealSHT(_OldTransform, _current.InverseRealSHT):
    """The synthesis of a scalar field."""


class RealVectorSHT(_OldTransform, _current.RealVectorSHT):
    """The analysis of a vector field."""


class InverseRealVectorSHT(_OldTransform, _current.InverseRealVectorSHT):
    """The synthesis of a vector field."""
