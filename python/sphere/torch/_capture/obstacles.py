"""Finds out whether sphere can run a node of a traced graph, by translating it as a trial."""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from sphere.torch._capture.parts import UnsupportedError
from sphere.torch._capture.recorder import Recorder, faking

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def list_tensors(node: Node) -> list[Tensor]:
    return [y for y in tree_leaves(node.meta.get("val")) if isinstance(y, Tensor)]


def list_size_symbols(graph: torch.fx.Graph) -> set[object]:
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


def _try(node: Any, sizes: Collection[object], devices: Sequence[str]) -> None:
    if not isinstance(node.target, torch._ops.OpOverload) or not list_tensors(node):
        raise UnsupportedError("sphere has no such op")
    places = {x.device for each in (node, *node.all_input_nodes) for x in list_tensors(each)}
    if len(places) > 1:
        raise UnsupportedError("its operands are on different devices")
    if places.pop().type not in devices:
        raise UnsupportedError("an operand is not on the CPU or a GPU")
    with faking():
        recorder = Recorder()
        examples = {x: _make_example(x.meta.get("val"), sizes) for x in node.all_input_nodes}
        for i, example in enumerate(examples.values()):
            if isinstance(example, Tensor):
                recorder.add_input(f"x{i}", example)
        args, kwargs = map_arg((node.args, node.kwargs), examples.__getitem__)
        with recorder:
            results = node.target(*args, **kwargs)
        for y in tree_leaves(results):
            if y is not None:
                recorder.read(y)


def find_obstacle(
    node: Node, sizes: Collection[object] = (), devices: Sequence[str] = ("cpu", "cuda")
) -> str | None:
    """Returns the reason why `node` must stay with PyTorch, or None if sphere can run it.

    The reason is a clause that can follow "because". `sizes` comes from `list_size_symbols`.
    """
    try:
        _try(node, sizes, devices)
    except UnsupportedError as reason:
        return str(reason)
    # Whatever else goes wrong in the trial, PyTorch can still run the op.
    except Exception:
        return "sphere does not support this op with these arguments"
    return None
