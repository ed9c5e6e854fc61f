"""Checks the labels of a program's arguments against each other, and finds those of its results.

The compiler has followed each axis through the graph; runtime/AxisTrace.h describes what it found.
"""

import dataclasses
import itertools
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from sphere import Error, Grid, Program, RingGrid, TensorInfo
from sphere._grids import to_grid
from sphere._library import library
from sphere.xarray._placement import (
    MODES,
    TOLERANCE_IN_STEPS,
    Order,
    Placement,
    ask,
    check_modes,
    is_mapping,
    place_grid,
    place_modes,
)

# Each run has a source, and the start, the step and the count of its entries.
Origin = Sequence[Sequence[int]]
# A warning points at the call of the accessor.
_CALLER = 5


@dataclasses.dataclass(frozen=True)
class Operand:
    array: xr.DataArray
    # The dimension of each axis of the argument, or None for an axis that the array lacks.
    dims: Sequence[Hashable]
    place: Placement | None
    # Why there is no `place`.
    doubt: str

    @property
    def shape(self) -> tuple[int, ...]:
        grid = self.place.grid.shape if self.place and self.place.grid else ()
        return (*(self.array.sizes[dim] for dim in self.dims[: len(self.dims) - len(grid)]), *grid)

    @property
    def taken(self) -> list[Hashable]:
        return [dim for dim in self.dims if dim is not None]

    def strip(self) -> xr.DataArray:
        """Keeps the coordinates of the dimensions that are looped over."""
        coords = self.array.coords.items()
        return self.array.drop_vars(
            [k for k, v in coords if not v.dims or {*v.dims} & {*self.dims}]
        )


class Axis(NamedTuple):
    dim: Hashable
    # The coordinates along it.
    labels: xr.Dataset
    # The grid of which it is a whole axis.
    place: Placement | None = None

    def get_key(self) -> Any:
        """Without a coordinate of its own, an axis goes by another along it."""
        names = [self.dim] if self.dim in self.labels else list(self.labels.coords)
        return self.labels[names[0]].values if names else None


class Result(NamedTuple):
    dims: list[Hashable]
    shape: tuple[int, ...]
    coords: dict[Hashable, xr.Variable]
    attrs: dict[Hashable, Any]
    order: Order | None


def _have_same_rings(a: Grid | RingGrid, b: Grid | RingGrid) -> bool:
    """With few rings, several kinds of grid coincide."""
    if a.shape[:1] != b.shape[:1] or len(a.shape) != len(b.shape):
        return False
    step = np.pi / a.nlat if isinstance(a, Grid) else 1e-9
    return a.kind == b.kind != "reduced_gauss" or (
        np.allclose(a.latitudes(), b.latitudes(), rtol=0, atol=TOLERANCE_IN_STEPS * step)
        and (isinstance(a, Grid) or np.allclose(a.longitudes(), b.longitudes()))
    )


def _start_alike(a: Grid, b: Grid) -> bool:
    turn = ((a.first_longitude or 0) - (b.first_longitude or 0) + 180) % 360 - 180
    return abs(turn) <= TOLERANCE_IN_STEPS * 360 / a.nlon


def _take_axis(place: Placement, position: int) -> Axis:
    """Returns an axis of a grid in the order in which the program has it."""
    dim = place.dims[position]
    labels = xr.Dataset(coords={k: v for k, v in place.coords.items() if v.dims == (dim,)})
    return Axis(dim, labels.isel(place.list_indices(), missing_dims="ignore"), place)


def _lie_alike(a: Axis, b: Axis) -> bool:
    if not (a.place and b.place and a.place.grid and b.place.grid):
        return False
    if isinstance(a.place.grid, Grid) and isinstance(b.place.grid, Grid):
        if (a.dim == a.place.dims[1]) != (b.dim == b.place.dims[1]):
            return False
        if a.dim == a.place.dims[1]:
            return _start_alike(a.place.grid, b.place.grid)
    return _have_same_rings(a.place.grid, b.place.grid)


def _agree(a: Axis, b: Axis) -> bool:
    if a.place and b.place:
        return _lie_alike(a, b)
    ours, theirs = a.get_key(), b.get_key()
    return ours is None or theirs is None or np.array_equal(ours, theirs)


class Labels:
    """The labels of one application of a program."""

    def __init__(self, program: Program, operands: Mapping[str, Operand]) -> None:
        self._trace = ask(library.sphere_internal_trace_axes, program._handle)
        self.operands = dict(operands)
        # The first argument on a grid whose first longitude the graph leaves open.
        self._frame: tuple[str, Grid] | None = None
        self._names: dict[Hashable, tuple[int, xr.Dataset]] = {}
        for source in self._trace["sources"]:
            operand = operands.get(source["input"])
            if operand and source["grids"]:
                self._check_grid(source["input"], source)
            elif operand and source["role"] in MODES and operand.dims[source["axis"]] in MODES:
                check_modes(operand.array, operand.dims[source["axis"]], source["role"])
        for family in self._trace["families"]:
            members = [(self._get_input(origin), origin) for origin in family]
            axes = [(name, self._resolve(origin)) for name, origin in members if name in operands]
            for (first, a), (second, b) in itertools.combinations(axes, 2):
                if a and b and first != second:
                    self._compare(first, a, second, b)
        self._check_frame()

    def _get_input(self, origin: Origin) -> str:
        return str(self._trace["sources"][origin[0][0]]["input"]) if origin else ""

    def _check_grid(self, name: str, source: Mapping[str, Any]) -> None:
        operand, grids = self.operands[name], list(map(to_grid, source["grids"]))
        dim, place, wanted = operand.dims[source["axis"]], operand.place, grids[0]
        if place is None or place.grid is None:
            # Without any coordinates, the graph's word stands.
            if source["role"] != "columns" and dim in operand.array.coords:
                raise Error(f"input '{name}' must lie on {wanted}; {operand.doubt}")
            return
        if dim not in place.dims:
            return
        role = ["rings", "columns"][place.dims.index(dim)] if len(place.dims) == 2 else "points"
        if role != source["role"] or not (
            role == "columns" or any(_have_same_rings(place.grid, grid) for grid in grids)
        ):
            raise Error(f"input '{name}' lies on {place.grid}, but the graph takes {wanted}")
        if role != "columns" or not isinstance(wanted, Grid) or not isinstance(place.grid, Grid):
            return
        start = f"input '{name}' starts at longitude {place.grid.first_longitude}"
        if wanted.first_longitude is not None:
            if not (turned := place.start_at(wanted.first_longitude)):
                raise Error(f"{start}, but the graph takes it to start at {wanted.first_longitude}")
            self.operands[name] = dataclasses.replace(operand, place=turned)
            return
        self._frame = other, grid = self._frame or (name, place.grid)
        if not _start_alike(place.grid, grid):
            raise Error(
                f"{start}, but input '{other}' at {grid.first_longitude}; "
                "state first_longitude on the grids of the graph"
            )

    def _check_frame(self) -> None:
        has_phases = self._trace["shows_longitudes"] or any(
            source["role"] == "order" and source["input"] in self.operands
            for source in self._trace["sources"]
        )
        if self._frame and self._frame[1].first_longitude and has_phases:
            warnings.warn(
                f"input '{self._frame[0]}' starts at longitude {self._frame[1].first_longitude}, "
                "but the program counts its longitudes and phases from there; "
                "state first_longitude on the grids of the graph",
                stacklevel=_CALLER,
            )

    def _compare(self, first: str, a: Axis, second: str, b: Axis) -> None:
        pairing = f"the graph pairs '{a.dim}' of input '{first}' with '{b.dim}' of input '{second}'"
        ours, theirs = (self.operands[name].array.dims for name in (first, second))
        if a.dim != b.dim and b.dim in ours and a.dim in theirs:
            raise Error(f"{pairing}; transpose one of them")
        if _agree(a, b):
            return
        if a.place and b.place:
            raise Error(f"{pairing}, but they lie on {a.place.grid} and {b.place.grid}")
        if np.array_equal(np.sort(a.get_key()), np.sort(b.get_key())):
            raise Error(f"{pairing}, but their labels come in different orders; sort both")
        labels = " and ".join(np.array2string(axis.get_key(), threshold=6) for axis in (a, b))
        warnings.warn(f"{pairing}, but they hold {labels}", stacklevel=_CALLER)

    def _resolve_source(self, source: Mapping[str, Any]) -> Axis | None:
        operand = self.operands.get(source["input"])
        if operand and (dim := operand.dims[source["axis"]]) is not None:
            if operand.place and dim in operand.place.dims:
                return _take_axis(operand.place, operand.place.dims.index(dim))
            along = {k: v for k, v in operand.array.coords.variables.items() if v.dims == (dim,)}
            if along or not source["role"]:
                return Axis(dim, xr.Dataset(coords=along))
        if len(source["grids"]) == 1:
            grid = to_grid(source["grids"][0])
            if isinstance(grid, Grid) and grid.first_longitude is None and self._frame:
                grid = grid._replace(first_longitude=self._frame[1].first_longitude)
            places = [each.place for each in self.operands.values() if each.place]
            same = [place for place in places if place.grid == grid]
            place = same[0] if same else place_grid(grid, places[0] if places else None)
            return _take_axis(place, source["role"] == "columns")
        if source["role"] in MODES:
            modes = place_modes(source["extent"], source["extent"])
            return _take_axis(modes, source["role"] == "order")._replace(place=None)
        return None

    def _resolve(self, origin: Origin) -> Axis | None:
        parts = []
        for index, start, step, count in origin:
            source = self._trace["sources"][index]
            whole = self._resolve_source(source)
            if whole is None or (len(origin) == 1 and step == 1 and count == source["extent"]):
                return whole
            entries = {whole.dim: start + step * np.arange(count)}
            parts.append(Axis(whole.dim, whole.labels.isel(entries, missing_dims="ignore")))
        if len({(part.dim, frozenset(part.labels.coords)) for part in parts}) != 1:
            return None
        if not parts[0].labels.coords:
            return parts[0]
        return Axis(parts[0].dim, xr.concat([part.labels for part in parts], parts[0].dim))

    def _resolve_all(self, origins: Sequence[Origin]) -> Axis | None:
        """Returns the labels on which all that was combined into an axis agrees."""
        axes = [axis for axis in map(self._resolve, origins) if axis]
        labelled = [axis for axis in axes if axis.labels.coords or axis.place]
        if not labelled:
            return axes[0] if axes else None
        first = labelled[0]
        if not all(_agree(first, axis) for axis in labelled):
            return Axis(first.dim, xr.Dataset()) if {a.dim for a in axes} == {first.dim} else None
        differing = [
            name
            for axis in labelled
            for name in axis.labels.coords.keys() & first.labels.coords.keys()
            if not first.place and not np.array_equal(axis.labels[name], first.labels[name])
        ]
        return first._replace(labels=first.labels.drop_vars(differing))

    def _find_grid(
        self, axes: Sequence[Axis | None], info: TensorInfo, used: Sequence[Operand]
    ) -> Placement | None:
        """Returns the grid of the last axes of a result, if they are those of one."""
        origins = self._trace["results"][info.name]["axes"]
        # After a pad and a convolution, or an FFT and its inverse, only the extents tell the grid.
        places = [axis.place for axis in axes[-2:] if axis] + [each.place for each in used]
        for place in places:
            if not place or not place.grid or info.shape[-len(place.dims) :] != place.grid.shape:
                continue
            if all(
                _lie_alike(axis, _take_axis(place, i)) if axis and axis.place else not origins[i]
                for i in range(-len(place.dims), 0)
                for axis in [axes[i]]
            ):
                return place
        return None

    def _claim(self, result: str, axis: Axis, extent: int, taken: Sequence[Hashable]) -> Axis:
        """Puts the result's name before the names of an axis, if they mean something else already.

        A dataset would otherwise align the results with each other, and fill them with NaN.
        """
        for attempt in itertools.count():
            prefix = f"{result}{attempt if attempt > 1 else ''}_" if attempt else ""
            names = {name: f"{prefix}{name}" for name in (axis.dim, *axis.labels.coords)}
            dim, labels = names[axis.dim] if attempt else axis.dim, axis.labels
            if attempt and labels.coords:
                labels = labels.rename(names)
            users = [self._names[name] for name in (dim, *labels.coords) if name in self._names]
            if dim not in taken and all(n == extent and labels.equals(x) for n, x in users):
                break
        self._names |= dict.fromkeys([dim, *labels.coords], (extent, labels))
        return Axis(dim, labels)

    def describe(self, info: TensorInfo) -> Result:
        traced = self._trace["results"][info.name]
        used = [self.operands[name] for name in traced["inputs"] if name in self.operands]
        axes = list(map(self._resolve_all, traced["axes"]))
        place = self._find_grid(axes, info, used)
        extents = list(info.shape)
        result = Result([], (), _find_scalars(used), {}, place.order if place else None)
        if (
            len(units := {each.array.attrs.get("units") for each in used}) == 1
            and None not in units
        ):
            result.attrs["units"] = units.pop()
        if place:
            extents[-len(place.dims) :] = place.order.shape
            stored = dataclasses.replace(place, order=Order(place.order.shape))
            axes[-len(place.dims) :] = [_take_axis(stored, i) for i in range(len(place.dims))]
        shape = []
        for position, (axis, extent) in enumerate(zip(axes, extents, strict=True)):
            if axis is None and extent == 1:
                continue
            unnamed = Axis(f"{info.name}_axis{position}", xr.Dataset())
            claimed = self._claim(info.name, axis or unnamed, extent, result.dims)
            result.dims.append(claimed.dim)
            result.coords.update(claimed.labels.variables)
            shape.append(extent)
        is_as_named = place and tuple(result.dims[-len(place.dims) :]) == place.dims
        # A grid mapping would be a coordinate of all results, so it comes only if it must.
        is_alone = len(self._trace["results"]) == 1
        if place and is_as_named and (is_alone or len(claimed.labels.coords) < 2):
            result.coords.update(place.coords)
            result.attrs.update(place.attrs)
        return result._replace(shape=tuple(shape))


def _find_scalars(operands: Sequence[Operand]) -> dict[Hashable, xr.Variable]:
    """Returns the coordinates of one entry that hold for all operands that have them."""
    coords = [each.array.coords.variables for each in operands]
    return {
        name: variable
        for own in coords
        for name, variable in own.items()
        if not (variable.dims or is_mapping(variable))
        and all(variable.equals(other[name]) for other in coords if name in other)
    }
