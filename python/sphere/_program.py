"""Compiled graphs."""

import ctypes
import difflib
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from sphere._communicator import Communicator
from sphere._dlpack import borrow, get_stream, is_lazily_negated
from sphere._library import (
    DEVICE_CPU,
    TYPE_COMPLEX,
    TYPE_FLOAT,
    DataType,
    Error,
    Info,
    ShardInfo,
    Tensor,
    check,
    destroy_with,
    library,
)

Array = NDArray[np.inexact[Any]]

_CACHE_LINE = 64


@dataclass(frozen=True)
class Shard:
    """Where one rank's part lies in the global tensor: `whole[shard.index]`.

    The global values are the sum of `terms` ranks' parts, of which this is number `term`.
    `replica` counts from 0 among the ranks that hold the same values.
    """

    global_shape: tuple[int, ...] = ()
    index: tuple[slice, ...] = ()
    term: int = 0
    terms: int = 1
    replica: int = 0


@dataclass(frozen=True)
class TensorInfo:
    """An argument or a result of a graph; on a mesh, this rank's part of it."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[np.inexact[Any]]
    shard: Shard = field(default_factory=Shard, compare=False, repr=False)


class Program:
    """A compiled graph, as `compile` returns it. Several threads may call it at once."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    bytes_sent: int
    """What this rank sends in each run."""

    def __init__(
        self,
        _source: bytes,
        _name: str,
        _options: Mapping[str, object],
        _communicator: Communicator | None = None,
        _is_agreed: bool = False,
    ) -> None:
        """Internal: use `compile`. A rank compiles a graph alone if all agreed on it before."""
        words = [f"{key}={value}".encode() for key, value in _options.items() if value is not None]
        options = (ctypes.c_char_p * (len(words) + 1))(*words, None)
        self._handle = ctypes.c_void_p()
        handle = ctypes.byref(self._handle)
        self._communicator = _communicator
        graph = (_source, len(_source), os.fsencode(_name), options)
        if _communicator is None:
            check(library.sphere_compile(*graph, handle))
        elif _is_agreed:
            check(library.sphere_internal_compile_again(*graph, _communicator._handle, handle))
        else:
            check(library.sphere_compile_sharded(*graph, _communicator._handle, handle))
        destroy_with(self, library.sphere_program_destroy, self._handle)
        self.inputs = self._list("input")
        self.outputs = self._list("output")
        self.bytes_sent = library.sphere_program_bytes_sent(self._handle)
        if text := library.sphere_program_warnings(self._handle):
            warnings.warn(text.decode(errors="replace").rstrip(), stacklevel=3)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Runs the graph on arrays given by position or by name.

        Each is a NumPy array or a CPU tensor with `__dlpack__`, of exactly the argument's shape
        and type; one that is contiguous is not copied. Returns a new NumPy array, or a tuple of
        them unless the graph has exactly one result. On a mesh, every rank calls with its shards.
        For the target "cuda" it copies them to the GPU and back; `launch` does not.
        """
        with _failing_together(self._communicator):
            bound = _bind(self.inputs, args, kwargs)
            inputs = [_to_array(*pair) for pair in zip(bound, self.inputs, strict=True)]
            outputs = [_allocate(info) for info in self.outputs]
        check(
            library.sphere_program_run(
                self._handle, _describe(inputs), len(inputs), _describe(outputs), len(outputs)
            )
        )
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def launch(
        self, inputs: Sequence[object], outputs: Sequence[object], *, stream: object = None
    ) -> None:
        """Gives the graph's work to a CUDA stream, and returns without waiting.

        All tensors are on one GPU, have `__dlpack__`, are contiguous, start on a multiple of 16
        bytes, and must live until the stream has run. `stream` is one of PyTorch or CuPy, or a
        handle; by default, the default stream.
        """
        with _failing_together(self._communicator):
            handle = get_stream(stream)
            sources = [borrow(x, f"input {i}", handle) for i, x in enumerate(inputs)]
            targets = [borrow(y, f"output {i}", handle) for i, y in enumerate(outputs)]
        arguments: list[object] = []
        for borrowed in (sources, targets):
            arguments += [(Tensor * len(borrowed))(*(t for t, _ in borrowed)), len(borrowed)]
        check(library.sphere_program_launch(self._handle, *arguments, handle))

    def synchronize(self, stream: object = None) -> None:
        """Waits for `stream`. Unlike its own wait, this raises `Error` if a rank or NCCL fails."""
        check(library.sphere_program_synchronize(self._handle, get_stream(stream)))

    def explain(self) -> str:
        """Describes the kernels, the algorithms chosen and their costs. The wording may change."""
        return str(library.sphere_program_explain(self._handle).decode(errors="replace"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sphere.Program cannot be copied or pickled; compile its source again")

    def _list(self, kind: str) -> tuple[TensorInfo, ...]:
        tensors = []
        for position in range(getattr(library, f"sphere_program_{kind}_count")(self._handle)):
            info, place = Info(), ShardInfo()
            for suffix, filled in (("", info), ("_shard", place)):
                get = getattr(library, f"sphere_program_{kind}{suffix}")
                check(get(self._handle, position, ctypes.byref(filled)))
            tensors.append(_read_info(info, place))
        return tuple(tensors)


def compile(
    source: str | os.PathLike[str],
    *,
    target: str = "cpu",
    threads: int | None = None,
    function: str | None = None,
    mesh: Mapping[str, int] | None = None,
    communicator: Communicator | None = None,
    precision: str = "full",
    device: int | None = None,
    transport: str = "best",
    derive: str | Sequence[str] | None = None,
    wrt: str | Sequence[str] | None = None,
    gradients: str = "summed",
    memory_budget: int | str | None = None,
) -> Program:
    """Compiles a graph.

    Args:
        source: MLIR text, or the path of a file of text or bytecode: a `Path`, or a string that
            ends in `.mlir` or `.mlirbc`.
        target: "cpu", "cuda", or "interpreter" for the slow f64 reference.
        threads: By default, one for each core that this process may use.
        function: Which function to compile, if the module has several.
        mesh: Other sizes for axes of the graph's mesh.
        communicator: This rank's end, if the mesh has several ranks. All of them must call.
        precision: For "cuda": "full", or "tf32" or "bf16", to which f32 factors may be rounded.
        device: For "cuda": by default that of the current context, or else one chosen by the rank.
        transport: For "cuda": "nccl", "host" for pinned host memory, or "best".
        derive: Compiles a derivative instead: "value_and_gradient", "vjp", "jvp", or one of the
            pair "forward" and "backward". Several are applied in turn.
        wrt: The names of the arguments to differentiate by; by default all.
        gradients: "partial" leaves each rank its term of a replicated argument's gradient.
        memory_budget: For a rank's intermediate results, in bytes or like "2.5GB". What does not
            fit is computed again.

    Raises:
        Error: With the place in the source, if the graph is at fault.
    """
    with _failing_together(communicator):
        sizes = ",".join(f"{axis}={size}" for axis, size in dict(mesh or {}).items())
        text, name = _read(source)
    options = {"target": target, "threads": threads, "function": function, "mesh": sizes}
    for_cuda = {"precision": precision, "device": device, "transport": transport}
    derived = {"derive": _join(derive), "wrt": _join(wrt), "gradients": gradients}
    limits = {"memory_budget": memory_budget}
    return Program(text, name, {**options, **for_cuda, **derived, **limits}, communicator)


def _join(words: str | Sequence[str] | None) -> str | None:
    return words if words is None or isinstance(words, str) else ",".join(words)


def _read_info(info: Info, place: ShardInfo) -> TensorInfo:
    shape = tuple(info.shape[: info.ndim])
    index = tuple(slice(place.offset[i], place.offset[i] + n) for i, n in enumerate(shape))
    whole = tuple(place.global_shape[: info.ndim])
    shard = Shard(whole, index, place.term, place.terms, place.replica)
    family = "complex" if info.dtype.code == TYPE_COMPLEX else "float"
    dtype = np.dtype(f"{family}{info.dtype.bits}")
    return TensorInfo(info.name.decode(), shape, dtype, shard)


def _bind(
    inputs: Sequence[TensorInfo], args: Sequence[object], kwargs: Mapping[str, object]
) -> list[object]:
    names = [info.name for info in inputs]
    if len(args) > len(names) or set(kwargs) != set(names[len(args) :]):
        named = f" and {', '.join(kwargs)} by name" if kwargs else ""
        unknown = [key for key in kwargs if key not in names]
        near = difflib.get_close_matches(unknown[0], names, 1) if unknown else []
        got = f"{len(args)} by position{named}" + "".join(f"; did you mean '{n}'?" for n in near)
        raise Error(f"the graph takes ({', '.join(names)}), but got {got}")
    return [*args, *(kwargs[name] for name in names[len(args) :])]


def _read(source: str | os.PathLike[str]) -> tuple[bytes, str]:
    if isinstance(source, str) and ("\n" in source or not source.endswith((".mlir", ".mlirbc"))):
        return source.encode(errors="replace"), "<graph>"
    try:
        return Path(source).read_bytes(), os.fspath(source)
    except OSError as error:
        raise Error(f"cannot read '{source}': {error.strerror}") from error


@contextmanager
def _failing_together(communicator: Communicator | None) -> Iterator[None]:
    """The other ranks would otherwise wait for a call that this one never makes."""
    try:
        yield
    except BaseException as error:
        if communicator is not None:
            communicator.abort(str(error) or type(error).__name__)
        raise


def _to_array(value: Any, info: TensorInfo) -> Array:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise Error(f"input '{info.name}' has masked values; fill them first")
    if not isinstance(value, np.ndarray | np.generic):
        try:
            value = np.from_dlpack(value.resolve_neg() if is_lazily_negated(value) else value)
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


def describe_type(dtype: np.dtype[Any]) -> DataType:
    if dtype.kind not in "fc" or dtype.itemsize > 16:
        raise Error(f"a tensor must hold float32, float64, complex64 or complex128, not {dtype}")
    return DataType(TYPE_COMPLEX if dtype.kind == "c" else TYPE_FLOAT, 8 * dtype.itemsize, 1)


def _describe(arrays: Sequence[Array]) -> "ctypes.Array[Tensor]":
    tensors = [
        Tensor(
            data=array.ctypes.data,
            device_type=DEVICE_CPU,
            ndim=array.ndim,
            dtype=describe_type(array.dtype),
            shape=(ctypes.c_int64 * array.ndim)(*array.shape),
        )
        for array in arrays
    ]
    return (Tensor * len(tensors))(*tensors)
