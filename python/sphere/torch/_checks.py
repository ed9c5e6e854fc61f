"""Translates torch-harmonics' names of grids, and raises the types of exception that it does."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from sphere import Error, Grid
from sphere import _attributes as spell
from sphere._generated_keywords import GridKind
from sphere._tables import read_table

_GRIDS: dict[str, GridKind] = {
    "equiangular": "equiangular",
    "legendre-gauss": "legendre_gauss",
    "lobatto": "lobatto",
    "equiangular-trapezoidal": "equiangular_trapezoidal",
}
_NORMS = ("ortho", "four-pi", "schmidt")


@contextmanager
def raising_value_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise ValueError(str(error)) from None


def find_grid(name: str, nlat: int, nlon: int) -> Grid:
    if name not in _GRIDS:
        raise ValueError(f"unknown grid {name!r}; expected one of {', '.join(_GRIDS)}")
    return Grid(_GRIDS[name], int(nlat), int(nlon))


def find_norm(name: str) -> str:
    if name not in _NORMS:
        raise ValueError(f"unknown norm {name!r}; expected one of {', '.join(_NORMS)}")
    return name.replace("-", "_")


def read_grid(grid: Grid) -> list[NDArray[np.float64]]:
    """Returns the colatitudes of a grid's rings, their weights, and its longitudes."""
    with raising_value_errors():
        return np.split(read_table(spell.grid(grid)), [grid.nlat, 2 * grid.nlat])
