"""Trains the weights of a graph whose first result is its loss."""

import ctypes
import os
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from sphere._communicator import Communicator
from sphere._dlpack import view_on_cpu
from sphere._library import Error, Info, ShardInfo, check, destroy_with, library
from sphere._program import (
    Array,
    TensorInfo,
    _allocate,
    _bind,
    _describe,
    _failing_together,
    _list_options,
    _read,
    _read_info,
    _spell_mesh,
    _spell_shapes,
    _to_array,
)
from sphere._types import bfloat16, get_type_name, make_array, widen


class Trainer:
    """Trains the weights of a graph, without any other framework.

    A trainer compiles the loss, its gradients and the optimiser's update as one program. It holds
    the weights and the optimiser's state, and each `step` updates them in place. It cannot be
    copied or pickled; use `save` and `load`.

    On a mesh, the arrays that the methods take and return are this rank's parts, and all ranks must
    make the same calls in the same order. One rank may call `get` alone, however.

    Args:
        source: The graph, given as for `compile`. Its first result is the loss, a real scalar.
        weights: The arguments to train, as a mapping from their names to their initial values.
            These are whole tensors, even on a mesh. If you give only the names, call `set` or
            `load` before the first step.
        mesh: Sizes that replace those of the graph's mesh, as for `compile`.
        shapes: The extents that the graph's arguments leave open, as for `compile`.
        communicator: This rank's communicator, which is needed if the mesh has several ranks.
        **options: The keywords below, and `target`, `threads`, `function`, `memory_budget`, `tune`,
            `precision`, `device` and `transport` as for `compile`.

    Keyword Args:
        optimiser: `"adam"`, which is the default, or `"sgd"`. They give the numbers of
            `torch.optim.Adam` and `torch.optim.SGD`.
        learning_rate: The initial learning rate, by default 0.001.
        weight_decay: The multiple of each weight that is added to its gradient, by default 0.
        momentum: The momentum of SGD, by default 0.
        beta1: The decay of Adam's average of the gradients, by default 0.9.
        beta2: The decay of Adam's average of their squares, by default 0.999.
        epsilon: The number that Adam adds to its divisor, by default 1e-8.
        kfac: Whether the optimiser gets K-FAC's directions in place of the gradients, by default
            False. The manual's reference page on K-FAC lists its further options.

    Attributes:
        inputs: A `TensorInfo` for each argument that `step` takes. These are the graph's arguments
            that the trainer does not hold.
        outputs: A `TensorInfo` for each result that `step` returns.
        weights: A `TensorInfo` for each weight. One that the graph declares in 16 bits is held in
            `float32`, and may be given in either type.
        state: A `TensorInfo` for each of the optimiser's tensors, and for each argument that the
            graph itself updates.

    Raises:
        Error: If the graph or an option is not valid, or an initial value has the wrong shape or
            type.
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    weights: tuple[TensorInfo, ...]
    state: tuple[TensorInfo, ...]

    def __init__(
        self,
        source: str | os.PathLike[str],
        weights: Mapping[str, Any] | Iterable[str],
        *,
        mesh: Mapping[str, int] | None = None,
        shapes: Mapping[str, int | Sequence[int]] | None = None,
        communicator: Communicator | None = None,
        **options: object,
    ) -> None:
        self._communicator = communicator
        self._lock = threading.Lock()
        with _failing_together(communicator):
            text, name = _read(source)
            options |= {"weights": weights, "mesh": _spell_mesh(mesh)}
            words = _list_options(options | {"shapes": _spell_shapes(shapes)})
        self._handle = ctypes.c_void_p()
        check(
            library.sphere_trainer_create(
                text,
                len(text),
                os.fsencode(name),
                words,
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
        """Takes one step of training on a batch.

        Args:
            *args: The arrays that `inputs` lists, as in a call of a `Program`. An array of
                integers, such as class indices, is converted to the argument's type if that is
                exact.
            **kwargs: The remaining arrays, by their names in the graph.

        Returns:
            The graph's results, computed with the weights from before the update. That is the loss
            alone if it is the only result, and otherwise a tuple that starts with it.

        Raises:
            Error: If an array does not fit its argument, a class index is out of range, or a weight
                has no value yet. The weights are then unchanged.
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
        """The number of steps taken so far, including those of a loaded checkpoint."""
        return int(library.sphere_trainer_steps(self._handle))

    @property
    def learning_rate(self) -> float:
        """The optimiser's learning rate. Assign to it between steps to follow a schedule."""
        return float(library.sphere_trainer_learning_rate(self._handle))

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        with _failing_together(self._communicator):
            rate = float(rate)
        self._call(library.sphere_trainer_set_learning_rate, rate)

    def get(self, name: str) -> Array:
        """Returns a copy of the tensor called `name`, which is one of `weights` or of `state`.

        Raises:
            Error: If the trainer holds no tensor of that name.
        """
        array = _allocate(self._find(name))
        self._call(library.sphere_trainer_get, name.encode(), _describe([array]))
        return array

    def set(self, name: str, value: object) -> None:
        """Replaces a weight, or a tensor of the state, with a copy of an array.

        Args:
            name: The name of one of `weights` or of `state`.
            value: An array of the shape and type listed there. On a mesh, ranks that hold the same
                part must give the same numbers.

        Raises:
            Error: If the trainer holds no tensor of that name, or the array does not fit it.
        """
        with _failing_together(self._communicator):
            array = _to_held(value, self._find(name))
        self._call(library.sphere_trainer_set, name.encode(), _describe([array]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a checkpoint of the weights, the state, the learning rate and the count of steps.

        The checkpoint is one safetensors file of whole tensors, so it loads on any mesh. It appears
        whole or not at all, so a failure leaves an earlier file as it was.

        Args:
            path: The file to write. On a mesh, only rank 0 opens it.

        Raises:
            Error: If the file cannot be written.
        """
        self._call(library.sphere_trainer_save, self._encode(path))

    def load(self, path: str | os.PathLike[str]) -> None:
        """Resumes from a checkpoint, or starts anew from a file of weights.

        Args:
            path: A checkpoint that `save` wrote, or another safetensors file that holds exactly the
                weights, by their names. With the latter, the state and the count of steps start
                from 0.

        Raises:
            Error: If the file is cut short, is corrupt or does not fit the graph. The trainer is
                then unchanged.
        """
        self._call(library.sphere_trainer_load, self._encode(path))

    def kfac_report(self) -> str:
        """Returns text about each layer under K-FAC: its memory, its times and its matrices.

        The wording may change between releases.

        Raises:
            Error: If the trainer was made without `kfac=True`.
        """
        text = ctypes.c_char_p()
        with self._lock:
            check(library.sphere_trainer_kfac_report(self._handle, ctypes.byref(text)))
            return (text.value or b"").decode(errors="replace")

    def export_inverses(self) -> Array:
        """Returns the inverses of all of K-FAC's factors, as one flat array of `float64`.

        The layers come in the order of the graph. Each has `A_inv` for each of its groups, and then
        `G_inv` for each. A group of a spectral convolution has one for each band of degrees. A
        matrix is packed as its lower triangle, column by column. On a mesh, every rank gets the
        whole array.
        """
        count = ctypes.c_size_t()
        self._call(library.sphere_trainer_count_inverses, ctypes.byref(count))
        numbers = np.empty(count.value)
        self._call(library.sphere_trainer_export_inverses, *_point_to(numbers))
        return numbers

    def import_inverses(self, inverses: object) -> None:
        """Makes K-FAC use the given inverses, until the next step that refreshes them.

        Step 0 always refreshes them.

        Args:
            inverses: A flat array of floats, laid out as by `export_inverses`. On a mesh, every
                rank gives the same, whole array.

        Raises:
            Error: If the array has the wrong length, is not finite, or differs between ranks.
        """
        with _failing_together(self._communicator):
            given = np.asarray(inverses)
            if given.ndim != 1 or given.dtype.kind != "f":
                raise Error(
                    "expected the inverses as a flat array of floats, "
                    f"but got {given.dtype}{list(given.shape)}"
                )
            numbers = np.ascontiguousarray(given, np.float64)
        self._call(library.sphere_trainer_import_inverses, *_point_to(numbers))

    def explain(self) -> str:
        """Returns the plan of a step as text, as `Program.explain` does for a program."""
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


def _to_held(value: Any, info: TensorInfo) -> Array:
    """A weight of 16 bits is held in `float32`, but may be given as the graph declares it."""
    with suppress(AttributeError, BufferError, RuntimeError, TypeError, ValueError):
        array = value if isinstance(value, np.ndarray | np.generic) else view_on_cpu(value)
        value = widen(array) if info.dtype == np.float32 else array
    return _to_array(value, info)


def _cut(whole: object, info: TensorInfo) -> Array:
    """Returns this rank's part of a whole weight."""
    array = _to_held(whole, info)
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
    limit = 2 ** (8 if info.dtype == bfloat16 else np.finfo(info.dtype.name).nmant + 1)
    if array.size and max(int(array.max()), -int(array.min())) > limit:
        name = get_type_name(info.dtype)
        raise Error(f"input '{info.name}' has integers that {name} cannot hold exactly")
    return make_array(array, info.dtype)
