"""The base of `Graph`: its inputs, outputs and constants, and a way to add any op by name."""

import ctypes
import inspect
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sphere import _attributes as spell
from sphere._compile import compile
from sphere._library import (
    Error,
    Info,
    Location,
    check,
    destroy_with,
    library,
)
from sphere._program import Program, _describe
from sphere._types import describe_type, make_array, read_type, spell_type, to_dtype

_PACKAGE = str(Path(__file__).parent) + os.sep


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a `Graph` that is being built. It has a shape and a type, but no numbers yet.

    The methods of a graph return values and take them as operands. A value can be used only in the
    graph that made it.

    The operators `+`, `-`, `*` and `/` add an elementwise op to that graph. Each side is a real or
    complex value, or a number. Two values must have the same precision, and the same shape unless
    one is a scalar. Use `Graph.broadcast` to give others the same shape. `abs`, `real`, `imag` and
    `conj` work as they do on a NumPy array.

    Attributes:
        shape: The extents of the tensor's axes. On a mesh, this is the shape of the whole tensor.
        dtype: The NumPy type of its elements. The result of a comparison has the type `bool`.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _graph: "Builder" = field(repr=False)
    _id: int = field(repr=False)

    def _combine(self, name: str, *operands: "Value | complex") -> "Value":
        return self._graph.op(name, *map(self._make_operand, operands))

    def _make_operand(self, other: "Value | complex") -> "Value":
        if isinstance(other, Value):
            return other
        if np.ndim(other) > 0 or not (self.dtype.kind == "c" or np.iscomplexobj(other)):
            return self._graph.fill(other, self)
        bits = 64 if self.dtype in (np.float64, np.complex128) else 32
        dtype = f"complex{2 * bits}" if np.iscomplexobj(other) else f"float{bits}"
        return self._graph.constant(other, dtype)

    @property
    def real(self) -> "Value":
        """The real part of each element."""
        return self._combine("sphere.real", self)

    @property
    def imag(self) -> "Value":
        """The imaginary part of each element, which is zero for a real tensor."""
        return self._combine("sphere.imag", self)

    def conj(self) -> "Value":
        """Returns the complex conjugate of each element."""
        return self._combine("sphere.conj", self)

    def astype(self, dtype: DTypeLike) -> "Value":
        """Returns this tensor in another type, rounded to the nearest numbers of that type.

        Args:
            dtype: `float32`, `float64`, `float16`, `sphere.bfloat16`, `complex64` or `complex128`.
                A complex tensor takes only the last two.
        """
        wanted = to_dtype(dtype)
        if wanted == self.dtype:
            return self
        if wanted.kind == "c":
            x = self if self.dtype.kind == "c" else self.astype(np.finfo(wanted).dtype)
            parts = (part.astype(np.finfo(wanted).dtype) for part in (x.real, x.imag))
            return self._combine("sphere.complex", *parts)
        spelt = f"type = {spell_type(wanted)}"
        if wanted.itemsize == self.dtype.itemsize == 2:
            return self.astype(np.float32).astype(wanted)
        name = "extf" if wanted.itemsize > self.dtype.itemsize else "truncf"
        name = "uitofp" if self.dtype == bool else name
        return self._graph.op(f"arith.{name}", self, attributes=spelt)

    def __abs__(self) -> "Value":
        return self._combine("math.absf", self)

    def __neg__(self) -> "Value":
        return self._combine("arith.negf", self)

    def __add__(self, other: "Value | complex") -> "Value":
        return self._combine("arith.addf", self, other)

    def __sub__(self, other: "Value | complex") -> "Value":
        return self._combine("arith.subf", self, other)

    def __mul__(self, other: "Value | complex") -> "Value":
        return self._combine("arith.mulf", self, other)

    def __truediv__(self, other: "Value | complex") -> "Value":
        return self._combine("arith.divf", self, other)

    def __rsub__(self, other: complex) -> "Value":
        return self._combine("arith.subf", other, self)

    def __rtruediv__(self, other: complex) -> "Value":
        return self._combine("arith.divf", other, self)

    __radd__ = __add__
    __rmul__ = __mul__


def _locate_caller() -> Location:
    """Returns the innermost line outside this package, at which an error in the op is reported."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return (
        Location(os.fsencode(frame.f_code.co_filename), frame.f_lineno, 1) if frame else Location()
    )


def _encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise Error(f"expected a name or other text as a string, but got {text!r}")
    if "\0" in text:
        raise Error(f"expected text without a null character, but got {text!r}")
    return text.encode()


class Builder:
    """The methods of `Graph` that are not generated from the definitions of the model ops."""

    def __init__(self) -> None:
        self._handle = ctypes.c_void_p()
        check(library.sphere_graph_create(ctypes.byref(self._handle)))
        destroy_with(self, library.sphere_graph_destroy, self._handle)

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Value:
        """Adds an argument to the graph.

        Args:
            name: The name by which a call of the program may pass it.
            shape: Its extents, which are fixed. On a mesh, give those of the whole tensor.
            dtype: `float32`, `float64`, `float16`, `sphere.bfloat16`, `complex64` or `complex128`.

        Returns:
            The argument's value. A program takes its arguments in the order of these calls.
        """
        extents = (ctypes.c_int64 * len(shape))(*shape)
        info = Info(_encode(name), describe_type(to_dtype(dtype)), len(shape), extents)
        return self._add(library.sphere_graph_add_input, ctypes.byref(info))

    def output(self, name: str, value: Value) -> None:
        """Makes a value a result of the graph.

        A program returns its results in the order of these calls.

        Args:
            name: The name of the result, as `Program.outputs` shows it.
            value: A value of this graph.
        """
        self._call(library.sphere_graph_add_output, _encode(name), self._identify(value))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        """Adds a tensor whose numbers are fixed in the graph.

        Args:
            values: An array, or anything that NumPy can turn into one. It is copied.
            dtype: The real or complex type of the constant. By default it is the type that NumPy
                gives `values`, which for Python's floats is `float64`.

        Returns:
            A value of the shape of `values`.
        """
        array = make_array(values, dtype)
        native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        array = np.require(array, native, ["C", "A"])
        return self._add(library.sphere_graph_add_constant, _describe([array]))

    def fill(self, number: complex, like: Value) -> Value:
        """Returns a tensor that holds `number` everywhere, and has the shape and type of `like`."""
        scalar = make_array([number], like.dtype)
        if scalar.ndim != 1:
            raise Error(
                f"expected a single number, but got an array of shape {scalar.shape[1:]};"
                " Graph.constant turns an array into a value"
            )
        return self.broadcast(self.constant(scalar.reshape(())), like.shape, [])

    def broadcast(self, x: Value, shape: Sequence[int], axes: Sequence[int]) -> Value:
        """Repeats a tensor along new axes, or permutes its axes.

        Elementwise ops need operands of equal shapes, so this is how one number for each channel,
        or for each ring, meets a field.

        Args:
            x: The tensor to repeat.
            shape: The shape of the result.
            axes: For each axis of `x`, the axis of the result that it becomes. The two must have
                the same extent. A negative axis counts from the end.

        Returns:
            A value of the shape `shape`.
        """
        return self._model_op(
            "broadcast", x, shape=spell.integers(shape), axes=spell.integers(axes)
        )

    def op(self, name: str, *operands: Value, attributes: str = "") -> Value:
        """Adds an op by its MLIR name. Use it for the elementwise ops, which have no methods.

        Args:
            name: The op's full name, such as `"math.tanh"` or `"arith.maximumf"`.
            *operands: Its operands, which are values of this graph.
            attributes: Its attributes, as the text between the braces of an MLIR dictionary. For
                `"arith.cmpf"`, write `"predicate = N"`, where N is 1 for `==`, 2 for `>`, 3 for
                `>=`, 4 for `<`, 5 for `<=` and 13 for `!=`.

        Returns:
            The op's result, whose shape and type are inferred.

        Raises:
            Error: If sphere has no such op, or the operands or attributes do not suit it.
        """
        ids = self._identify_all(operands)
        return self._add(
            library.sphere_graph_add_op, _encode(name), ids, len(ids), _encode(attributes)
        )

    def call(self, callee: "Builder", *operands: Value) -> Any:
        """Runs another graph on some values, as a function.

        Args:
            callee: The graph. One copy of it is kept as it is now, however often it is called.
            *operands: Its inputs, in order.

        Returns:
            Its output, or a tuple if it has several.
        """
        if not isinstance(callee, Builder):
            raise Error(f"expected a sphere.Graph to call, but got {callee!r}")
        ids = self._identify_all(operands)
        results = (ctypes.c_int64 * library.sphere_graph_output_count(callee._handle))()
        check(
            library.sphere_graph_add_call(
                self._handle, callee._handle, ids, len(ids), _locate_caller(), results, len(results)
            )
        )
        return self._wrap_results(results)

    def loop(
        self,
        trips: int,
        step: Callable[..., Value | Sequence[Value]],
        *state: Value,
        over: Sequence[Value] = (),
    ) -> Any:
        """Adds a loop that applies `step` to a state, again and again.

        Unlike a Python loop around the graph's methods, it stays a loop in the program, so its
        length does not add to the time of a compile.

        Args:
            trips: How often the step is applied.
            step: A function that is called once, to add the ops of one trip. It gets the state, and
                then the trip's entries of `over`, and may use any earlier value too. It returns the
                next state. Any further values that it returns are collected from all trips.
            *state: The values from which the first trip starts.
            over: Tensors whose first axis has an entry for each trip, such as a forcing.

        Returns:
            The last state, and then the collected values, each with a new first axis of the trips.
            That is one value, or a tuple if there are several.
        """
        if not 0 <= operator.index(trips) < 2**63:
            raise Error(f"a loop has from 0 to 2^31 trips, but got {trips}")
        carried, stacks = self._identify_all(state), self._identify_all(over)
        ids = (ctypes.c_int64 * (len(carried) + len(stacks)))()
        where = _locate_caller()
        check(
            library.sphere_graph_begin_loop(
                self._handle, trips, carried, len(carried), stacks, len(stacks), where, ids
            )
        )
        try:
            yielded = self._identify_all(step(*map(self._wrap, ids)))
            results = (ctypes.c_int64 * len(yielded))()
            check(
                library.sphere_graph_end_loop(self._handle, yielded, len(yielded), where, results)
            )
        except BaseException:
            check(library.sphere_graph_cancel_loop(self._handle))
            raise
        return self._wrap_results(results)

    def mesh(self, axes: Mapping[str, int]) -> None:
        """Declares the mesh of ranks on which the graph runs. Do so before you shard anything.

        Args:
            axes: The name of each axis of the mesh and its number of ranks, as in
                `{"polar": 2, "azimuth": 3}`. Ranks are numbered with the last axis varying fastest.
                The option `mesh` of `compile` can override the sizes.
        """
        sizes = ", ".join(f"{spell.word(axis)} = {spell.integer(n)}" for axis, n in axes.items())
        self._call(library.sphere_graph_set_mesh, _encode(sizes))

    def shard_input(self, name: str, sharding: str) -> None:
        """Says how an argument is split among the ranks of the `mesh`.

        An argument without a sharding is whole on every rank.

        Args:
            name: The name that was given to `input`.
            sharding: One entry in braces for each axis of the tensor, which names the mesh axes
                that split it. `"[{}, {polar}, {azimuth}]"` keeps the first axis whole, and splits
                the other two evenly. `{polar at [0, 3, 10]}` splits an axis at the given
                boundaries, and `{polar by work}` splits the orders of harmonic coefficients into
                shards of equal work. This is the text after the mesh's name in a
                `#sphere.sharding`.
        """
        self._call(library.sphere_graph_shard_input, _encode(name), _encode(sharding))

    def shard_output(self, name: str, sharding: str) -> None:
        """Says how a result is split among the ranks of the `mesh`.

        For a result without a sharding, the compiler chooses one, which `Program.outputs` reports.

        Args:
            name: The name that was given to `output`.
            sharding: The sharding, written as for `shard_input`.
        """
        self._call(library.sphere_graph_shard_output, _encode(name), _encode(sharding))

    def text(self) -> str:
        """Returns the graph as MLIR text, which `compile`, `Trainer` and `sphere-run` take."""
        text = ctypes.c_char_p()
        check(library.sphere_graph_print(self._handle, ctypes.byref(text)))
        return (text.value or b"").decode()

    def compile(self, **options: Any) -> Program:
        """Compiles the graph into a `Program`. The options are those of `sphere.compile`."""
        return compile(self.text(), **options)

    def __reduce__(self) -> Any:
        raise TypeError("a sphere.Graph cannot be copied or pickled; keep its text() instead")

    def _identify(self, value: Value) -> int:
        if not isinstance(value, Value) or value._graph is not self:
            raise Error(
                f"expected a value of this graph, but got {value!r}; the graph's methods make"
                " values, as fill does from a number and constant from an array"
            )
        return value._id

    def _identify_all(self, values: Value | Sequence[Value]) -> "ctypes.Array[ctypes.c_int64]":
        listed = values if isinstance(values, Sequence) else [values]
        return (ctypes.c_int64 * len(listed))(*map(self._identify, listed))

    def _model_op(self, name: str, /, *operands: Value | None, **attributes: str | None) -> Value:
        given = (operand for operand in operands if operand is not None)
        return self.op(f"sphere.{name}", *given, attributes=spell.join(**attributes))

    def _call(self, function: Any, *arguments: object) -> None:
        check(function(self._handle, *arguments, _locate_caller()))

    def _add(self, function: Any, *arguments: object) -> Value:
        number = ctypes.c_int64()
        check(function(self._handle, *arguments, _locate_caller(), ctypes.byref(number)))
        return self._wrap(number.value)

    def _wrap_results(self, numbers: "ctypes.Array[ctypes.c_int64]") -> Any:
        values = tuple(map(self._wrap, numbers))
        return values[0] if len(values) == 1 else values

    def _wrap(self, number: int) -> Value:
        info = Info()
        check(library.sphere_graph_get_type(self._handle, number, ctypes.byref(info)))
        return Value(tuple(info.shape[: info.ndim]), read_type(info.dtype), self, number)
