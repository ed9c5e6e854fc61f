"""Adds the accessor `.sphere` to xarray's `DataArray` and `Dataset`, when it is imported.

The accessor finds the grid of a field from its coordinates, by the rules that `sphere.read_field`
has for NetCDF files. The grid's dimensions may have any names and places, and their points any of
the orders that files use. All other dimensions and their coordinates carry over to a result.

Data that Dask has chunked stays lazy, under any of Dask's schedulers. Each task takes whole fields,
so chunks that cut the grid are joined first. Fields are computed in `float32`, or in `float64` if
that does not hold their type exactly. A missing value makes its field's coefficients NaN. Data on
no global grid, or a bad argument, raises `sphere.Error` at once.
"""

import xarray

from sphere.xarray._accessors import DataArrayAccessor, DatasetAccessor

xarray.register_dataarray_accessor("sphere")(DataArrayAccessor)  # type: ignore[no-untyped-call]
xarray.register_dataset_accessor("sphere")(DatasetAccessor)  # type: ignore[no-untyped-call]

__all__ = ["DataArrayAccessor", "DatasetAccessor"]
