"""Translates element types between NumPy, DLPack and MLIR."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sphere._library import TYPE_BFLOAT, TYPE_COMPLEX, TYPE_FLOAT, DataType, Error


def _find_bfloat16() -> np.dtype[Any]:
    try:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]
    except ImportError:
        return np.dtype([("bfloat16", np.uint16)], align=True)


bfloat16 = _find_bfloat16()
"""The NumPy type of `bf16` tensors.

NumPy has no such type of its own. This is that of the package `ml_dtypes` if it is installed.
Otherwise it is a record that only holds the 16 bits, which `array.view(numpy.uint16)` shows.
"""


def to_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    return bfloat16 if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype)


def get_type_name(dtype: np.dtype[Any]) -> str:
    return "bfloat16" if dtype == bfloat16 else str(dtype)


def spell_type(dtype: np.dtype[Any]) -> str:
    """Returns MLIR's name for a real type."""
    if describe_type(dtype).code == TYPE_COMPLEX:
        raise Error(f"expected a real type, but got {dtype}; as_complex makes complex tensors")
    return "bf16" if dtype == bfloat16 else f"f{8 * dtype.itemsize}"


def describe_type(dtype: np.dtype[Any]) -> DataType:
    if dtype == bfloat16:
        return DataType(TYPE_BFLOAT, 16, 1)
    if dtype.kind not in "fc" or dtype.itemsize > 16:
        raise Error(
            "a tensor must hold float32, float64, float16, bfloat16, complex64 or complex128,"
            f" not {dtype}"
        )
    return DataType(TYPE_COMPLEX if dtype.kind == "c" else TYPE_FLOAT, 8 * dtype.itemsize, 1)


def read_type(dtype: DataType) -> np.dtype[Any]:
    if dtype.code == TYPE_BFLOAT:
        return bfloat16
    family = {TYPE_FLOAT: "float", TYPE_COMPLEX: "complex"}.get(dtype.code)
    return np.dtype(f"{family}{dtype.bits}" if family else bool)


def make_array(values: ArrayLike, dtype: DTypeLike | None) -> NDArray[Any]:
    """Does what `numpy.asarray` does, and also rounds numbers to `bfloat16`."""
    if dtype is None or to_dtype(dtype) != bfloat16:
        return np.asarray(values, dtype)
    if (given := np.asarray(values)).dtype == bfloat16:
        return given
    singles = np.asarray(given, np.float32)
    words = singles.view(np.uint32).astype(np.int64)
    rounded = np.where(np.isnan(singles), 0x7FC0, (words + 0x7FFF + (words >> 16 & 1)) >> 16)
    return rounded.astype(np.uint16).view(bfloat16)


def widen(array: Any) -> Any:
    """Returns an array of 16-bit floats as `float32`, and any other as it is."""
    if array.dtype == bfloat16:
        return (array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
    return array.astype(np.float32) if array.dtype == np.float16 else array
