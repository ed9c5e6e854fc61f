"""Reads tensors and CUDA streams of other libraries, through DLPack and similar protocols."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sphere._library import TYPE_BFLOAT, TYPE_UINT, Error, Tensor
from sphere._types import bfloat16

_LEGACY_DEFAULT_STREAM = 1

_open = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_lazily_negated(value: Any) -> bool:
    """PyTorch keeps the sign of views like `z.conj().imag` in a flag, which DLPack drops."""
    return hasattr(value, "is_neg") and bool(value.is_neg())


class _Bits:
    """Shows NumPy a tensor of bf16, which it would refuse, as one of 16-bit integers."""

    def __init__(self, tensor: Any) -> None:
        self._capsule = tensor.__dlpack__()
        dtype = Tensor.from_address(_open(self._capsule, b"dltensor")).dtype
        self.is_bfloat16 = (dtype.code, dtype.bits) == (TYPE_BFLOAT, 16)
        if self.is_bfloat16:
            dtype.code = TYPE_UINT

    def __dlpack__(self, /, **_options: object) -> Any:
        return self._capsule


def view_on_cpu(value: Any) -> NDArray[Any]:
    """Returns a NumPy array that shares the memory of a DLPack tensor on the CPU."""
    value = value.resolve_neg() if is_lazily_negated(value) else value
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError):
        if not (bits := _Bits(value)).is_bfloat16:
            raise
        return np.from_dlpack(bits).view(bfloat16)


def borrow(value: Any, role: str, stream: int) -> tuple[Tensor, object]:
    """Returns the `DLTensor` of a GPU tensor, and the capsule that keeps it valid.

    The tensor's library makes `stream` wait for any work that it still has under way on the tensor.
    `role` names the tensor in error messages.
    """
    if is_lazily_negated(value):
        raise Error(f"{role} is a lazily negated view; pass its resolve_neg()")
    try:
        capsule = value.__dlpack__(stream=stream or _LEGACY_DEFAULT_STREAM)
        return Tensor.from_address(_open(capsule, b"dltensor")), capsule
    except (
        AssertionError,
        AttributeError,
        BufferError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise Error(f"{role} must be a DLPack tensor on a GPU: {error}") from error


def get_stream(stream: Any) -> int:
    """Returns the handle of a stream of PyTorch, CuPy or cuda-python, or 0 for None.

    An integer is taken to be a handle already.
    """
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if handle is not None and (not isinstance(handle, int) or handle < 0):
        raise Error(f"expected a CUDA stream or its handle, but got {stream!r}")
    return handle or 0
