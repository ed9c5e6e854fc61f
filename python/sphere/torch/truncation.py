"""How many degrees and orders a transform keeps."""

import warnings

__all__ = ["truncate_sht"]


def truncate_sht(
    nlat: int,
    nlon: int,
    lmax: int | None = None,
    mmax: int | None = None,
    grid: str = "equiangular",
) -> tuple[int, int]:
    """Both bounds are exclusive, and both become the smaller of the two."""
    resolved = {"legendre-gauss": nlat, "lobatto": nlat - 1}
    resolved |= dict.fromkeys(["equiangular", "equiangular-trapezoidal"], (nlat + 1) // 2)
    if not lmax and grid not in resolved:
        raise ValueError(f"unknown grid {grid!r}; expected one of {', '.join(resolved)}")
    if not lmax and grid.startswith("equiangular"):
        message = f"an equiangular grid of {nlat} rings resolves only {resolved[grid]} degrees"
        warnings.warn(f"{message}, which is the default lmax", stacklevel=2)
    bound = min(lmax or resolved[grid], mmax or nlon // 2 + 1)
    return bound, bound
