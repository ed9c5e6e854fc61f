"""Finds out whether sphere can run a node of a traced graph, by translating it as a trial."""

import operator
from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from sphere.torch._capture.constants import (
    MOST_CONSTANTS,
    count_stored,
    is_integer,
    list_index_places,
)
from sphere.torch._capture.draft import TOO_MANY_INDICES, UnsupportedError
from sphere.torch._capture.indices import depends_on_data
from sphere.torch._capture.layouts import check_layout, make_zeros
from sphere.torch._capture.nodes import SYMBOLIC, list_tensors
from sphere.torch._capture.recorder import Recorder, faking


def _list_size_symbols(graph: torch.fx.Graph) -> set[object]:
    """Returns the symbols in the shapes of the graph's inputs.

    A program is compiled for each value of these. Any other symbolic integer may change in every
    call, and so must not become a constant of a program.
    """
    inputs = [x for node in graph.find_nodes(op="placeholder") for x in list_tensors(node)]
    return {symbol for x in inputs for symbol in free_symbols(x.shape)}


def _guess(number: Any) -> Any:
    """Returns the value that `number` had in the traced call, without adding a guard on it."""
    if not isinstance(number, SYMBOLIC):
        return number
    if number.node.hint is None:
        raise UnsupportedError("a size depends on the data")
    return number.node.hint


def _make_example(traced: object, sizes: Collection[object]) -> object:
    if isinstance(traced, SYMBOLIC) and any(each not in sizes for each in free_symbols(traced)):
        _guess(traced)
        raise UnsupportedError("it depends on a number that changes from call to call")
    if isinstance(traced, (*SYMBOLIC, int, float)):
        return _guess(traced)
    if not isinstance(traced, Tensor) or traced.layout != torch.strided:
        raise UnsupportedError("an operand is not a dense tensor")
    shape, strides = (list(map(_guess, each)) for each in (traced.shape, traced.stride()))
    if any(symbol not in sizes for symbol in free_symbols(traced.shape)):
        raise UnsupportedError("it depends on a number that changes from call to call")
    return torch.empty_strided(shape, strides, dtype=traced.dtype, device=traced.device)


def _list_used(node: Node, results: Any) -> list[Tensor]:
    if isinstance(results, Tensor):
        return [results]
    used = [results[x.args[1]] for x in node.users if x.target is operator.getitem and x.users]
    return [y for y in used if y is not None]


def _check_devices(nodes: Iterable[Node]) -> None:
    tensors = [x for node in nodes for x in list_tensors(node)]
    # Indices may be on the CPU for a tensor on a GPU.
    if len({x.device for x in tensors if not is_integer(x)}) > 1:
        raise UnsupportedError("its operands are on different devices")
    if any(x.device.type not in ("cpu", "cuda") for x in tensors):
        raise UnsupportedError("an operand is not on the CPU or a GPU")


class Trials:
    """Tries the nodes of one graph, which must come in their order.

    Without `takes_indices`, the contents of no integer operand count as known.
    """

    def __init__(self, graph: torch.fx.Graph, takes_indices: bool) -> None:
        self._sizes, self._takes_indices = _list_size_symbols(graph), takes_indices
        # The nodes that are computed while a program is built. Those that are fixed depend on no
        # operand of it, and the others on its indices.
        self.folded: set[Node] = set()
        self._fixed: set[Node] = set()

    def find_obstacle(self, node: Node) -> str | None:
        """Returns the reason why `node` must stay with PyTorch, or None if sphere can run it.

        The reason is a clause that can follow "because".
        """
        try:
            self._try(node)
        except UnsupportedError as reason:
            return str(reason)
        # Whatever else goes wrong in the trial, PyTorch can still run the op.
        except Exception:
            return "sphere does not support this op with these arguments"
        return None

    def _try(self, node: Any) -> None:
        if not isinstance(node.target, torch._ops.OpOverload) or not list_tensors(node):
            raise UnsupportedError("sphere has no such op")
        _check_devices([node, *(x for x in node.all_input_nodes if x not in self._fixed)])
        with faking():
            recorder = Recorder()
            examples = {x: self._add_operand(recorder, node, x) for x in node.all_input_nodes}
            args, kwargs = map_arg((node.args, node.kwargs), examples.__getitem__)
            with recorder:
                results = node.target(*args, **kwargs)
            if isinstance(results, Tensor) and recorder.is_constant(results):
                self._note_folded(node, results)
                return
            for y in _list_used(node, results):
                recorder.read(y)
            check_layout(node, args, kwargs, results)

    def _note_folded(self, node: Node, result: Tensor) -> None:
        if count_stored(result) > MOST_CONSTANTS:
            raise UnsupportedError(TOO_MANY_INDICES)
        self.folded.add(node)
        if all(x in self._fixed for x in node.all_input_nodes if list_tensors(x)):
            self._fixed.add(node)

    def _add_operand(self, recorder: Recorder, node: Node, operand: Node) -> object:
        x = _make_example(operand.meta.get("val"), self._sizes)
        if not isinstance(x, Tensor):
            return x
        if operand not in self._fixed:
            if not is_integer(x):
                recorder.add_input(operand.name, x)
                return x
            self._check_indices(node, operand, x)
        # Any contents will do for a trial, and 0 is an index into every axis.
        return recorder.add_constant(make_zeros(x, "cpu"), x)

    def _check_indices(self, node: Node, operand: Node, example: Tensor) -> None:
        """Refuses integers that would too often call for a new program."""
        places = list_index_places(node.target)
        others = tree_leaves([x for i, x in enumerate(node.args) if i not in places])
        if any(x is operand for x in others) and not all(map(is_integer, list_tensors(node))):
            raise UnsupportedError(f"sphere has no tensors of {example.dtype}")
        if depends_on_data(operand) or not self._takes_indices:
            raise UnsupportedError("its indices change from call to call")
        if count_stored(example) > MOST_CONSTANTS:
            raise UnsupportedError(TOO_MANY_INDICES)
