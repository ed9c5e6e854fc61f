"""Fields on a global grid, from and to files. The library does the work, as for sphere-run."""

import ctypes
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sphere import _attributes
from sphere._attributes import Grid
from sphere._library import Error, check, library
from sphere._program import _describe
from sphere._tables import read_table

# Ctrl-C is noticed between two calls of the library.
_VALUES_A_CALL = 1 << 22


@dataclass(frozen=True)
class Axis:
    """An axis before the rings. `values` are its coordinates, if it has any."""

    name: str
    values: Sequence[float] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Field:
    """`values` end in the rings of `grid` from the north, and its columns going east."""

    values: NDArray[Any]
    grid: Grid
    units: str = ""
    first_longitude: float = 0.0
    """Of column 0, in degrees."""
    axes: Sequence[Axis] = ()
    """One for each leading axis, or none."""


def read_field(
    path: str | os.PathLike[str],
    variable: str | None = None,
    *,
    fill: float | None = None,
    dtype: DTypeLike = np.float32,
) -> Field:
    """Reads a local NetCDF or .gtx file, and recognises its grid.

    Args:
        variable: Needed if the file has several fields.
        fill: Replaces missing values, which are otherwise refused. It may be NaN.
        dtype: float32 or float64.
    """
    element = np.dtype(dtype)
    if element not in (np.float32, np.float64):
        raise Error(f"a field is read as float32 or float64, not {element}")
    handle, text = ctypes.c_void_p(), ctypes.c_char_p()
    filling = None if fill is None else ctypes.byref(ctypes.c_double(fill))
    source = (_encode(path), _encode(variable or ""), filling, element.itemsize)
    try:
        check(library.sphere_internal_open_field(*source, ctypes.byref(handle), ctypes.byref(text)))
        found = json.loads(text.value or b"")
        values = np.empty(found["shape"], element)
        for first in range(0, values.size, _VALUES_A_CALL):
            part = values.reshape(-1)[first : first + _VALUES_A_CALL]
            check(library.sphere_internal_read_field(handle, first, _describe([part])))
    finally:
        library.sphere_internal_close_field(handle)
    axes = (Axis(a["name"], tuple(map(float, a["values"])), a["attributes"]) for a in found["axes"])
    grid = Grid(found["kind"], *values.shape[-2:])
    return Field(values, grid, found["units"], float(found["first_longitude"]), tuple(axes))


def write_fields(path: str | os.PathLike[str], fields: Mapping[str, Field]) -> None:
    """Writes a NetCDF file with coordinates: classic for .nc or .cdf, and NetCDF-4 for .nc4.

    It appears whole or not at all. Masked values are written as NaN.
    """
    arrays = [_to_floats(name, each.values) for name, each in fields.items()]
    described = [_describe_field(name, each) for name, each in fields.items()]
    text = json.dumps(described).encode()
    check(library.sphere_internal_write_fields(_encode(path), text, _describe(arrays)))


def _encode(name: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(name)
    if b"\0" in encoded:
        raise Error(f"the name {name!r} holds a null character")
    return encoded


def _to_floats(name: str, values: NDArray[Any]) -> NDArray[Any]:
    array = np.ma.asarray(values)
    if array.dtype.kind not in "biuf":
        raise Error(f"field '{name}' must hold real numbers, not {array.dtype}")
    element = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return np.require(np.ma.filled(array.astype(element, copy=False), np.nan), element, ["C", "A"])


def _describe_field(name: str, given: Field) -> dict[str, object]:
    _encode(name)
    # The parser judges the grid.
    read_table(_attributes.grid(given.grid))
    kind, *extents = given.grid
    shape = np.shape(given.values)
    if list(shape[-2:]) != extents:
        raise Error(f"field '{name}' has the shape {shape}, but its grid ends in {tuple(extents)}")
    lengths = [len(axis.values) or n for axis, n in zip(given.axes, shape, strict=False)]
    if given.axes and lengths != list(shape[:-2]):
        raise Error(f"the axes of field '{name}' do not match its leading shape {shape[:-2]}")
    places = [[float(value) for value in axis.values] for axis in given.axes]
    if not all(np.isfinite(some).all() for some in [[given.first_longitude], *places]):
        raise Error(f"the coordinates of field '{name}' must be finite")
    return {
        "name": name,
        "kind": kind,
        "units": given.units,
        "first_longitude": float(given.first_longitude),
        "axes": [
            {"name": axis.name, "values": values, "attributes": dict(axis.attributes)}
            for axis, values in zip(given.axes, places, strict=True)
        ],
    }
