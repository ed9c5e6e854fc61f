"""Cuts a traced graph into the stretches that sphere runs and the ops that stay with PyTorch.

Every view that PyTorch or the user will see is made by PyTorch, so tensors share memory exactly as
they do in eager code. A stretch returns only new tensors, and repeats inside itself the views that
its ops read.
"""

import functools
import operator
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, GraphModule, Node

from sphere.torch._capture.costs import CALL, Costs
from sphere.torch._capture.indices import mark_data
from sphere.torch._capture.nodes import (
    SCATTERS,
    get_packet,
    is_layer,
    is_number,
    is_view,
    list_tensors,
    works_in_place,
)
from sphere.torch._capture.obstacles import Trials
from sphere.torch._capture.rewrites import (
    count_in_floats,
    inline_literals,
    turn_numbers_into_tensors,
)
from sphere.torch._capture.rfft_gradient import shorten_rfft_gradients
from sphere.torch._capture.stretch import Stretch
from sphere.torch._formula import list_ops

aten = torch.ops.aten
_QUERIES = (aten.sym_size, aten.sym_numel)
_NO_GAIN = "compiling it with its neighbours would gain nothing"


class _Partitioner:
    """Cuts a graph in one pass over its nodes.

    The ops that sphere should run collect in the open stretch. PyTorch's ops keep their order. One
    that needs a result of the open stretch, or that works in place, closes it; any other moves
    ahead of it.
    """

    def __init__(self, module: GraphModule, tunes: bool, takes_indices: bool = True) -> None:
        self._module, self._graph, self._tunes = module, Graph(), tunes
        self._trials, self._costs = Trials(module.graph, takes_indices), Costs()
        # Views, sizes and small constants cost nothing, so they are made again where needed.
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
                if obstacle := self._trials.find_obstacle(node):
                    self._obstacles[node] = obstacle
                elif is_view(node) or node in self._trials.folded:
                    self._free.add(node)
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
        copies = [node for node in self._module.graph.nodes if get_packet(node) in SCATTERS]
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
        if is_number(node):
            is_arithmetic = all(map(is_number, node.all_input_nodes)) and not node.is_impure()
            return is_arithmetic or get_packet(node) in _QUERIES
        return False

    def _take(self, node: Node) -> None:
        if self._open and _find_device(next(iter(self._open))) != _find_device(node):
            self._close()
        self._open[node] = None
        self._open |= dict.fromkeys(user for user in node.users if user.target is operator.getitem)

    def _leave(self, node: Node) -> None:
        """Leaves `node` to PyTorch, after closing the open stretch if that must run first."""
        if works_in_place(node) or any(map(self._needs_open, node.all_input_nodes)):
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
            without_indices = functools.partial(_leave_indices, module, self._tunes)
            self.stretches[name] = Stretch(
                module, _find_device(work[0]), self._tunes, without_indices
            )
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
                is_repeated = node in self._free and (not is_number(node) or self._needs_open(node))
                if node in self._open or is_repeated:
                    copies[node] = graph.node_copy(node, find)
                else:
                    with graph.inserting_after(copies[operands[-1]] if operands else graph._root):
                        copies[node] = graph.placeholder(f"x{len(operands)}")
                    copies[node].meta = dict(node.meta)
                    operands.append(node)
            return copies[node]

        for node in self._open:
            find(node)
        graph.output(tuple(map(find, results)))
        return GraphModule({}, graph), operands


def _leave_indices(module: GraphModule, tunes: bool) -> GraphModule:
    """Cuts a stretch again, so that PyTorch runs the ops that read its integer operands."""
    return _Partitioner(module, tunes, takes_indices=False).run()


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
    inline_literals(module)
    turn_numbers_into_tensors(module.graph)
    count_in_floats(module.graph)
    shorten_rfft_gradients(module.graph)
    mark_data(module.graph)
    partitioner = _Partitioner(module, tunes)
    return Partition(partitioner.run(), partitioner.is_worth_tracing(), partitioner.describe)
