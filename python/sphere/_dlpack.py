"""Reads GPU tensors and CUDA streams of other libraries, through DLPack and similar protocols."""

import ctypes
from typing import Any

from sphere._library import Error, Tensor

_LEGACY_DEFAULT_STREAM = 1

_open = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_lazily_negated(value: Any) -> bool:
    """PyTorch keeps the sign of views like `z.conj().imag` in a flag, which DLPack drops."""
    return hasattr(value, "is_neg") and bool(value.is_neg())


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
