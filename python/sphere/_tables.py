"""Reads the library's tables, such as a grid's weights, which the PyTorch layers expose."""

import ctypes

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
