"""A compiled program, and its calls with arrays."""

import ctypes
import difflib
import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from sphere._communicator import Communicator
from sphere._dlpack import borrow, get_stream, view_on_cpu
from sphere._library import (
    DEVICE_CPU,
    Error,
    Info,
    ShardInfo,
    Tensor,
    check,
    destroy_with,
    library,
)
from sphere._types import describe_type as describe_type
from sphere._types import get_type_name, read_type

Array = NDArray[np.inexact[Any]]

_CACHE_LINE = 64


@dataclass(frozen=True)
class Shard:
    """Where one rank's part of a tensor lies in the whole tensor.

    If `whole` is an array of the whole tensor, this rank's part is `whole[shard.index]`. Without a
    mesh, that is all of it.

    Attributes:
        global_shape: The shape of the whole tensor.
        index: One slice for each axis, which together select this rank's part.
        term: Which term of a partial sum this rank holds, counted from 0.
        terms: How many ranks' parts must be added up to get the true values. It is 1 unless the
            tensor is a partial sum.
        replica: This rank's number, counted from 0, among the ranks that hold the same values. To
            see each part once, take only the ranks where it is 0.
    """

    global_shape: tuple[int, ...] = ()
    index: tuple[slice, ...] = ()
    term: int = 0
    terms: int = 1
    replica: int = 0


@dataclass(frozen=True)
class TensorInfo:
    """Describes an argument or a result of a graph, as this rank passes or receives it.

    Attributes:
        name: Its name in the graph.
        shape: The shape of the array. On a mesh, this is the shape of this rank's part.
        dtype: The NumPy type of the array. For `bf16` it is `sphere.bfloat16`.
        shard: Where this rank's part lies in the whole tensor.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[np.inexact[Any]]
    shard: Shard = field(default_factory=Shard, compare=False, repr=False)


class Recipe(NamedTuple):
    """What another process needs to make the same program."""

    source: bytes | None
    name: str
    options: tuple[tuple[str, str], ...]
    # When the file of a saved program was written.
    stamp: int = 0

    @staticmethod
    def write(source: bytes | None, name: str, options: Mapping[str, object]) -> "Recipe":
        spelt = tuple((key, _spell(value)) for key, value in options.items() if value is not None)
        if source is not None or not os.path.isfile(name):
            return Recipe(source, name, spelt)
        return Recipe(None, os.path.abspath(name), spelt, os.stat(name).st_mtime_ns)

    def follow(self) -> "Program":
        program = Program(self.source, self.name, dict(self.options))
        if program._recipe != self:
            raise Error(f"'{self.name}' has changed since the program was loaded from it")
        return program


class Program:
    """A compiled graph, which you call like a function. `compile` and `load` return one.

    A program is compiled for fixed shapes and types. Weights are arguments, which it reads anew in
    each call, unless they were saved with it. Several threads may call it at once. It cannot be
    copied or pickled.

    If the graph has extents `?` that the option `shapes` did not fix, a call first compiles for the
    shapes of its arrays, unless one of the last eight shapes is the same. Such a program can only
    be called, and has none of the attributes below.

    Attributes:
        inputs: A `TensorInfo` for each argument, in the order in which a call takes them.
        outputs: A `TensorInfo` for each result, in the order in which a call returns them.
        bytes_sent: The number of bytes that this rank sends to others in each run.
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    bytes_sent: int

    def __init__(
        self,
        _source: bytes | None,
        _name: str,
        _options: Mapping[str, object],
        _communicator: Communicator | None = None,
        _is_agreed: bool = False,
    ) -> None:
        """Internal. Call `compile` or `load` instead.

        Without a source, `_name` is the path of a saved program. `_is_agreed` says that all ranks
        have compiled this graph together before, so that this rank may now compile it again alone.
        """
        options = _list_options(_options)
        self._handle = ctypes.c_void_p()
        handle = ctypes.byref(self._handle)
        self._communicator = _communicator
        self._recipe = Recipe.write(_source, _name, _options)
        graph = (_source, len(_source or b""), os.fsencode(_name), options)
        if _source is None:
            ranks = _communicator._handle if _communicator else None
            check(library.sphere_load(os.fsencode(_name), options, ranks, handle))
        elif _communicator is None:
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
        """Runs the graph, and returns its results.

        On a mesh, every rank makes this call, with its own parts of the arguments. With the target
        `"cuda"`, the arrays are copied to the GPU and the results back; `launch` avoids that. A
        call cannot be interrupted, so Ctrl-C takes effect when it returns.

        Args:
            *args: The graph's arguments, in order. Each is a NumPy array, or a CPU tensor with
                `__dlpack__` such as PyTorch's, of exactly the shape and type that `inputs` lists. A
                contiguous one is not copied.
            **kwargs: The remaining arguments, by their names in the graph.

        Returns:
            A new NumPy array if the graph has exactly one result, and otherwise a tuple of them.

        Raises:
            Error: If an argument is missing or has another shape or type, or another rank fails.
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
        """Queues a run on a CUDA stream, on tensors that are on the GPU, and does not wait for it.

        The program must have the target `"cuda"`. All tensors must be on one GPU, have
        `__dlpack__`, be contiguous and start at a multiple of 16 bytes. You must keep them alive
        until the stream has run.

        Args:
            inputs: One tensor for each of the program's `inputs`, of that shape and type.
            outputs: One tensor for each of its `outputs`. You allocate them, and the run fills
                them.
            stream: A stream of PyTorch, CuPy or cuda-python, or its handle as an integer. By
                default it is CUDA's default stream.

        Raises:
            Error: If a tensor or the stream does not meet these conditions.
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
        """Waits until a CUDA stream has run all that was launched on it.

        Prefer this to the stream's own wait on a mesh, since that one does not notice a failed
        rank.

        Args:
            stream: The stream, given as for `launch`.

        Raises:
            Error: If another rank or NCCL fails, or the communicator's time-out passes.
        """
        check(library.sphere_program_synchronize(self._handle, get_stream(stream)))

    def explain(self) -> str:
        """Returns the program's plan as text: its kernels, their algorithms and their costs.

        This is what `sphere-run --explain` prints. Its wording may change between releases.
        """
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


def _spell(value: object) -> str:
    """Returns the value of an option as the C interface takes it."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_spell, value))
    return str(value)


def _list_options(options: Mapping[str, object]) -> "ctypes.Array[ctypes.c_char_p]":
    words = [f"{k}={_spell(v)}".encode() for k, v in options.items() if v is not None]
    return (ctypes.c_char_p * (len(words) + 1))(*words, None)


def _spell_mesh(mesh: Mapping[str, int] | None) -> str:
    return ",".join(f"{axis}={size}" for axis, size in dict(mesh or {}).items())


def _spell_shapes(shapes: Mapping[str, int | Sequence[int]] | None) -> str:
    extents = dict(shapes or {}).items()
    return ",".join(f"{name}={_spell(shape).replace(',', 'x')}" for name, shape in extents)


def _read_info(info: Info, place: ShardInfo) -> TensorInfo:
    shape = tuple(info.shape[: info.ndim])
    index = tuple(slice(place.offset[i], place.offset[i] + n) for i, n in enumerate(shape))
    whole = tuple(place.global_shape[: info.ndim])
    shard = Shard(whole, index, place.term, place.terms, place.replica)
    return TensorInfo(info.name.decode(), shape, read_type(info.dtype), shard)


def _bind(
    inputs: Sequence[TensorInfo], args: Sequence[object], kwargs: Mapping[str, object]
) -> list[object]:
    """Returns a call's arguments in the order of `inputs`, whether given by position or by name."""
    names = [info.name for info in inputs]
    if len(args) > len(names) or set(kwargs) != set(names[len(args) :]):
        named = f" and {', '.join(kwargs)} by name" if kwargs else ""
        unknown = [key for key in kwargs if key not in names]
        near = difflib.get_close_matches(unknown[0], names, 1) if unknown else []
        got = f"{len(args)} by position{named}" + "".join(f"; did you mean '{n}'?" for n in near)
        raise Error(f"the graph takes ({', '.join(names)}), but got {got}")
    return [*args, *(kwargs[name] for name in names[len(args) :])]


def _read(source: str | os.PathLike[str]) -> tuple[bytes, str]:
    """Returns the bytes of a graph, and the file name that its error messages should give."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"expected MLIR text or the path of a file, but got a {type(source).__name__};"
            " a Graph gives its text with text()"
        )
    if isinstance(source, str) and ("\n" in source or not source.endswith((".mlir", ".mlirbc"))):
        return source.encode(errors="replace"), "<graph>"
    try:
        return Path(source).read_bytes(), os.fspath(source)
    except OSError as error:
        raise Error(f"cannot read '{source}': {error.strerror}") from error


@contextmanager
def _failing_together(communicator: Communicator | None) -> Iterator[None]:
    """Passes an exception in the block on to the other ranks.

    They would otherwise wait for a call of the library that this rank never makes.
    """
    try:
        yield
    except BaseException as error:
        if communicator is not None:
            communicator.abort(str(error) or type(error).__name__)
        raise


def _view_as_array(value: Any, role: str) -> Any:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise Error(f"{role} has masked values; fill them first")
    try:
        return value if isinstance(value, np.ndarray | np.generic) else view_on_cpu(value)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        message = f"{role} must be a NumPy array or a DLPack tensor on the CPU"
        raise Error(f"{message}: {error}") from error


def _to_array(value: Any, info: TensorInfo) -> Array:
    value = _view_as_array(value, f"input '{info.name}'")
    if value.dtype != info.dtype and value.dtype.newbyteorder("=") != info.dtype:
        wanted, held = get_type_name(info.dtype), get_type_name(value.dtype)
        raise Error(f"input '{info.name}' must hold {wanted}, but holds {held}")
    return np.require(value, info.dtype, ["C", "A", "E"])


def _allocate(info: TensorInfo) -> Array:
    """Returns an array that starts on a cache line, so that fewer stores straddle two lines."""
    size = math.prod(info.shape) * info.dtype.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(info.shape, info.dtype, raw, -raw.ctypes.data % _CACHE_LINE)


def _describe(arrays: Sequence[Array]) -> "ctypes.Array[Tensor]":
    """Returns the `DLTensor` of each contiguous array. The caller must keep the arrays alive."""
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
