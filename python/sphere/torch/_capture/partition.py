"""Cuts a traced graph into the stretches that sphere runs and the ops that stay with PyTorch.

Every view that PyTorch or the user will see is made by PyTorch, so tensors share memory exactly as
they do in eager code. A stretch returns only new tensors, and repeats inside itself the views that
its ops read.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, GraphModule, Node

from sphere.torch._capture.costs import CALL, Costs
from sphere.torch._capture.nodes import get_packet, is_layer, is_view
from sphere.torch._capture.obstacles import (
    SYMBOLIC,
    find_obstacle,
    list_size_symbols,
    list_tensors,
)
from sphere.torch._capture.stretch import Stretch
from sphere.torch._compiled import NUMPY_TYPES
from sphere.torch._formula import list_ops

aten = torch.ops.aten
_QUERIES = (aten.sym_size, aten.sym_numel)
_ARITHMETIC = (aten.add, aten.sub, aten.mul, aten.div)
# The tracer turns a write into a part of a tensor into one of these, which copies the whole.
_SCATTERS = (aten.slice_scatter, aten.select_scatter, aten.as_strided_scatter, aten.index_put)
_NO_GAIN = "compiling it with its neighbours would gain nothing"


def _is_number(node: object) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), (*SYMBOLIC, int, float))


def _works_in_place(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _turn_numbers_into_tensors(graph: Graph) -> None:
    """Turns the changing numbers in arithmetic into tensors of no axes.

    In `x * step`, the step then becomes an input of the program. As a constant, each of its values
    would need a new program.
    """
    for node in list(graph.nodes):
        if get_packet(node) not in _ARITHMETIC or node.kwargs or not _is_number(node.args[-1]):
            continue
        (y,), number = list_tensors(node), node.args[-1]
        if y.dtype in NUMPY_TYPES and len(node.args) == 2 and not _is_number(node.args[0]):
            options = {
                "dtype": torch.promote_types(y.dtype.to_real(), torch.float32),
                "device": y.device,
            }
            # The number would widen a result of 16 bits that has no axes either.
            keeps_type = y.dim() > 0 or y.dtype.itemsize > 2
            if keeps_type and [x.dtype for x in list_tensors(node.args[0])] == [y.dtype]:
                with graph.inserting_before(node):
                    scalar = graph.call_function(aten.scalar_tensor.default, (number,), options)
                with y.fake_mode:
                    scalar.meta["val"] = torch.empty((), **options)
                node.target, node.args = node.target.overloadpacket.Tensor, (node.args[0], scalar)


class _Partitioner:
    """Cuts a graph in one pass over its nodes.

    The ops that sphere should run collect in the open stretch. PyTorch's ops keep their order. One
    that needs a result of the open stretch, or that works in place, closes it; any other moves
    ahead of it.
    """

    def __init__(self, module: GraphModule, tunes: bool) -> None:
        self._module, self._graph, self._tunes = module, Graph(), tunes
        self._sizes, self._costs = list_size_symbols(module.graph), Costs()
        # Views and sizes cost nothing, so they are made again wherever they are needed.
        self._free: set[Node] = set()
        # The reasons for the ops that sphere cannot run, and for those that it could.
        self._obstacles: dict[Node, str] = {}
        self._declined: dict[Node, str] = {}
        self._work: list[Node] = []
        self._gain = 0.0
        self._open: dict[Node, None] = {}
        self._outside: dict[Node, Any] = {}
        self._lines: list[str] = []
        self.stretches: dict[str, Stretch] = {}

    def run(self) -> GraphModule:
        for node in self._module.graph.nodes:
            if self._is_free(node):
                self._free.add(node)
            elif node.op == "call_function" and node.target is not operator.getitem:
                if obstacle := find_obstacle(node, self._sizes):
                    self._obstacles[node] = obstacle
                else:
                    self._work.append(node)
        self._declined = self._costs.find_losers(self._work)
        taken = set(self._work) - self._declined.keys()
        for node in self._module.graph.nodes:
            if node in self._open or node in self._outside or node in self._free:
                continue
            if node in taken:
                self._take(node)
            else:
                self._leave(node)
        held = {
            str(node.target): operator.attrgetter(str(node.target))(self._module)
            for node in self._module.graph.nodes
            if node.op in ("get_attr", "call_module")
        }
        return GraphModule(held | self.stretches, self._graph)

    def is_worth_tracing(self) -> bool:
        """Returns whether the stretches gain more than the traced graph loses to the model."""
        copies = [node for node in self._obstacles if get_packet(node) in _SCATTERS]
        return bool(self.stretches) and self._gain + CALL > 2 * self._costs.time_passes(copies)

    def describe(self, is_used: bool) -> list[str]:
        """Returns the lines of `explain`: one for each stretch, then one for PyTorch's ops."""
        declined = self._declined
        if not is_used:
            declined = dict.fromkeys(self._work, _NO_GAIN) | declined
        left = [
            f"{name} ({reason})"
            for node, reason in (self._obstacles | declined).items()
            if list_tensors(node)
            and (node in self._obstacles or get_packet(node) is not aten.clone)
            for name in _list_names(node)
        ]
        # Scripts look for "PyTorch:" to learn whether a model compiled whole.
        return self._lines * is_used + [f"PyTorch: {_count(left)}"] * bool(left)

    def _is_free(self, node: Node) -> bool:
        if node.op != "call_function":
            return False
        if node.target is operator.getitem:
            return node.args[0] in self._free
        if _is_number(node):
            is_arithmetic = all(map(_is_number, node.all_input_nodes)) and not node.is_impure()
            return is_arithmetic or get_packet(node) in _QUERIES
        return is_view(node) and not find_obstacle(node, self._sizes)

    def _take(self, node: Node) -> None:
        if self._open and _find_device(next(iter(self._open))) != _find_device(node):
            self._close()
        self._open[node] = None
        self._open |= dict.fromkeys(user for user in node.users if user.target is operator.getitem)

    def _leave(self, node: Node) -> None:
        """Leaves `node` to PyTorch, after closing the open stretch if that must run first."""
        if _works_in_place(node) or any(map(self._needs_open, node.all_input_nodes)):
            self._close()
        self._outside[node] = self._graph.node_copy(node, self._find_outside)

    def _needs_open(self, node: Node) -> bool:
        if node in self._free and node not in self._outside:
            return any(map(self._needs_open, node.all_input_nodes))
        return node in self._open

    def _find_outside(self, node: Node) -> Node:
        if node not in self._outside:
            self._outside[node] = self._graph.node_copy(node, self._find_outside)
        return self._outside[node]

    def _is_read_outside(self, node: Node) -> bool:
        """Returns whether an op outside the open stretch reads `node`, directly or by a view.

        The nodes that come later have no place yet, so they all count as outside, even the views.
        """
        return any(
            self._is_read_outside(user) if user in self._free else user not in self._open
            for user in node.users
        )

    def _close(self) -> None:
        """Ends the open stretch, and adds a call of it to the new graph."""
        # An op gives None for a gradient that was not asked for.
        self._outside |= {node: None for node in self._open if not list_tensors(node)}
        results = [y for y in self._open if list_tensors(y) and self._is_read_outside(y)]
        work = [node for node in self._open if node.target is not operator.getitem]
        gain = self._costs.estimate_stretch(self._open, results)
        # A stretch that only copies has nothing to fuse.
        if gain <= 0 or all(get_packet(node) is aten.clone for node in work):
            self._declined |= dict.fromkeys(work, _NO_GAIN)
            for node in self._open:
                self._find_outside(node)
        elif results:
            self._gain += gain
            module, operands = self._extract(results)
            name = f"stretch{len(self.stretches)}"
            self.stretches[name] = Stretch(module, _find_device(work[0]), self._tunes)
            call = self._graph.call_module(name, tuple(map(self._find_outside, operands)))
            for i, node in enumerate(results):
                self._outside[node] = self._graph.call_function(operator.getitem, (call, i))
            names = [
                name for x in work if get_packet(x) is not aten.clone for name in _list_names(x)
            ]
            self._lines.append(f"sphere: {_count(names)}")
        self._open = {}

    def _extract(self, results: list[Node]) -> tuple[GraphModule, list[Node]]:
        """Copies the open stretch into a module, and returns that with the nodes that it reads."""
        graph, copies, operands = Graph(), dict[Node, Node](), list[Node]()

        def find(node: Node) -> Node:
            if node not in copies:
                is_repeated = node in self._free and (
                    not _is_number(node) or self._needs_open(node)
                )
                if node in self._open or is_repeated:
                    copies[node] = graph.node_copy(node, find)
                else:
                    with graph.inserting_after(copies[operands[-1]] if operands else graph._root):
                        copies[node] = graph.placeholder(f"x{len(operands)}")
                    operands.append(node)
            return copies[node]

        for node in self._open:
            find(node)
        graph.output(tuple(map(find, results)))
        return GraphModule({}, graph), operands


def _find_device(node: Node) -> torch.device:
    return list_tensors(node)[0].device


def _count(names: Iterable[str]) -> str:
    return ", ".join(
        f"{count} x {name}" if count > 1 else name for name, count in Counter(names).items()
    )


def _list_names(node: Node) -> list[str]:
    if is_layer(node):
        return list_ops(str(node.args[0]))
    return [str(get_packet(node)).removeprefix("aten.")]


class Partition(NamedTuple):
    # The graph, with each stretch replaced by one call.
    module: GraphModule
    is_worth_tracing: bool
    # Gives the lines of `explain`, for the case that the graph is used or that it is not.
    describe: Callable[[bool], list[str]]


def partition(module: GraphModule, tunes: bool = False) -> Partition:
    _turn_numbers_into_tensors(module.graph)
    partitioner = _Partitioner(module, tunes)
    return Partition(partitioner.run(), partitioner.is_worth_tracing(), partitioner.describe)
