"""Reads and writes fields on global grids, with the same code in the library as `sphere-run`."""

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
from sphere._types import bfloat16, widen

# Python notices Ctrl-C only between two calls of the library, so a field is read in pieces.
_VALUES_A_CALL = 1 << 22


@dataclass(frozen=True)
class Axis:
    """A leading axis of a `Field`, such as time or height, which comes before the rings.

    Attributes:
        name: The name of the axis in the file.
        values: Its coordinates, one for each entry, or nothing if it has none.
        attributes: The text attributes of those coordinates, such as `units` and `calendar`.
    """

    name: str
    values: Sequence[float] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Field:
    """A function on the sphere, together with what a file says about its grid and its axes.

    `read_field` returns one, and `write_fields` takes them. To write the result of a program with
    the coordinates of its input, use `dataclasses.replace(field, values=result)`.

    Attributes:
        values: An array of the shape `[..., nlat, nlon]`. Its rings run from north to south, and
            its columns run east.
        grid: The grid of the last two axes.
        units: The units of the values, or an empty string if they are unknown.
        first_longitude: The longitude of column 0, in degrees east.
        axes: One `Axis` for each leading axis of `values`, or none at all.
    """

    values: NDArray[Any]
    grid: Grid
    units: str = ""
    first_longitude: float = 0.0
    axes: Sequence[Axis] = ()


def read_field(
    path: str | os.PathLike[str],
    variable: str | None = None,
    *,
    fill: float | None = None,
    dtype: DTypeLike = np.float32,
) -> Field:
    """Reads a field from a local NetCDF or `.gtx` file, and recognises its grid.

    Whatever order the file has, the values come out with the rings from north to south and the
    columns going east, from the first at or east of longitude 0. A repeated last column is dropped,
    and packed values are unpacked.

    Args:
        path: The file to read.
        variable: The name of a NetCDF variable, or `GROUP/VARIABLE`. It may be left out if the file
            has only one field.
        fill: The number that replaces missing values, which may be NaN. By default, a field with
            missing values is refused.
        dtype: The type of the values, `float32` or `float64`.

    Returns:
        The field, with its grid, its units and its leading axes.

    Raises:
        Error: If the file cannot be read or lacks the variable, if values are missing and there is
            no `fill`, or if the points are not a global grid of a kind that `Grid` has.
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
    """Writes fields to a NetCDF file, together with their coordinates.

    The file appears whole or not at all, so a failure leaves an earlier file as it was.

    Args:
        path: The file to write. A name that ends in `.nc` or `.cdf` gives classic NetCDF, and one
            that ends in `.nc4` gives NetCDF-4.
        fields: The fields, by the names that their variables get. Their values must be real. They
            are written as `float32` if that holds their type exactly, and otherwise as `float64`.
            Masked values are written as NaN.

    Raises:
        Error: If the shape of a field does not match its grid or its axes, or the file cannot be
            written.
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
    if array.dtype == bfloat16:
        array = np.ma.array(widen(array.data), mask=np.ma.getmask(array).astype(bool))
    if array.dtype.kind not in "biuf":
        raise Error(f"field '{name}' must hold real numbers, not {array.dtype}")
    element = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return np.require(np.ma.filled(array.astype(element, copy=False), np.nan), element, ["C", "A"])


def _describe_field(name: str, given: Field) -> dict[str, object]:
    _encode(name)
    # Asking for the grid's table makes the library refuse a grid that is not valid.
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
