"""Cuts a graph of ATen ops, with static shapes, into what sphere runs and what stays."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from sphere import Error, Graph
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import UnsupportedError, join, split
from sphere.torch._capture.translate import VIEWS, Translation, get_packet
from sphere.torch._programs import NUMPY_TYPES, Compiled, find_settings


def _add_input(graph: Graph, name: str, example: object) -> Any:
    if not isinstance(example, torch.Tensor) or example.dtype not in NUMPY_TYPES:
        raise UnsupportedError("an operand is not a tensor of f32 or f64")
    if example.layout != torch.strided:
        raise UnsupportedError("an operand is not a dense tensor")
    return split(graph, graph.input(name, example.shape, NUMPY_TYPES[example.dtype]))


def _translate(graph: Draft, node: Node, known: Mapping[Node, Any]) -> Any:
    arguments, options = map_arg((node.args, node.kwargs), known.__getitem__)
    return Translation(graph, node).apply(arguments, dict(options))


def _check_result(graph: Graph, result: Any, example: Any) -> None:
    if isinstance(result, list):
        for pair in zip(result, example, strict=True):
            _check_result(graph, *pair)
    elif result is not None:
        value = join(graph, result)
        if (value.shape, value.dtype) != (example.shape, NUMPY_TYPES.get(example.dtype)):
            raise UnsupportedError("it changes the type of its elements")


def find_obstacle(node: Node, devices: Sequence[str] = ("cpu", "cuda")) -> str | None:
    """Why sphere cannot run the node, from a trial on its own."""
    if node.target is operator.getitem:
        return find_obstacle(node.all_input_nodes[0], devices)
    graph = Draft()
    try:
        if any("as_strided" in str(user.target) for user in node.users):
            raise UnsupportedError("its strides are read")
        examples = [operand.meta.get("val") for operand in node.all_input_nodes]
        operands = [_add_input(graph, f"x{i}", example) for i, example in enumerate(examples)]
        if any(example.device.type not in devices for example in examples):
            raise UnsupportedError("an operand is not on the CPU or a GPU")
        if len({example.device for example in examples}) > 1:
            raise UnsupportedError("its operands are on different devices")
        result = _translate(graph, node, dict(zip(node.all_input_nodes, operands, strict=True)))
        _check_result(graph, result, node.meta["val"])
    except UnsupportedError as reason:
        return str(reason)
    except (Error, TypeError, ValueError):
        return "sphere has no op for these arguments"
    return None


def build_graph(module: GraphModule, input_names: Iterable[str] | None = None) -> Graph:
    """Of a module all of whose ops sphere can run."""
    graph, known = Draft(), {}
    placeholders = module.graph.find_nodes(op="placeholder")
    for node, name in zip(
        placeholders, input_names or (node.name for node in placeholders), strict=True
    ):
        known[node] = _add_input(graph, name, node.meta["val"])
    for node in module.graph.nodes:
        if node.op == "call_function":
            known[node] = _translate(graph, node, known)
    results: list[Node] = []
    map_arg(module.graph.output_node().args, results.append)
    return graph.finish({f"output{i}": join(graph, known[y]) for i, y in enumerate(results)})


class _Stretch(torch.nn.Module):
    def __init__(self, module: GraphModule) -> None:
        super().__init__()
        self._graph = build_graph(module)
        self._gives_tuple = not isinstance(module.graph.output_node().args[0], Node)
        self._programs: dict[object, Compiled] = {}

    def forward(self, *operands: torch.Tensor) -> Any:
        settings = find_settings(operands[0].device)
        if settings not in self._programs:
            self._programs[settings] = Compiled(self._graph, operands[0].device, *settings)
        results = self._programs[settings].run(operands)
        return tuple(results) if self._gives_tuple else results[0]


def _count(names: Iterable[str]) -> str:
    return ", ".join(
        f"{count} x {name}" if count > 1 else name for name, count in Counter(names).items()
    )


def _name(node: Node) -> str:
    if get_packet(node) is torch.ops.sphere.evaluate:
        formula = str(node.args[0])
        return formula.partition('"op": "')[2].partition('"')[0] + " gradient" * (
            '"pull"' in formula
        )
    return str(get_packet(node)).removeprefix("aten.")


def _list_ops(nodes: Iterable[Node]) -> Sequence[Node]:
    return [
        node for node in nodes if node.op == "call_function" and node.target is not operator.getitem
    ]


def partition(module: GraphModule) -> tuple[GraphModule, str]:
    """The module with each stretch compiled as one graph, and a line about each part."""
    obstacles = {
        node: find_obstacle(node) for node in module.graph.nodes if node.op == "call_function"
    }
    support = create_op_support(lambda _, node: obstacles.get(node, "") is None)
    partitioner = CapabilityBasedPartitioner(module, support, allows_single_node_partition=True)
    stretches = [
        stretch
        for stretch in partitioner.propose_partitions()
        if any(get_packet(node) not in VIEWS for node in _list_ops(stretch.nodes))
    ]
    order = {node: i for i, node in enumerate(module.graph.nodes)}
    stretches.sort(key=lambda stretch: min(map(order.__getitem__, stretch.nodes)))
    lines = [
        f"sphere: {_count(map(_name, _list_ops(sorted(each.nodes, key=order.__getitem__))))}"
        for each in stretches
    ]
    taken = {node for stretch in stretches for node in stretch.nodes}
    left = [
        f"{_name(node)} ({obstacles[node] or 'only a view'})"
        for node in _list_ops(obstacles)
        if node not in taken
    ]
    if left:
        lines.append(f"PyTorch: {_count(left)}")
    fused: GraphModule = partitioner.fuse_partitions(stretches, prefix="stretch")
    for name, child in list(fused.named_children()):
        if name.startswith("stretch") and isinstance(child, GraphModule):
            setattr(fused, name, _Stretch(child))
    return fused, "\n".join(lines)
