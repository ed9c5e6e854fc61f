"""The grids on which fields lie."""

import ctypes
import dataclasses
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sphere._generated_keywords import GridKind
from sphere._library import Error, check, library
from sphere._words import word

# In the order of `sphere_coordinate` in sphere.h.
_COORDINATES = ("latitudes", "longitudes", "weights", "degrees", "orders")
_RING_KINDS = ("healpix", "healpix_nested", "octahedral", "reduced_gauss")


class _Coordinates:
    def spell(self) -> str:
        """Returns the grid as a graph writes it, such as `<equiangular, 721 x 1440>`."""
        raise NotImplementedError

    def latitudes(self) -> NDArray[np.float64]:
        """Returns the latitude of each ring in radians, or on a ring grid that of each point."""
        return self._list("latitudes")

    def longitudes(self) -> NDArray[np.float64]:
        """Returns the longitude of each column in radians, or on a ring grid that of each point."""
        return self._list("longitudes")

    def weights(self) -> NDArray[np.float64]:
        """Returns the quadrature weight of each ring, or on a ring grid that of each point.

        The weights add up to 2.
        """
        return self._list("weights")

    def degrees(self) -> NDArray[np.float64]:
        """Returns the degrees of the coefficients that `Graph.sht` gives by default."""
        return self._list("degrees")

    def orders(self) -> NDArray[np.float64]:
        """Returns the orders of the coefficients that `Graph.sht` gives by default."""
        return self._list("orders")

    def _list(self, coordinate: str) -> NDArray[np.float64]:
        which = (self.spell().encode(), _COORDINATES.index(coordinate))
        count = ctypes.c_size_t()
        check(library.sphere_grid_list(*which, None, 0, ctypes.byref(count)))
        values = (ctypes.c_double * count.value)()
        check(library.sphere_grid_list(*which, values, len(values), ctypes.byref(count)))
        return np.array(values)


class _Extents(NamedTuple):
    kind: GridKind
    nlat: int
    nlon: int


class Grid(_Extents, _Coordinates):
    """A rectangular grid: rings of latitude, which all have the same evenly spaced longitudes.

    A field on this grid is an array that ends in `[nlat, nlon]`. Its rings run from north to south,
    and its longitudes run east, with no repeated last column. The grid is also a named tuple of its
    first three attributes.

    Attributes:
        kind: Where the rings lie. `"equiangular"` spaces them evenly from pole to pole.
            `"cell_centred"` spaces them evenly, starting half a step from each pole.
            `"equiangular_north_pole"` spaces them evenly from the north pole, and stops one step
            short of the south pole. `"legendre_gauss"` and `"lobatto"` put them at the nodes of
            those quadrature rules; only Lobatto's include the poles. `"equiangular_trapezoidal"`
            spaces them evenly in the cosine of the colatitude, from pole to pole.
        nlat: The number of rings.
        nlon: The number of points in each ring.
        first_longitude: The longitude of column 0, in degrees east. None counts as 0.
    """

    first_longitude: float | None = None

    def __new__(
        cls, kind: GridKind, nlat: int, nlon: int, first_longitude: float | None = None
    ) -> "Grid":
        grid = super().__new__(cls, kind, nlat, nlon)
        if first_longitude is not None:
            grid.__dict__["first_longitude"] = float(first_longitude)
        return grid

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name!r}, since a grid does not change")

    def __eq__(self, other: object) -> bool:
        other_longitude = getattr(other, "first_longitude", None) or 0
        is_alike = isinstance(other, tuple) and tuple(self) == tuple(other)
        return is_alike and (self.first_longitude or 0) == other_longitude

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        east = "" if self.first_longitude is None else f", first_longitude={self.first_longitude}"
        return f"Grid(kind={self.kind!r}, nlat={self.nlat!r}, nlon={self.nlon!r}{east})"

    def _replace(self, **changes: Any) -> "Grid":
        return Grid(**(self._asdict() | {"first_longitude": self.first_longitude} | changes))

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents of the last axes of a field, `(nlat, nlon)`."""
        return (self.nlat, self.nlon)

    def spell(self) -> str:
        """Returns the grid as a graph writes it, such as `<equiangular, 721 x 1440>`."""
        if self.kind in _RING_KINDS:
            raise Error(f"{self.kind!r} is a kind of ring grid; write it as a sphere.RingGrid")
        if max(self.nlat, self.nlon) >= 2**63:
            raise Error(f"{self.nlat} rings of {self.nlon} longitudes are far past the limits")
        text = f"{word(self.kind)}, {operator.index(self.nlat)} x {operator.index(self.nlon)}"
        if self.first_longitude is not None:
            text += (
                f", first_longitude {np.format_float_positional(self.first_longitude, trim='-')}"
            )
        return f"<{text}>"


@dataclasses.dataclass(frozen=True)
class RingGrid(_Coordinates):
    """A grid whose rings differ in length: HEALPix, or a reduced Gaussian grid.

    A field on this grid is an array that ends in one axis of all its points. They go ring by ring
    from the north, and east within a ring, unless the kind is `"healpix_nested"`.

    Attributes:
        kind: `"healpix"` in the order of its rings, `"healpix_nested"`, `"octahedral"` or
            `"reduced_gauss"`.
        size: For HEALPix its `nside`, and for an octahedral grid the `n` of its name O`n`. For
            another reduced Gaussian grid, the length of each ring, which is GRIB's key `pl`.
    """

    kind: Literal["healpix", "healpix_nested", "octahedral", "reduced_gauss"]
    size: int | Sequence[int]

    def __post_init__(self) -> None:
        if self.kind not in _RING_KINDS:
            raise Error(
                f"unknown ring grid {self.kind!r}; expected one of {', '.join(_RING_KINDS)}"
            )
        given: Any = self.size
        if np.ndim(given) != (self.kind == "reduced_gauss"):
            wanted = "a list of lengths" if self.kind == "reduced_gauss" else "one number"
            raise Error(f"expected {wanted} as the size of a {self.kind} grid, but got {given!r}")
        size = tuple(map(operator.index, given)) if np.ndim(given) else operator.index(given)
        object.__setattr__(self, "size", size)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of the last axis of a field, as a tuple of one number."""
        if not isinstance(self.size, int):
            return (sum(self.size),)
        return (
            4 * self.size * (self.size + 9) if self.kind == "octahedral" else 12 * self.size**2,
        )

    def spell(self) -> str:
        """Returns the grid as a graph writes it, such as `<healpix, 64>`."""
        return f"<{self.kind}, {self.size if isinstance(self.size, int) else list(self.size)}>"


def to_grid(value: Grid | RingGrid | Sequence[Any]) -> Grid | RingGrid:
    """Returns a grid, given that or its arguments, which is how JSON holds it."""
    if isinstance(value, Grid | RingGrid):
        return value
    if not isinstance(value, tuple | list) or not value:
        raise Error(f"expected a sphere.Grid or a sphere.RingGrid, but got {value!r}")
    return (RingGrid if value[0] in _RING_KINDS and len(value) == 2 else Grid)(*value)


def list_arguments(grid: Grid | RingGrid) -> list[Any]:
    return [grid.kind, grid.size] if isinstance(grid, RingGrid) else [*grid, grid.first_longitude]
