"""The accessors `.sphere`."""

import functools
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import xarray as xr

from sphere import Error, Grid, Program, RingGrid
from sphere.xarray import _graphs, _programs
from sphere.xarray._blocks import run
from sphere.xarray._graphs import Analysis
from sphere.xarray._placement import (
    MODES,
    Placement,
    check_modes,
    find_placement,
    is_mapping,
    keep_attributes,
    place_grid,
    place_modes,
)

Data = TypeVar("Data", xr.DataArray, xr.Dataset)
Target = Grid | RingGrid | xr.DataArray | xr.Dataset
Operation = Callable[[xr.DataArray, Placement], xr.DataArray]

# In metres, as GRIB and ECMWF's model have it.
_EARTH_RADIUS = 6371229.0
_SPEED = r"m ?(/ ?s|[ .]s(\*\*|\^)?-1)"
_RATE = r"(1 ?/ ?s|s(\*\*|\^)?-1)"


def _get_grid(place: Placement) -> Grid | RingGrid:
    assert place.grid is not None
    return place.grid


def _find_modes(array: xr.DataArray, *_: object) -> Placement:
    """Takes the place of `find_placement`, for coefficients."""
    if not {*MODES} <= {*array.dims}:
        raise Error(f"expected the dimensions degree and order, but got {array.dims}")
    for dim in MODES:
        check_modes(array, dim, dim)
    return place_modes(*(array.sizes[dim] for dim in MODES))


def _read_target(target: Target) -> Callable[[Placement], Placement]:
    """Returns what places the result of a field. The grid of other data is searched only once."""
    if not isinstance(target, xr.DataArray | xr.Dataset):
        return functools.partial(place_grid, target)
    place = (
        DatasetAccessor(target)._place()
        if isinstance(target, xr.Dataset)
        else find_placement(target)
    )
    return lambda _: place


def _name_like(result: xr.DataArray, array: xr.DataArray) -> xr.DataArray:
    result.name, result.attrs = array.name, keep_attributes(array) | result.attrs
    return result


def _label_pair(
    results: Sequence[xr.DataArray], names: Mapping[str, str], units: str | None
) -> xr.Dataset:
    """`names` gives the CF standard name of each result."""
    known = {"units": units} if units else {}
    return xr.Dataset(
        {
            name: result.assign_attrs(standard_name=standard, **known)
            for (name, standard), result in zip(names.items(), results, strict=True)
        }
    )


class _Accessor(Generic[Data]):
    _data: Data

    def __init__(self, data: Data) -> None:
        # xarray keeps an accessor while its coordinates may change, so it remembers no grid.
        self._data = data

    def _place(self) -> Placement:
        raise NotImplementedError

    def _map(self, operation: Operation, find: Callable[..., Placement] = find_placement) -> Data:
        raise NotImplementedError

    @property
    def grid(self) -> Grid | RingGrid:
        """The grid on which the data lies. A rectangular one states its first longitude."""
        return _get_grid(self._place())

    def with_grid(self, grid: Grid | RingGrid) -> Data:
        """Gives the data the coordinates of `grid`, if it lacks them or they are not recognised.

        Latitudes and longitudes that the data has only say in which order it holds the points.
        """

        def relabel(array: xr.DataArray, place: Placement) -> xr.DataArray:
            target = place_grid(_get_grid(place), place)
            bare = place.strip(array).drop_vars(target.coords, errors="ignore")
            bare = bare.isel(place.list_indices())
            renamed = {a: b for a, b in zip(place.dims, target.dims, strict=True) if a != b}
            labelled = bare.rename(renamed).assign_coords(target.coords)
            labelled.attrs = {}
            labelled.encoding = {}
            return _name_like(labelled, array)

        return self._map(relabel, lambda array, others=None: find_placement(array, others, grid))

    def mean(self, *, skipna: bool = False) -> Data:
        """Returns the global mean of each field, weighted by area.

        Args:
            skipna: Whether to leave missing values out, as for the mean over the ocean. Otherwise
                the mean of a field that has one is NaN.
        """

        def average(array: xr.DataArray, place: Placement) -> xr.DataArray:
            def integrate(x: xr.DataArray) -> xr.DataArray:
                return run(_graphs.mean, (place.grid,), [(x, place)])[0]

            if not skipna:
                return _name_like(integrate(array), array)
            total = integrate(array.fillna(0))
            area = integrate(array.notnull().astype(total.dtype))
            return _name_like(total / area.where(area > 0), array)

        return self._map(average)

    def sht(
        self,
        lmax: int | None = None,
        mmax: int | None = None,
        *,
        exact: bool = False,
        iterations: int | None = None,
    ) -> Data:
        """Returns the spherical harmonic coefficients, along the dimensions `degree` and `order`.

        They are complex, and those of orthonormal harmonics. Their phases count from longitude 0,
        wherever the columns start.

        Args:
            lmax: The number of degrees, so the highest is `lmax - 1`. By default it is as many as
                the grid resolves.
            mmax: The number of orders, by default `lmax`, or as many as the longitudes hold.
            exact: Whether to interpolate in latitude first. Evenly spaced latitudes then resolve
                twice as many degrees, at several times the cost.
            iterations: How often to correct the coefficients by those of what they miss. The
                default is 3 on HEALPix, as in healpy, and 0 on other grids.
        """

        def analyse(array: xr.DataArray, place: Placement) -> xr.DataArray:
            analysis = Analysis(_get_grid(place), lmax, mmax, exact, iterations)
            return _name_like(run(_graphs.analyse, (analysis,), [(array, place)])[0], array)

        return self._map(analyse)

    def isht(self, grid: Target) -> Data:
        """Returns the fields of the coefficients from `sht`, on a grid as `regrid` takes it."""
        find_target = _read_target(grid)

        def synthesise(array: xr.DataArray, place: Placement) -> xr.DataArray:
            target = find_target(place)
            (y,) = run(_graphs.synthesise, (target.grid,), [(array, place)], target)
            return _name_like(y, array)

        return self._map(synthesise, _find_modes)

    def spectrum(
        self, lmax: int | None = None, *, exact: bool = False, iterations: int | None = None
    ) -> Data:
        """Returns the power of each `degree`. It takes the arguments of `sht`.

        The powers of all degrees add up to the global mean of the field's square, so they have the
        square of its units.
        """

        def measure(array: xr.DataArray, place: Placement) -> xr.DataArray:
            analysis = Analysis(_get_grid(place), lmax, None, exact, iterations)
            (power,) = run(_graphs.find_spectrum, (analysis,), [(array, place)])
            power.name = array.name
            subject = array.attrs.get("long_name", array.name)
            power.attrs["long_name"] = "power" if subject is None else f"power of {subject}"
            if units := str(array.attrs.get("units", "")):
                squared = f"{units}^2" if units.isalpha() else f"({units})^2"
                power.attrs["units"] = units if units == "1" else squared
            return power

        return self._map(measure)

    def truncate(self, lmax: int, *, exact: bool = False, iterations: int | None = None) -> Data:
        """Keeps the degrees below `lmax`, on the same coordinates. So T42 is `truncate(43)`.

        The other arguments are those of `sht`.
        """

        def smooth(array: xr.DataArray, place: Placement) -> xr.DataArray:
            analysis = Analysis(_get_grid(place), lmax, None, exact, iterations)
            (y,) = run(_graphs.truncate, (analysis, place.grid), [(array, place)], place)
            return _name_like(y.transpose(*array.dims).assign_coords(array.coords), array)

        return self._map(smooth)

    def regrid(
        self,
        grid: Target,
        method: Literal["bilinear", "spectral"] = "bilinear",
        *,
        lmax: int | None = None,
        exact: bool = False,
        iterations: int | None = None,
    ) -> Data:
        """Moves the fields onto another grid.

        Args:
            grid: A `sphere.Grid` or a `sphere.RingGrid`, or other data. The result then has the
                names, coordinates and order of that data's grid, so the two can be subtracted.
            method: `"bilinear"` blends the nearest four points, and so a coarser grid may alias.
                `"spectral"` goes through the coefficients. That keeps the global mean and does not
                alias, but rings at sharp edges. The other arguments are for it, as in `sht`.
            lmax: The number of degrees to keep, by default as many as both grids resolve.
        """
        if method not in ("bilinear", "spectral"):
            raise Error(f"unknown method {method!r}; expected bilinear or spectral")
        if method == "bilinear" and (lmax is not None or exact or iterations):
            raise Error('lmax, exact and iterations need method="spectral"')
        find_target = _read_target(grid)

        def move(array: xr.DataArray, place: Placement) -> xr.DataArray:
            target, inputs = find_target(place), [(array, place)]
            grids = _get_grid(place), _get_grid(target)
            if method == "bilinear":
                return _name_like(run(_graphs.resample, grids, inputs, target)[0], array)
            resolved = min(_graphs.count_degrees(each, exact) for each in grids)
            degrees = resolved if lmax is None else lmax
            analysis = Analysis(grids[0], degrees, None, exact, iterations)
            return _name_like(run(_graphs.truncate, (analysis, grids[1]), inputs, target)[0], array)

        return self._map(move)


class DataArrayAccessor(_Accessor[xr.DataArray]):
    """The accessor `.sphere` of a `DataArray`."""

    def _place(self) -> Placement:
        return find_placement(self._data)

    def _map(
        self, operation: Operation, find: Callable[..., Placement] = find_placement
    ) -> xr.DataArray:
        return operation(self._data, find(self._data))

    def _run_on_pair(
        self, build: Callable[..., Any], other: xr.DataArray, radius: float, *analysis: Any
    ) -> tuple[list[xr.DataArray], str]:
        """Returns the two results, and the units of the two inputs."""
        inputs = [(array, find_placement(array)) for array in (self._data, other)]
        (array, place), (_, others) = inputs
        if place.grid != others.grid:
            raise Error(f"the fields lie on {place.grid} and on {others.grid}; regrid one of them")
        units = {str(each.attrs["units"]) for each in (array, other) if each.attrs.get("units")}
        for pattern, usual in ((_SPEED, "m s-1"), (_RATE, "s-1")):
            units = {usual if re.fullmatch(pattern, each) else each for each in units}
        if len(units) > 1:
            raise Error(f"the fields have different units, {' and '.join(sorted(units))}")
        results = run(build, (Analysis(_get_grid(place), *analysis), radius), inputs, place)
        return [y.transpose(..., *array.dims) for y in results], "".join(units)

    def vorticity_divergence(
        self,
        northward: xr.DataArray,
        *,
        radius: float = _EARTH_RADIUS,
        lmax: int | None = None,
        exact: bool = False,
        iterations: int | None = None,
    ) -> xr.Dataset:
        """Returns the fields `vorticity` and `divergence` of a wind, whose eastward part this is.

        Args:
            northward: The northward part, on the same grid.
            radius: The radius of the sphere in metres, by default the Earth's. The other arguments
                are those of `sht`.
        """
        analysis = (lmax, None, exact, iterations)
        results, units = self._run_on_pair(_graphs.differentiate_wind, northward, radius, *analysis)
        names = {"vorticity": "atmosphere_relative_vorticity", "divergence": "divergence_of_wind"}
        return _label_pair(results, names, "s-1" if units == "m s-1" else units and f"{units} m-1")

    def winds(
        self,
        divergence: xr.DataArray,
        *,
        radius: float = _EARTH_RADIUS,
        lmax: int | None = None,
        exact: bool = False,
        iterations: int | None = None,
    ) -> xr.Dataset:
        """Returns the fields `u` and `v` of the wind that has this vorticity and `divergence`.

        This undoes `vorticity_divergence`, and takes its other arguments.
        """
        analysis = (lmax, None, exact, iterations)
        results, units = self._run_on_pair(_graphs.find_wind, divergence, radius, *analysis)
        names = {"u": "eastward_wind", "v": "northward_wind"}
        return _label_pair(results, names, "m s-1" if units == "s-1" else units and f"{units} m")

    def apply(
        self,
        program: Program,
        /,
        *,
        over: str | Sequence[str] = (),
        units: str | Mapping[str, str] | None = None,
        **inputs: object,
    ) -> xr.DataArray | xr.Dataset:
        """Runs a program on this array, which is its first argument that `inputs` does not give.

        The rest is as for `DatasetAccessor.apply`.

        Returns:
            A `DataArray` if the program has one result, and otherwise a `Dataset`.
        """
        names = [name for name in _programs.list_inputs(program) if name not in inputs]
        if not names:
            raise Error("all arguments of the program are given, so none is left for the array")
        results = _programs.apply(program, {names[0]: self._data, **inputs}, {}, over, units)
        return next(iter(results.values())) if len(results) == 1 else xr.Dataset(results)


class DatasetAccessor(_Accessor[xr.Dataset]):
    """The accessor `.sphere` of a `Dataset`.

    It has the methods of `DataArrayAccessor` apart from the winds, and applies them to each field.
    Variables that lack the dimensions of the grid are kept. Those that have only some of them, such
    as the bounds of the cells, are kept only if the coordinates of those dimensions stay.
    """

    def _find_fields(self, find: Callable[..., Placement]) -> dict[Hashable, Placement]:
        fields, failures = {}, {}
        for name, array in self._data.data_vars.items():
            try:
                fields[name] = find(array, self._data.variables)
            except Error as error:
                failures[name] = error
        sources = {name for place in fields.values() for name in place.sources}
        for name in sorted(failures.keys() - sources, key=lambda name: -self._data[name].size):
            dims = {*self._data[name].dims}
            if not fields or any({*place.dims} <= dims for place in fields.values()):
                raise failures[name]
        if not fields:
            raise Error("the dataset has no variables")
        return {name: place for name, place in fields.items() if name not in sources}

    def _place(self) -> Placement:
        first, *others = self._find_fields(find_placement).values()
        if any(place.grid != first.grid for place in others):
            raise Error("the dataset has fields on several grids; ask one of its variables")
        return first

    def _map(
        self, operation: Operation, find: Callable[..., Placement] = find_placement
    ) -> xr.Dataset:
        data, fields = self._data, self._find_fields(find)
        made = [operation(data[name], place) for name, place in fields.items()]
        try:
            result = xr.merge(made, join="exact", compat="equals", combine_attrs="override")
        except ValueError as error:
            raise Error(f"the results do not fit in one dataset: {error}") from None
        places = fields.values()
        gone = {
            dim
            for place in places
            for dim in place.dims
            if dim not in result.dims or not np.array_equal(result[dim], data[dim])
        }
        described = {name for place in places for name in place.sources}
        kept = {
            name: variable
            for name, variable in data.variables.items()
            if not (name in result.variables or name in described or is_mapping(variable))
            and not gone & {*variable.dims}
        }
        result = result.assign(kept).set_coords([name for name in kept if name in data.coords])
        result.attrs = dict(data.attrs)
        return result

    def apply(
        self,
        program: Program,
        /,
        *,
        over: str | Sequence[str] = (),
        units: str | Mapping[str, str] | None = None,
        **inputs: object,
    ) -> xr.Dataset:
        """Runs a program, whose arguments are the variables of the same names.

        An argument takes the last dimensions of its variable, with those of the grid moved to the
        end. The program runs once for each entry of the dimensions that are left. It may have axes
        of one entry that the data lacks. The values are converted to its types.

        Each result gets the coordinates that still apply to it. The program pairs the entries of
        its arguments by position, so labels in different orders are refused, and other differences
        give a `UserWarning`.

        Args:
            program: What `sphere.compile` or `sphere.load` returned, for one rank. The workers of a
                Dask cluster compile it again, or load the same file.
            over: Dimensions to go through entry by entry, even if the program has an axis for them.
                Name the time here if that axis is `?`, or one run will take all times at once.
            units: The units of the results, or of each by its name. Sphere does not follow units
                through a graph. By default a result has those of the labelled arguments that it is
                made of, if they all have the same.
            **inputs: Arguments by name, which come before the variables. Each is a `DataArray`, or
                an array without labels as a call of the program takes it, such as a weight.

        Returns:
            The results, by their names in the graph.
        """
        names = _programs.list_inputs(program)
        own = {name: self._data[name] for name in names if name in self._data.variables}
        results = _programs.apply(program, own | inputs, self._data.variables, over, units)
        return xr.Dataset(results, attrs=self._data.attrs)
