"""Finds how an array holds the points of a grid, and labels the arrays that sphere makes."""

import ctypes
import dataclasses
import json
import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sphere._grids import Grid, RingGrid, to_grid
from sphere._library import Error, check, library

MODES = ("degree", "order")
# How far a coordinate may be off, as in io/Globe.h.
TOLERANCE_IN_STEPS = 0.05
# These attributes describe a grid or the range of the values, and so do not hold for a result.
_OF_THE_VALUES = ("valid_range", "valid_min", "valid_max", "actual_range")
_GRIB_KEYS = ("N", "pl", "grid", "numberOfPoints", "latitude", "longitude", "jPoints")
_GRIB_SCANS = ("iDirection", "jDirection", "iScans", "jScans")
_OF_THE_GRID = (
    *("grid_mapping", "coordinates", "cell_measures", "CDI_grid"),
    *(f"GRIB_{key}" for key in _GRIB_KEYS + _GRIB_SCANS),
)


def ask(function: Callable[..., int], *arguments: object) -> Any:
    """Calls a function of the library that hands JSON to its last argument."""
    answers: list[bytes] = []
    check(function(*arguments, ctypes.CFUNCTYPE(None, ctypes.c_char_p)(answers.append)))
    return json.loads(answers[0])


@dataclasses.dataclass(frozen=True, eq=False)
class Order:
    """Where the points of a grid lie in the last axes of an array."""

    shape: tuple[int, ...]
    from_south: bool = False
    # The place of each column or point, unless they are in order.
    columns: NDArray[np.int64] | None = None

    def arrange(self, stored: NDArray[Any]) -> NDArray[Any]:
        values = stored[..., ::-1, :] if self.from_south else stored
        return values if self.columns is None else values.take(self.columns, -1)

    def restore(self, values: NDArray[Any]) -> NDArray[Any]:
        stored = values[..., ::-1, :] if self.from_south else values
        if self.columns is None:
            return stored
        # A column after the last repeats the first.
        return stored.take(np.resize(np.argsort(self.columns), self.shape[-1]), -1)


@dataclasses.dataclass(frozen=True, eq=False)
class Placement:
    """The last axes of the arrays that a program takes or gives, as xarray labels them."""

    dims: tuple[Hashable, ...]
    order: Order
    coords: Mapping[Hashable, xr.Variable]
    grid: Grid | RingGrid | None = None
    # The attributes by which a field refers to its grid.
    attrs: Mapping[Hashable, Any] = dataclasses.field(default_factory=dict)
    # The variables from which the grid was read.
    sources: frozenset[Hashable] = frozenset()

    def strip(self, array: xr.DataArray) -> xr.DataArray:
        """Returns `array` without the coordinates that belong to these axes."""
        names = [k for k, v in array.coords.items() if {*v.dims} & {*self.dims} or is_mapping(v)]
        return array.drop_vars(names)

    def list_indices(self) -> dict[Hashable, Any]:
        """Returns the argument of `isel` that puts labelled data into the grid's own order."""
        indices: dict[Hashable, Any] = {}
        if self.order.from_south:
            indices[self.dims[0]] = slice(None, None, -1)
        if self.order.columns is not None:
            indices[self.dims[-1]] = self.order.columns
        return indices

    def start_at(self, longitude: float) -> "Placement | None":
        """Makes another column the first, if one lies at that longitude."""
        assert isinstance(self.grid, Grid)
        steps = (longitude - (self.grid.first_longitude or 0)) / 360 * self.grid.nlon
        if abs(steps - round(steps)) > TOLERANCE_IN_STEPS:
            return None
        order = self.order
        if round(steps) % self.grid.nlon:
            columns = np.arange(self.grid.nlon) if order.columns is None else order.columns
            order = dataclasses.replace(order, columns=np.roll(columns, -round(steps)))
        grid = self.grid._replace(first_longitude=longitude)
        return dataclasses.replace(self, order=order, grid=grid)


def is_mapping(variable: Any) -> bool:
    return "grid_mapping_name" in variable.attrs


def _describes_grid(attribute: Hashable) -> bool:
    return str(attribute).startswith(_OF_THE_GRID)


def keep_attributes(array: xr.DataArray) -> dict[Hashable, Any]:
    """Returns the attributes that still hold for a field that is made of `array`."""
    return {k: v for k, v in array.attrs.items() if not (_describes_grid(k) or k in _OF_THE_VALUES)}


def _describe(name: str, variable: xr.Variable) -> dict[str, object]:
    # When xarray makes a coordinate of a grid mapping, it moves the attribute to the encoding.
    moved = {"grid_mapping": variable.encoding.get("grid_mapping", "")}
    attributes = {
        str(key): str(np.asarray(value).item())
        for key, value in (moved | variable.attrs).items()
        if isinstance(value, str | numbers.Real | np.ndarray) and np.asarray(value).size == 1
    }
    return {
        "name": name,
        "dimensions": list(map(str, variable.dims)),
        "shape": variable.shape,
        "attributes": attributes,
        "numbers": variable.dtype.kind in "iuf",
    }


def find_placement(
    array: xr.DataArray,
    neighbours: Mapping[Hashable, xr.Variable] | None = None,
    stated: Grid | RingGrid | None = None,
) -> Placement:
    """`neighbours` are the other variables of the array's dataset, which may describe its grid."""
    name = "the array" if array.name is None else str(array.name)
    known = {**(neighbours or {}), **array.coords.variables}
    names = {str(key): key for key in known if key != array.name}
    read: set[Hashable] = set()
    failures: list[BaseException] = []

    def fetch(wanted: bytes, address: int) -> bool:
        try:
            read.add(key := names[wanted.decode()])
            values = np.ascontiguousarray(known[key].values, np.float64)
            ctypes.memmove(address, values.ctypes.data, values.nbytes)
        except BaseException as error:
            failures.append(error)
        return not failures

    variables = [
        _describe(name, array.variable),
        *(_describe(k, known[v]) for k, v in names.items()),
    ]
    request = {"variables": variables, "grid": None if stated is None else to_grid(stated).spell()}
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)(fetch)
    try:
        found = ask(library.sphere_internal_find_grid, json.dumps(request).encode(), callback)
    except Error as error:
        if failures:
            raise failures[0] from None
        hint = "" if stated else "; sphere.with_grid states a grid"
        if array.attrs.get("grid_mapping", array.name) not in {*known, array.name}:
            hint = '; open its file with decode_coords="all", which keeps its grid mapping'
        raise Error(f"cannot find the grid of '{name}': {error}{hint}") from None
    dims = tuple(array.dims[axis] for axis in found["axes"])
    columns = np.array(found["columns"]) if found["columns"] else None
    order = Order(tuple(array.sizes[dim] for dim in dims), found["from_south"], columns)
    coords = {
        key: variable
        for key, variable in known.items()
        if is_mapping(variable)
        or key in read
        or (key in array.coords and variable.dims and {*variable.dims} <= {*dims})
    }
    attrs = {key: value for key, value in array.attrs.items() if _describes_grid(key)}
    return Placement(dims, order, coords, to_grid(found["grid"]), attrs, frozenset(read))


def place_grid(grid: Grid | RingGrid, like: Placement | None = None) -> Placement:
    """Labels a grid in sphere's own order. It takes the names of its dimensions from `like`."""
    grid = to_grid(grid)
    # Rounded, so that 89.75 can be looked up as 89.75.
    north, east = (np.rad2deg(x).round(9) + 0.0 for x in (grid.latitudes(), grid.longitudes()))
    dims: tuple[Hashable, ...] = ("lat", "lon") if isinstance(grid, Grid) else ("cell",)
    names: tuple[Hashable, ...] = ("lat", "lon")
    if like and {"latitude", "longitude"} <= {*like.coords}:
        names = ("latitude", "longitude")
    if isinstance(grid, Grid):
        dims = names
    elif like and len(like.dims) == 1:
        dims = like.dims
    coords = {
        names[0]: xr.Variable(dims[:1], north, _mark("degrees_north", "latitude")),
        names[1]: xr.Variable(dims[-1:], east, _mark("degrees_east", "longitude")),
    }
    if grid.kind.startswith("healpix") and isinstance(grid, RingGrid):
        scheme = "ring" if grid.kind == "healpix" else "nested"
        mapping = {"grid_mapping_name": "healpix", "healpix_nside": grid.size}
        mapping |= {"indexing_scheme": scheme, "healpix_order": scheme[:4]}
        coords["crs"] = xr.Variable((), 0, mapping)
    return Placement(dims, Order(grid.shape), coords, grid)


def _mark(units: str, name: str) -> dict[str, str]:
    return {"units": units, "standard_name": name}


def place_modes(*extents: int) -> Placement:
    """Labels the degrees of a spectrum, or the degrees and the orders of coefficients."""
    dims = MODES[: len(extents)]
    coords: dict[Hashable, xr.Variable] = {
        dim: xr.Variable(dim, np.arange(extent), {"long_name": f"spherical harmonic {dim}"})
        for dim, extent in zip(dims, extents, strict=True)
    }
    return Placement(dims, Order(extents), coords)


def check_modes(array: xr.DataArray, dim: Hashable, role: str) -> None:
    """Refuses a dimension that cannot stand for all degrees or orders, whichever `role` names."""
    if dim != role:
        raise Error(f"the graph takes the dimension '{dim}' for the {role}s")
    if not np.array_equal(array[dim], np.arange(array.sizes[dim])):
        raise Error(f"the {dim}s must count up from 0; set the unwanted ones to 0 instead")
