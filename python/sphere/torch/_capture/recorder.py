"""Builds a graph of sphere by running PyTorch's ops on fake tensors, and translating each call.

The fake results say what shapes, types and strides eager PyTorch would give.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor, FakeTensorMode
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from sphere import Graph, Value
from sphere.torch._capture import constants, rules  # noqa: F401  Importing `rules` registers them.
from sphere.torch._capture.decompositions import correct_types, list_decompositions
from sphere.torch._capture.draft import Draft, UnsupportedError
from sphere.torch._capture.parts import (
    Parts,
    convert,
    find_element,
    invert,
    join,
    permute,
    split,
)
from sphere.torch._capture.translation import Translation, has_rule
from sphere.torch._compiled import NUMPY_TYPES

# The type in which a mask enters and leaves a stretch, which is the smallest that a graph has.
STRETCH_MASK = torch.bfloat16
_BAD_ARGUMENTS = "sphere does not support this op with these arguments"


@contextmanager
def faking() -> Iterator[None]:
    """Makes new tensors fake, and turns off autograd, autocast and other dispatch modes."""
    with (
        _disable_current_modes(),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
        FakeTensorMode(),
    ):
        yield


def fake(x: Any) -> Any:
    """Returns a tensor like `x`, within `faking`. Anything else is returned as it is."""
    if not isinstance(x, Tensor):
        return x
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)


class Recorder(TorchDispatchMode):
    """A dispatch mode that adds each op to a graph. Use it within `faking`.

    An op that sphere cannot run raises only when a result that depends on it is read.
    """

    def __init__(self, is_exporting: bool = False) -> None:
        super().__init__()
        self._graph = Draft(None if is_exporting else constants.MOST_CONSTANTS)
        self._decompositions = list_decompositions(is_exporting)
        self._mask_type = torch.float32 if is_exporting else STRETCH_MASK
        self._is_exporting = is_exporting
        # Tensors hash by identity, so each fake tensor has an entry of its own.
        self._known: dict[Tensor, Parts | UnsupportedError] = {}
        self._constants: dict[Tensor, Tensor] = {}

    def add_input(self, name: str, x: Tensor, order: Sequence[int] | None = None) -> None:
        """Adds an argument for `x` to the graph, which takes it as `x.permute(order)`."""
        dtype = self._mask_type if x.dtype == torch.bool else x.dtype
        if dtype not in NUMPY_TYPES:
            raise UnsupportedError(f"sphere has no tensors of {dtype}")
        axes = list(order or range(x.dim()))
        given = self._graph.input(name, [x.shape[axis] for axis in axes], NUMPY_TYPES[dtype])
        self._known[x] = permute(
            self._graph, convert(split(self._graph, given), x.dtype), invert(axes)
        )

    def add_constant(self, contents: Tensor, example: Tensor | None = None) -> Tensor:
        """Returns `example`, or else a new fake tensor, which from now on stands for `contents`."""
        x = fake(contents) if example is None else example
        with _disable_current_modes():
            self._constants[x] = contents.detach().cpu()
        return x

    def is_constant(self, y: Tensor) -> bool:
        return y in self._constants

    def read(self, y: Tensor, order: Sequence[int] | None = None) -> Value:
        """Returns the graph's value for `y.permute(order)`."""
        parts = self._find(y)
        parts = permute(self._graph, parts, order) if order else parts
        return join(
            self._graph, convert(parts, self._mask_type if y.dtype == torch.bool else y.dtype)
        )

    def finish(self, results: Sequence[Value]) -> Graph:
        return self._graph.finish({f"output{i}": y for i, y in enumerate(results)})

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if op._schema.is_mutable:
            raise _blame(op, UnsupportedError("it works in place"))
        if op is torch.ops.aten._local_scalar_dense.default and self.is_constant(args[0]):
            return constants.fold(op, [self._constants[args[0]]], {})
        try:
            results = correct_types(op, args, op(*args, **options))
        except (DataDependentOutputException, DynamicOutputShapeException) as error:
            raise _blame(op, UnsupportedError("a size depends on the data")) from error
        examples = [y for y in tree_leaves(results) if isinstance(y, Tensor)]
        try:
            if examples and not self._fold(op, args, options, examples):
                self._translate(op, args, options, results)
        except UnsupportedError as reason:
            self._known |= dict.fromkeys(examples, _blame(op, reason))
        return results

    def _fold(self, op: Any, args: Any, options: Any, examples: Sequence[Tensor]) -> bool:
        """Computes `op` now if its operands are known, unless the graph had better do that."""
        operands = [x for x in tree_leaves((args, options)) if isinstance(x, Tensor)]
        if not constants.can_fold(op) or any(self._find_constant(x) is None for x in operands):
            return False
        is_large = any(
            not constants.is_integer(y) and constants.count_stored(y) > constants.MOST_CONSTANTS
            for y in examples
        )
        if is_large and has_rule(op):
            return False
        if is_large and not self._is_exporting:
            raise UnsupportedError("it would be too large a constant")
        results = constants.fold(op, *tree_map_only(Tensor, self._find_constant, (args, options)))
        self._constants.update(zip(examples, tree_leaves(results), strict=True))
        return True

    def _translate(self, op: Any, args: Any, options: Any, results: Any) -> None:
        examples = _to_list(results)
        try:
            if has_rule(op) and not op._can_decompose():
                call = Translation(self._graph, op, args, results)
                made = call.apply(*self._prepare(op, args, options))
                values = made if isinstance(made, list) else [made]
                for value, y in zip(values, examples, strict=True):
                    if y is not None:
                        self._known[y] = _check(op, value, y)
            else:
                self._decompose(op, args, options, examples)
        except UnsupportedError:
            raise
        except Exception as error:
            raise UnsupportedError(_BAD_ARGUMENTS) from error

    def _prepare(self, op: Any, args: Any, options: Any) -> Any:
        """Returns the arguments of an op as its rule takes them."""
        given = list(args)
        for place in constants.list_index_places(op):
            given[place] = tree_map_only(Tensor, self._find_index, given[place])
        return tree_map_only(Tensor, self._find, (given, options))

    def _decompose(self, op: Any, args: Any, options: Any, examples: Sequence[Any]) -> None:
        # An error in an operand is the cause of whatever else would go wrong.
        for x in tree_leaves((args, options)):
            if isinstance(x, Tensor) and isinstance(reason := self._known.get(x), UnsupportedError):
                raise reason
        with self:
            made = self._decompositions.get(op, op.decompose)(*args, **options)
            if made is NotImplemented:
                raise UnsupportedError("sphere has no such op")
            pairs = zip(_to_list(made), examples, strict=True)
            rounded = [(_round_like(x, y), y) for x, y in pairs if y is not None]
        for x, y in rounded:
            if x in self._constants and x.shape == y.shape:
                self._constants[y] = self._constants[x]
            elif isinstance(reason := self._known.get(x), UnsupportedError):
                reason.op, self._known[y] = op, reason
            else:
                self._known[y] = _check(op, self._known.get(x), y)

    def _find_constant(self, x: Tensor) -> Tensor | None:
        # A decomposition may make a real tensor from numbers.
        return self._constants.get(x) if isinstance(x, FakeTensor) else x

    def _find_index(self, x: Tensor) -> Any:
        if (contents := self._find_constant(x)) is None:
            return x
        with _disable_current_modes():
            return contents.numpy()

    def _find(self, x: Tensor) -> Parts:
        if x not in self._known and (contents := self._find_constant(x)) is not None:
            self._known[x] = constants.add_constant(self._graph, contents)
        parts = self._known[x]
        if isinstance(parts, UnsupportedError):
            raise parts
        return parts


def _to_list(results: Any) -> Sequence[Any]:
    return results if isinstance(results, list | tuple) else [results]


def _blame(op: object, reason: UnsupportedError) -> UnsupportedError:
    reason.op = reason.op or op
    return reason


def _round_like(x: Any, example: Tensor) -> Any:
    return x.to(example.dtype) if x is not None and x.dtype != example.dtype else x


def _check(op: object, parts: Any, example: Tensor) -> Parts | UnsupportedError:
    if isinstance(parts, UnsupportedError):
        return _blame(op, parts)
    expected = [(example.shape, find_element(example.dtype))] * (1 + example.is_complex())
    if parts is None or [(x.shape, x.dtype) for x in parts] != expected:
        return _blame(op, UnsupportedError(_BAD_ARGUMENTS))
    return parts
