"""Compiled graphs."""

import ctypes
import math
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from sphere._library import DEVICE_CPU, TYPE_FLOAT, DataType, Error, Info, Tensor, check, library

Array = NDArray[np.floating[Any]]

_CACHE_LINE = 64


@dataclass(frozen=True)
class TensorInfo:
    """An argument or a result of a graph."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[np.floating[Any]]


class Program:
    """A compiled graph, as `compile` returns it. Several threads may call it at once."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]

    def __init__(self, _source: bytes, _name: str, _options: Mapping[str, object]) -> None:
        """Internal: use `compile`."""
        words = [f"{key}={value}".encode() for key, value in _options.items() if value is not None]
        options = (ctypes.c_char_p * (len(words) + 1))(*words, None)
        self._handle = ctypes.c_void_p()
        handle = ctypes.byref(self._handle)
        check(library.sphere_compile(_source, len(_source), os.fsencode(_name), options, handle))
        # At exit another thread may still be running the program.
        finalizer: Any = weakref.finalize(self, library.sphere_program_destroy, self._handle)
        finalizer.atexit = False
        self.inputs = self._list(library.sphere_program_input_count, library.sphere_program_input)
        self.outputs = self._list(
            library.sphere_program_output_count, library.sphere_program_output
        )

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Runs the graph on arrays given by position or by name.

        Each is a NumPy array or a CPU tensor with `__dlpack__`, of exactly the argument's shape
        and type; one that is contiguous is not copied. Returns a new NumPy array, or a tuple of
        them unless the graph has exactly one result.
        """
        inputs = [
            _to_array(*pair) for pair in zip(self._bind(args, kwargs), self.inputs, strict=True)
        ]
        outputs = [_allocate(info) for info in self.outputs]
        check(
            library.sphere_program_run(
                self._handle, _describe(inputs), len(inputs), _describe(outputs), len(outputs)
            )
        )
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def explain(self) -> str:
        """Describes the kernels, the algorithms chosen and their costs. The wording may change."""
        return str(library.sphere_program_explain(self._handle).decode(errors="replace"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sphere.Program cannot be copied or pickled; compile its source again")

    def _list(self, count: Callable[..., int], get: Callable[..., int]) -> tuple[TensorInfo, ...]:
        tensors = []
        for index in range(count(self._handle)):
            info = Info()
            check(get(self._handle, index, ctypes.byref(info)))
            dtype = np.dtype(f"float{info.dtype.bits}")
            tensors.append(TensorInfo(info.name.decode(), tuple(info.shape[: info.ndim]), dtype))
        return tuple(tensors)

    def _bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> list[object]:
        names = [info.name for info in self.inputs]
        if len(args) > len(names) or set(kwargs) != set(names[len(args) :]):
            named = f" and {', '.join(kwargs)} by name" if kwargs else ""
            raise Error(
                f"the graph takes ({', '.join(names)}), but got {len(args)} by position{named}"
            )
        return [*args, *(kwargs[name] for name in names[len(args) :])]


def compile(
    source: str | os.PathLike[str],
    *,
    target: str = "cpu",
    threads: int | None = None,
    function: str | None = None,
) -> Program:
    """Compiles a graph.

    Args:
        source: MLIR text, or the path of a file: a `Path`, or a string that ends in `.mlir`.
        target: "cpu", or "interpreter" for the slow f64 reference.
        threads: By default, one for each core that this process may use.
        function: Which function to compile, if the module has several.

    Raises:
        Error: With the place in the source, if the graph is at fault.
    """
    options = {"target": target, "threads": threads, "function": function}
    if isinstance(source, str) and ("\n" in source or not source.endswith(".mlir")):
        return Program(source.encode(), "<graph>", options)
    try:
        text = Path(source).read_bytes()
    except OSError as error:
        raise Error(f"cannot read '{source}': {error.strerror}") from error
    return Program(text, os.fspath(source), options)


def _to_array(value: Any, info: TensorInfo) -> Array:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise Error(f"input '{info.name}' has masked values; fill them first")
    if not isinstance(value, np.ndarray | np.generic):
        try:
            value = np.from_dlpack(value)
        except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
            message = f"input '{info.name}' must be a NumPy array or a DLPack tensor on the CPU"
            raise Error(f"{message}: {error}") from error
    if value.dtype.newbyteorder("=") != info.dtype:
        raise Error(f"input '{info.name}' must hold {info.dtype}, but holds {value.dtype}")
    return np.require(value, info.dtype, ["C", "A", "E"])


def _allocate(info: TensorInfo) -> Array:
    """Starts the array on a cache line, so that fewer of the kernels' stores straddle two."""
    size = math.prod(info.shape) * info.dtype.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(info.shape, info.dtype, raw, -raw.ctypes.data % _CACHE_LINE)


def _describe(arrays: Sequence[Array]) -> "ctypes.Array[Tensor]":
    tensors = [
        Tensor(
            data=array.ctypes.data,
            device_type=DEVICE_CPU,
            ndim=array.ndim,
            dtype=DataType(TYPE_FLOAT, 8 * array.itemsize, 1),
            shape=(ctypes.c_int64 * array.ndim)(*array.shape),
        )
        for array in arrays
    ]
    return (Tensor * len(tensors))(*tensors)
