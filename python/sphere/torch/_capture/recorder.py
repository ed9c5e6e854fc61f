"""Builds a graph of sphere by running PyTorch's ops on fake tensors, and translating each call.

The fake results say what shapes, types and strides eager PyTorch would give.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from sphere import Graph, Value
from sphere.torch._capture.decompositions import correct_types, list_decompositions
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import Parts, UnsupportedError, invert, join, permute, split
from sphere.torch._capture.translate import Translation, has_rule
from sphere.torch._compiled import NUMPY_TYPES


def find_memory_order(x: Tensor) -> list[int] | None:
    """Returns the axes of `x` in the order of its memory, from the slowest to the fastest.

    Returns None if the elements overlap or have gaps between them.
    """
    if x.is_contiguous():
        return list(range(x.dim()))
    order = sorted(range(x.dim()), key=lambda axis: -x.stride(axis))
    return order if x.permute(order).is_contiguous() else None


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


class Recorder(TorchDispatchMode):
    """A dispatch mode that adds each op to a graph. Use it within `faking`.

    An op that sphere cannot run raises only when a result that depends on it is read.
    """

    def __init__(self) -> None:
        super().__init__()
        self._graph = Draft()
        # Tensors hash by identity, so each fake tensor has an entry of its own.
        self._known: dict[Tensor, Parts | UnsupportedError] = {}

    def add_input(self, name: str, x: Tensor, order: Sequence[int] | None = None) -> None:
        """Adds an argument for `x` to the graph, which takes it as `x.permute(order)`."""
        if x.dtype not in NUMPY_TYPES:
            raise UnsupportedError("an operand does not hold floats of 16 to 64 bits")
        axes = list(order or range(x.dim()))
        given = self._graph.input(name, [x.shape[axis] for axis in axes], NUMPY_TYPES[x.dtype])
        self._known[x] = permute(self._graph, split(self._graph, given), invert(axes))

    def read(self, y: Tensor, order: Sequence[int] | None = None) -> Value:
        """Returns the graph's value for `y.permute(order)`."""
        parts = self._known[y]
        if isinstance(parts, UnsupportedError):
            raise parts
        return join(self._graph, permute(self._graph, parts, order) if order else parts)

    def finish(self, results: Sequence[Value]) -> Graph:
        return self._graph.finish({f"output{i}": y for i, y in enumerate(results)})

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if op._schema.is_mutable:
            raise UnsupportedError("it works in place")
        results = correct_types(op, args, op(*args, **options))
        examples = [y for y in tree_leaves(results) if isinstance(y, Tensor)]
        if not examples:
            return results
        try:
            values = self._translate(op, args, options, results)
        except UnsupportedError as reason:
            values = [reason] * len(examples)
        self._known.update(zip(examples, values, strict=True))
        return results

    def _translate(self, op: Any, args: Any, options: Any, results: Any) -> list[Any]:
        examples = results if isinstance(results, list | tuple) else [results]
        if has_rule(op) and not op._can_decompose():
            given = tree_map_only(Tensor, self._find, (args, options))
            try:
                made = Translation(self._graph, op, results).apply(*given)
            except UnsupportedError:
                raise
            except Exception as error:
                raise UnsupportedError(
                    "sphere does not support this op with these arguments"
                ) from error
            values = made if isinstance(made, list) else [made]
        else:
            with self:
                made = list_decompositions().get(op, op.decompose)(*args, **options)
                if made is NotImplemented:
                    raise UnsupportedError("sphere has no such op")
                pairs = zip(
                    made if isinstance(made, list | tuple) else [made], examples, strict=True
                )
                rounded = [_round_like(x, y) for x, y in pairs]
            values = list(map(self._known.get, rounded))
        return [
            _check(value, y) for value, y in zip(values, examples, strict=True) if y is not None
        ]

    def _find(self, x: Tensor) -> Parts:
        parts = self._known.get(x, UnsupportedError("it reads a constant tensor"))
        if isinstance(parts, UnsupportedError):
            raise parts
        return parts


def _round_like(x: Any, example: Any) -> Any:
    is_wider = x is not None and example is not None and x.dtype != example.dtype
    return x.to(example.dtype) if is_wider else x


def _check(parts: Parts | UnsupportedError | None, example: Tensor) -> Parts | UnsupportedError:
    if isinstance(parts, UnsupportedError):
        return parts
    element = NUMPY_TYPES[example.dtype.to_real()] if example.dtype in NUMPY_TYPES else None
    expected = [(example.shape, element)] * (1 + example.is_complex())
    if parts is None or element is None or [(x.shape, x.dtype) for x in parts] != expected:
        return UnsupportedError("it changes the type of its elements")
    return parts
