"""The rule for how many degrees and orders a spherical harmonic transform keeps."""

import warnings

__all__ = ["truncate_sht"]


def truncate_sht(
    nlat: int,
    nlon: int,
    lmax: int | None = None,
    mmax: int | None = None,
    grid: str = "equiangular",
) -> tuple[int, int]:
    """Returns the numbers of degrees and orders that a transform with these arguments keeps.

    By default these are as many degrees as the grid resolves. The trapezoidal grid is an exception:
    it has the equiangular grid's default, but only degree 0 comes out exactly on it.

    Args:
        nlat: The number of rings.
        nlon: The number of longitudes.
        lmax: The number of degrees that is asked for. None or 0 takes the grid's default, which is
            `nlat` for `"legendre-gauss"` and `nlat - 1` for `"lobatto"`. For the two equiangular
            kinds it is `(nlat + 1) // 2`, and comes with a warning.
        mmax: The number of orders that is asked for. None or 0 takes `nlon // 2 + 1`.
        grid: The kind of grid.

    Returns:
        The pair `(lmax, mmax)`, in which both are the smaller of the two. They are counts, so the
        highest degree is `lmax - 1`.

    Raises:
        ValueError: If `lmax` is left to the default of an unknown grid.
    """
    resolved = {"legendre-gauss": nlat, "lobatto": nlat - 1}
    resolved |= dict.fromkeys(["equiangular", "equiangular-trapezoidal"], (nlat + 1) // 2)
    if not lmax and grid not in resolved:
        raise ValueError(f"unknown grid {grid!r}; expected one of {', '.join(resolved)}")
    if not lmax and grid.startswith("equiangular"):
        message = f"an equiangular grid of {nlat} rings resolves only {resolved[grid]} degrees"
        warnings.warn(f"{message}, which is the default lmax", stacklevel=2)
    bound = min(lmax or resolved[grid], mmax or nlon // 2 + 1)
    return bound, bound
