"""A graph's values and boundary, and ops by name. `Graph` adds a method for each model op."""

import ctypes
import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sphere import _attributes as spell
from sphere._library import (
    TYPE_COMPLEX,
    TYPE_FLOAT,
    Error,
    Info,
    Location,
    check,
    destroy_with,
    library,
)
from sphere._program import Program, _describe, compile, describe_type

_PACKAGE = str(Path(__file__).parent) + os.sep


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the graph that returned it. A float beside one in arithmetic is broadcast."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _graph: "Builder" = field(repr=False)
    _id: int = field(repr=False)

    def _combine(self, name: str, *operands: "Value | float") -> "Value":
        graph = self._graph
        return graph.op(
            name, *(x if isinstance(x, Value) else graph.fill(x, self) for x in operands)
        )

    def __neg__(self) -> "Value":
        return self._combine("arith.negf", self)

    def __add__(self, other: "Value | float") -> "Value":
        return self._combine("arith.addf", self, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self._combine("arith.subf", self, other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self._combine("arith.mulf", self, other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self._combine("arith.divf", self, other)

    def __rsub__(self, other: float) -> "Value":
        return self._combine("arith.subf", other, self)

    def __rtruediv__(self, other: float) -> "Value":
        return self._combine("arith.divf", other, self)

    __radd__ = __add__
    __rmul__ = __mul__


def _locate_caller() -> Location:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return (
        Location(os.fsencode(frame.f_code.co_filename), frame.f_lineno, 1) if frame else Location()
    )


def _encode(text: str) -> bytes:
    if "\0" in text:
        raise Error(f"{text!r} has a null character")
    return text.encode()


class Builder:
    def __init__(self) -> None:
        self._handle = ctypes.c_void_p()
        check(library.sphere_graph_create(ctypes.byref(self._handle)))
        destroy_with(self, library.sphere_graph_destroy, self._handle)

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Value:
        """Adds an argument of float32, float64, complex64 or complex128."""
        extents = (ctypes.c_int64 * len(shape))(*shape)
        info = Info(_encode(name), describe_type(np.dtype(dtype)), len(shape), extents)
        return self._add(library.sphere_graph_add_input, ctypes.byref(info))

    def output(self, name: str, value: Value) -> None:
        self._call(library.sphere_graph_add_output, _encode(name), self._identify(value))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        """Copies the values."""
        array = np.asarray(values, dtype)
        array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
        return self._add(library.sphere_graph_add_constant, _describe([array]))

    def fill(self, number: complex, like: Value) -> Value:
        """`number` everywhere, with the shape and the type of `like`."""
        scalar = np.array([number], like.dtype)
        if like.dtype.kind != "c":
            return self.broadcast(self.constant(scalar[0]), like.shape, [])
        parts = self.constant(scalar.view(scalar.real.dtype))
        return self.op("sphere.as_complex", self.broadcast(parts, (*like.shape, 2), [-1]))

    def broadcast(self, x: Value, shape: Sequence[int], axes: Sequence[int]) -> Value:
        return self._model_op(
            "broadcast", x, shape=spell.integers(shape), axes=spell.integers(axes)
        )

    def op(self, name: str, *operands: Value, attributes: str = "") -> Value:
        """Any op by name, such as "math.tanh". `attributes` is the inside of an MLIR dictionary."""
        ids = (ctypes.c_int64 * len(operands))(*map(self._identify, operands))
        return self._add(
            library.sphere_graph_add_op, _encode(name), ids, len(ids), _encode(attributes)
        )

    def mesh(self, axes: Mapping[str, int]) -> None:
        sizes = ", ".join(f"{spell.word(axis)} = {spell.integer(n)}" for axis, n in axes.items())
        self._call(library.sphere_graph_set_mesh, _encode(sizes))

    def shard_input(self, name: str, sharding: str) -> None:
        """A sharding is what follows the mesh in the attribute: "[{}, {polar}, {azimuth}]"."""
        self._call(library.sphere_graph_shard_input, _encode(name), _encode(sharding))

    def shard_output(self, name: str, sharding: str) -> None:
        self._call(library.sphere_graph_shard_output, _encode(name), _encode(sharding))

    def text(self) -> str:
        """The graph as the text of an `.mlir` file."""
        text = ctypes.c_char_p()
        check(library.sphere_graph_print(self._handle, ctypes.byref(text)))
        return (text.value or b"").decode()

    def compile(self, **options: Any) -> Program:
        """Takes the options of `sphere.compile`."""
        return compile(self.text(), **options)

    def __reduce__(self) -> Any:
        raise TypeError("a sphere.Graph cannot be copied or pickled; keep its text")

    def _identify(self, value: Value) -> int:
        if not isinstance(value, Value) or value._graph is not self:
            raise Error(f"expected a value of this graph, but got {value!r}")
        return value._id

    def _model_op(self, name: str, /, *operands: Value | None, **attributes: str | None) -> Value:
        given = (operand for operand in operands if operand is not None)
        return self.op(f"sphere.{name}", *given, attributes=spell.join(**attributes))

    def _call(self, function: Any, *arguments: object) -> None:
        check(function(self._handle, *arguments, _locate_caller()))

    def _add(self, function: Any, *arguments: object) -> Value:
        number, info = ctypes.c_int64(), Info()
        check(function(self._handle, *arguments, _locate_caller(), ctypes.byref(number)))
        check(library.sphere_graph_get_type(self._handle, number, ctypes.byref(info)))
        family = {TYPE_FLOAT: "float", TYPE_COMPLEX: "complex"}.get(info.dtype.code)
        dtype = np.dtype(f"{family}{info.dtype.bits}" if family else bool)
        return Value(tuple(info.shape[: info.ndim]), dtype, self, number.value)
