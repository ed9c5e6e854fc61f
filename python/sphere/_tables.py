"""Reads the library's tables, such as a grid's weights, which the PyTorch layers expose."""

import ctypes
import enum

import numpy as np
from numpy.typing import NDArray

from sphere._library import check, library

_Receiver = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), ctypes.c_size_t)


def read_table(attribute: str) -> NDArray[np.float64]:
    """Returns the table of an MLIR attribute: a grid, a basis or a filter.

    api/c/Tables.cpp describes the layout of each. An attribute that is not valid raises `Error`.
    """
    tables: list[NDArray[np.float64]] = []

    def receive(values: "ctypes._Pointer[ctypes.c_double]", count: int) -> None:
        tables.append(np.ctypeslib.as_array(values, (count,)).copy() if count else np.empty(0))

    check(library.sphere_internal_read_table(attribute.encode(), _Receiver(receive)))
    return tables[0]


class Rounding(enum.IntEnum):
    """What the piecewise linear basis rounds to f32. runtime/tables/FilterBasis.h says why."""

    NONE = 0
    NODES = 1
    ALL = 2


def evaluate_basis(
    attribute: str, functions: int, radius: float, points: NDArray[np.float64], rounding: Rounding
) -> NDArray[np.float64]:
    """Returns `[functions, n]` values of a basis, at `[n, 2]` distances and bearings.

    NaN marks a point outside a function's support. Distances are not checked against `radius`.
    """
    points, values = np.ascontiguousarray(points, np.float64), np.empty((functions, len(points)))
    where = (points.ctypes.data, len(points), values.ctypes.data)
    check(library.sphere_internal_evaluate_basis(attribute.encode(), radius, rounding, *where))
    return values


def evaluate_wigner(
    m: int, n: int, degrees: range, angles: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Returns Wigner's functions `d^l_mn` as `[degrees, angles]`. The angles must be finite."""
    angles, values = np.ascontiguousarray(angles, np.float64), np.zeros((len(degrees), len(angles)))
    where = (angles.ctypes.data, len(angles), values.ctypes.data)
    check(library.sphere_internal_evaluate_wigner(m, n, degrees.start, degrees.stop, *where))
    return values
