"""The library's tables, for the attributes of the PyTorch layers."""

import ctypes

import numpy as np
from numpy.typing import NDArray

from sphere._library import check, library

_Receiver = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), ctypes.c_size_t)


def read_table(attribute: str) -> NDArray[np.float64]:
    """api/c/Tables.cpp says what each kind of attribute gives."""
    tables: list[NDArray[np.float64]] = []

    def receive(values: "ctypes._Pointer[ctypes.c_double]", count: int) -> None:
        tables.append(np.ctypeslib.as_array(values, (count,)).copy() if count else np.empty(0))

    check(library.sphere_internal_read_table(attribute.encode(), _Receiver(receive)))
    return tables[0]
