"""Says what kind of op a node of a traced graph is, and which tensor it views."""

import operator
from typing import Any

import torch
from torch.fx import Node

aten = torch.ops.aten
# These touch no element: `_unsafe_view` is a view, and sphere takes only an `empty` of size 0.
_WITHOUT_WORK = (aten._unsafe_view, aten.empty)
MATRIX_PRODUCTS = (aten.mm, aten.bmm, aten.addmm)
CONVOLUTIONS = (aten.convolution, aten.convolution_backward)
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


def is_view(node: Node) -> bool:
    return getattr(node.target, "is_view", False) or get_packet(node) in _WITHOUT_WORK


def find_base(node: Any) -> Any:
    is_piece = node.target is operator.getitem and is_view(node.args[0])
    is_based = (is_piece or is_view(node)) and isinstance(node.args[0], Node)
    return find_base(node.args[0]) if is_based else node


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
