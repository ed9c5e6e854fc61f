"""Training a graph whose first result is its loss."""

import ctypes
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from sphere._communicator import Communicator
from sphere._library import Error, Info, ShardInfo, check, destroy_with, library
from sphere._program import (
    Array,
    TensorInfo,
    _allocate,
    _bind,
    _describe,
    _failing_together,
    _read,
    _read_info,
    _to_array,
)


class Trainer:
    """A compiled training step, with the weights and the optimiser's state that it updates.

    On a mesh, arrays are this rank's parts, and all ranks make the same calls in the same order,
    except for `get`.
    """

    inputs: tuple[TensorInfo, ...]
    """The graph's arguments that `step` takes."""
    outputs: tuple[TensorInfo, ...]
    weights: tuple[TensorInfo, ...]
    state: tuple[TensorInfo, ...]
    """The optimiser's tensors, and the arguments that the graph itself updates."""

    def __init__(
        self,
        source: str | os.PathLike[str],
        weights: Mapping[str, Any] | Iterable[str],
        *,
        mesh: Mapping[str, int] | None = None,
        communicator: Communicator | None = None,
        **options: object,
    ) -> None:
        """Compiles the step.

        Args:
            source: As for `compile`.
            weights: The arguments to train, each with its first value, which on a mesh is the
                whole tensor. Names alone need a `set` or a `load` before the first step.
            mesh: Other sizes for axes of the graph's mesh.
            communicator: This rank's end, if the mesh has several ranks.
            options: Those of `compile`, and those of docs/reference/training.md, such as
                `optimiser="sgd", learning_rate=0.1, momentum=0.9`.
        """
        self._communicator = communicator
        self._lock = threading.Lock()
        with _failing_together(communicator):
            text, name = _read(source)
            sizes = [f"{axis}={size}" for axis, size in dict(mesh or {}).items()]
            options |= {"weights": weights, "mesh": sizes}
            words = [f"{k}={_spell(v)}".encode() for k, v in options.items() if v is not None]
        self._handle = ctypes.c_void_p()
        check(
            library.sphere_trainer_create(
                text,
                len(text),
                os.fsencode(name),
                (ctypes.c_char_p * (len(words) + 1))(*words, None),
                communicator and communicator._handle,
                ctypes.byref(self._handle),
            )
        )
        destroy_with(self, library.sphere_trainer_destroy, self._handle)
        self.inputs, self.outputs, self.weights, self.state = map(self._list, range(4))
        self._warn()
        if isinstance(weights, Mapping):
            for info in self.weights:
                with _failing_together(communicator):
                    part = _cut(weights[info.name], info)
                self.set(info.name, part)

    def step(self, /, *args: object, **kwargs: object) -> Any:
        """Takes one step on a batch, and returns the graph's results from before the update.

        Arguments and results are as in calling a `Program`, but without the tensors that the
        trainer holds. Integers, such as class indices, are converted if that is exact.
        """
        with _failing_together(self._communicator):
            bound = zip(_bind(self.inputs, args, kwargs), self.inputs, strict=True)
            inputs = [_to_array(_convert_integers(value, info), info) for value, info in bound]
            outputs = [_allocate(info) for info in self.outputs]
        tensors = (_describe(inputs), len(inputs), _describe(outputs), len(outputs))
        with self._lock:
            check(library.sphere_trainer_step(self._handle, *tensors))
            self._warn()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @property
    def steps(self) -> int:
        """How many steps have been taken, those of a loaded checkpoint included."""
        return int(library.sphere_trainer_steps(self._handle))

    @property
    def learning_rate(self) -> float:
        """May be assigned between steps."""
        return float(library.sphere_trainer_learning_rate(self._handle))

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        with _failing_together(self._communicator):
            rate = float(rate)
        self._call(library.sphere_trainer_set_learning_rate, rate)

    def get(self, name: str) -> Array:
        """A copy of a weight, or of a tensor of the state."""
        array = _allocate(self._find(name))
        self._call(library.sphere_trainer_get, name.encode(), _describe([array]))
        return array

    def set(self, name: str, value: object) -> None:
        """Replaces one. Ranks that hold the same part must give the same values."""
        with _failing_together(self._communicator):
            array = _to_array(value, self._find(name))
        self._call(library.sphere_trainer_set, name.encode(), _describe([array]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a checkpoint, which appears whole or not at all, and fits any mesh."""
        self._call(library.sphere_trainer_save, self._encode(path))

    def load(self, path: str | os.PathLike[str]) -> None:
        """Resumes from a checkpoint, or starts anew from a safetensors file of weights alone.

        Raises:
            Error: If the file is cut short, is corrupt or does not fit. Nothing has then changed.
        """
        self._call(library.sphere_trainer_load, self._encode(path))

    def kfac_report(self) -> str:
        """The memory, time and matrices of each layer of K-FAC. The wording may change."""
        text = ctypes.c_char_p()
        with self._lock:
            check(library.sphere_trainer_kfac_report(self._handle, ctypes.byref(text)))
            return (text.value or b"").decode(errors="replace")

    def export_inverses(self) -> Array:
        """All packed inverses of K-FAC, as one array of float64 that is whole on every rank."""
        count = ctypes.c_size_t()
        self._call(library.sphere_trainer_count_inverses, ctypes.byref(count))
        numbers = np.empty(count.value)
        self._call(library.sphere_trainer_export_inverses, *_point_to(numbers))
        return numbers

    def import_inverses(self, inverses: object) -> None:
        """Puts what `export_inverses` gave in use, until the next refresh."""
        with _failing_together(self._communicator):
            given = np.asarray(inverses)
            if given.ndim != 1 or given.dtype.kind != "f":
                raise Error(
                    f"expected one axis of floats, but got {given.dtype}{list(given.shape)}"
                )
            numbers = np.ascontiguousarray(given, np.float64)
        self._call(library.sphere_trainer_import_inverses, *_point_to(numbers))

    def explain(self) -> str:
        """Describes the kernels of the step and their costs. The wording may change."""
        return str(library.sphere_trainer_explain(self._handle).decode(errors="replace"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sphere.Trainer cannot be copied or pickled; use save and load")

    def _call(self, function: Any, *arguments: object) -> None:
        with self._lock:
            check(function(self._handle, *arguments))

    def _encode(self, path: str | os.PathLike[str]) -> bytes:
        with _failing_together(self._communicator):
            if b"\0" in (encoded := os.fsencode(path)):
                raise Error(f"the path {path!r} holds a null character")
        return encoded

    def _find(self, name: str) -> TensorInfo:
        for info in self.weights + self.state:
            if info.name == name:
                return info
        names = ", ".join(info.name for info in self.weights)
        raise Error(f"the trainer holds no {name!r}; its weights are: {names}")

    def _list(self, role: int) -> tuple[TensorInfo, ...]:
        tensors = []
        for position in range(library.sphere_trainer_count(self._handle, role)):
            info, place = Info(), ShardInfo()
            check(library.sphere_trainer_describe(self._handle, role, position, info, place))
            tensors.append(_read_info(info, place))
        return tuple(tensors)

    def _warn(self) -> None:
        if text := library.sphere_trainer_warnings(self._handle):
            warnings.warn(text.decode(errors="replace").rstrip(), stacklevel=3)


def _point_to(numbers: Array) -> tuple[object, int]:
    return numbers.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), numbers.size


def _spell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_spell, value))
    return str(value)


def _cut(whole: object, info: TensorInfo) -> Array:
    array = _to_array(whole, info)
    if array.shape != info.shard.global_shape:
        expected = info.shard.global_shape
        raise Error(f"the weight '{info.name}' must have shape {expected}, but has {array.shape}")
    return np.asarray(array[info.shard.index])


def _convert_integers(value: Any, info: TensorInfo) -> object:
    try:
        array = value if isinstance(value, np.ndarray | np.generic) else np.from_dlpack(value)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
        return value  # `_to_array` says what is wrong with it.
    if array.dtype.kind not in "iu":
        return array
    limit = 2 ** (np.finfo(info.dtype.name).nmant + 1)
    if array.size and max(int(array.max()), -int(array.min())) > limit:
        raise Error(f"input '{info.name}' has integers that {info.dtype} cannot hold exactly")
    return array.astype(info.dtype)
