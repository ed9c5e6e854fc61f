"""Reads and writes fields on global grids, with the same code in the library as `sphere-run`."""

import ctypes
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sphere._grids import Grid, RingGrid, to_grid
from sphere._library import Error, check, library
from sphere._program import _describe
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
        texts: Its labels, one for each entry, if they are names instead of numbers.
    """

    name: str
    values: Sequence[float] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    texts: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Field:
    """A function on the sphere, together with what a file says about its grid and its axes.

    `read_field` returns one, and `write_fields` takes them. To write the result of a program with
    the coordinates of its input, use `dataclasses.replace(field, values=result)`.

    Attributes:
        values: An array of the shape `[..., nlat, nlon]`. Its rings run from north to south, and
            its columns run east. On a ring grid, it has one axis of all points instead of two.
        grid: The grid of the last axes. The one that `read_field` gives leaves the first longitude
            open, and `placed_grid` states it.
        units: The units of the values, or an empty string if they are unknown.
        first_longitude: The longitude of column 0, in degrees east. It counts only if `grid` is
            rectangular, and states none itself.
        axes: One `Axis` for each leading axis of `values`, or none at all.
        scalars: Coordinates that hold for the whole field, such as its height. Each is an `Axis`
            with one entry.
        filled: How many missing values `read_field` has replaced.
    """

    values: NDArray[Any]
    grid: Grid | RingGrid
    units: str = ""
    first_longitude: float = 0.0
    axes: Sequence[Axis] = ()
    scalars: Sequence[Axis] = ()
    filled: int = 0

    @property
    def placed_grid(self) -> Grid | RingGrid:
        """The grid with its first longitude, to resample the field or to store its coefficients."""
        grid = to_grid(self.grid)
        if isinstance(grid, Grid) and grid.first_longitude is None:
            return grid._replace(first_longitude=self.first_longitude)
        return grid


def read_field(
    path: str | os.PathLike[str],
    variable: str | None = None,
    *,
    fill: float | None = None,
    dtype: DTypeLike = np.float32,
    select: Mapping[str, object] | None = None,
    grid: Grid | RingGrid | None = None,
) -> Field:
    """Reads a field from a local NetCDF or `.gtx` file, and recognises its grid.

    Whatever order the file has, the values come out with the rings from north to south and the
    columns going east, from the first at or east of longitude 0. A repeated last column is dropped,
    and packed values are unpacked. For other formats, see `sphere.xarray`.

    Args:
        path: The file to read.
        variable: The name of a NetCDF variable, or `GROUP/VARIABLE`. It may be left out if the file
            has only one field.
        fill: The number that replaces missing values, which may be NaN. By default, a field with
            missing values is refused. If it replaces all values, there is a `UserWarning`.
        dtype: The type of the values, `float32` or `float64`.
        select: The entries to read, by the name of a leading axis, as in `{"level": [500, 850]}`.
            An entry is a label, a date such as `"2020-01-31T06:00"`, or `"@N"` for the one at
            position N. The axis stays, even with one entry.
        grid: The field's grid, for a file that does not say it, or says it wrongly.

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
    request = {
        "variable": _encode(variable or "").decode(errors="replace"),
        "grid": None if grid is None else to_grid(grid).spell(),
        "selections": [
            {"axis": k, "entries": _spell_entries(v)} for k, v in (select or {}).items()
        ],
    }
    source = (_encode(path), json.dumps(request).encode(), filling, element.itemsize)
    filled = ctypes.c_int64()
    try:
        check(library.sphere_internal_open_field(*source, ctypes.byref(handle), ctypes.byref(text)))
        found = json.loads(text.value or b"")
        values = np.empty(found["shape"], element)
        for first in range(0, values.size, _VALUES_A_CALL):
            part = values.reshape(-1)[first : first + _VALUES_A_CALL]
            check(library.sphere_internal_read_field(handle, first, _describe([part])))
        check(library.sphere_internal_count_filled(handle, *map(ctypes.byref, (filled, text))))
        if 0 < filled.value == values.size:
            cause = (text.value or b"").decode(errors="replace")
            warnings.warn(f"in '{os.fsdecode(path)}', {cause}", stacklevel=2)
    finally:
        library.sphere_internal_close_field(handle)
    placed, east = to_grid(found["grid"]), 0.0
    if isinstance(placed, Grid):
        placed, east = placed._replace(first_longitude=None), placed.first_longitude or 0.0
    axes, scalars = (tuple(map(_read_axis, found[key])) for key in ("axes", "scalars"))
    return Field(values, placed, found["units"], east, axes, scalars, filled.value)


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


def _spell_entries(entries: Any) -> list[str]:
    return [str(entry) for entry in (entries if np.ndim(entries) else [entries])]


def _read_axis(found: Mapping[str, Any]) -> Axis:
    values = tuple(np.array(found["values"], float).tolist())
    return Axis(found["name"], values, found["attributes"], tuple(found["texts"]))


def _describe_axis(axis: Axis) -> dict[str, object]:
    labels = {"values": [float(value) for value in axis.values], "texts": list(axis.texts)}
    return {"name": axis.name, "attributes": dict(axis.attributes), **labels}


def _count_labels(axis: Axis) -> int:
    return len(axis.texts) or len(axis.values)


def _describe_field(name: str, given: Field) -> dict[str, object]:
    _encode(name)
    places = [axis.values for axis in (*given.axes, *given.scalars)]
    if not all(np.isfinite(some).all() for some in [[given.first_longitude], *places]):
        raise Error(f"the coordinates of field '{name}' must be finite")
    grid = given.placed_grid
    # This makes the library refuse a grid that is not valid.
    grid.degrees()
    shape = np.shape(given.values)
    leading = shape[: -len(grid.shape)]
    if (*leading, *grid.shape) != shape:
        raise Error(f"field '{name}' has the shape {shape}, but its grid ends in {grid.shape}")
    lengths = [_count_labels(axis) or n for axis, n in zip(given.axes, shape, strict=False)]
    if given.axes and (lengths != list(leading) or len(given.axes) != len(leading)):
        raise Error(f"the axes of field '{name}' do not match its leading shape {leading}")
    if any(len(axis.values) and len(axis.texts) for axis in (*given.axes, *given.scalars)):
        raise Error(f"a coordinate of field '{name}' has both values and texts")
    if any(_count_labels(scalar) != 1 for scalar in given.scalars):
        raise Error(f"each of the scalars of field '{name}' must have one entry")
    return {
        "name": name,
        "grid": grid.spell(),
        "units": given.units,
        "axes": list(map(_describe_axis, given.axes)),
        "scalars": list(map(_describe_axis, given.scalars)),
    }
