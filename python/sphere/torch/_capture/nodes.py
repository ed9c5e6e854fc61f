"""Says what kind of op a node of a traced graph is, and which tensor it views."""

import operator
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
# These are no views to PyTorch, but touch no element, or only those of a small constant.
_WITHOUT_WORK = (aten._unsafe_view, aten.empty, aten.lift_fresh_copy)
# The tracer turns a write into a part of a tensor into one of these, which copies the whole.
SCATTERS = (
    aten.slice_scatter,
    aten.select_scatter,
    aten.as_strided_scatter,
    aten.index_put,
    aten.index_add,
    aten.index_copy,
    aten.index_fill,
    aten.scatter,
    aten.scatter_add,
)
MATRIX_PRODUCTS = (aten.mm, aten.bmm, aten.addmm)
CONVOLUTIONS = (aten.convolution, aten.convolution_backward)
FOURIER_TRANSFORMS = (aten._fft_r2c, aten._fft_c2r, aten._fft_c2c)
_REARRANGEMENTS = (
    aten._conj,
    aten._unsafe_view,
    aten.clone,
    aten.expand,
    aten.permute,
    aten.squeeze,
    aten.transpose,
    aten.unsqueeze,
    aten.view,
    aten.view_as_complex,
)


def get_packet(node: Node) -> object:
    return getattr(node.target, "overloadpacket", node.target)


def get_output(graph: Graph) -> Node:
    return graph.find_nodes(op="output")[0]


def list_tensors(node: Any) -> list[Tensor]:
    return [y for y in tree_leaves(node.meta.get("val")) if isinstance(y, Tensor)]


def is_number(node: object) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), (*SYMBOLIC, int, float))


def works_in_place(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def is_view(node: Node) -> bool:
    return getattr(node.target, "is_view", False) or get_packet(node) in _WITHOUT_WORK


def find_base(node: Any) -> Any:
    is_piece = node.target is operator.getitem and is_view(node.args[0])
    is_based = (is_piece or is_view(node)) and isinstance(node.args[0], Node)
    return find_base(node.args[0]) if is_based else node


def is_backward(node: Node) -> bool:
    return bool(node.meta.get("partitioner_tag") == "is_backward")


def is_layer(node: Node) -> bool:
    return get_packet(node) is torch.ops.sphere.evaluate


def trace_back(node: Any) -> list[Any]:
    """Returns the tensor that `node` rearranges, and then each step up to `node`."""
    steps = [node]
    while get_packet(steps[0]) in _REARRANGEMENTS and isinstance(steps[0].args[0], Node):
        steps.insert(0, steps[0].args[0])
    return steps


def is_next_to_layer(node: Node) -> bool:
    if get_packet(node) is not aten.bmm:
        return False
    sources = (trace_back(x)[0] for x in node.args)
    return any(is_layer(x) for source in sources for x in source.all_input_nodes)
