"""Computes the gradient of `rfft` by an `irfft`.

PyTorch pads the spectrum with zeros, takes a complex transform and drops its imaginary part, which
is more than twice the work.
"""

import functools
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from sphere.torch._capture.nodes import get_packet, is_backward, list_tensors

aten = torch.ops.aten


def _add(graph: Graph, op: Any, *args: Any, **options: Any) -> Node:
    """Adds a call of `op` with its fake result. The fake mode must be active."""
    node = graph.call_function(op, args, options)
    node.meta["val"] = op(*map_arg(args, lambda x: x.meta["val"]), **options)
    node.meta["partitioner_tag"] = "is_backward"
    return node


def _are_alike(*nodes: Node) -> bool:
    return len({(str(x.shape), x.dtype) for node in nodes for x in list_tensors(node)}) == 1


def _find_half_spectrum(real: Any) -> tuple[Node, Any] | None:
    """Returns `half` and the transform, if `real` is the real part of `ifft(pad(half))`."""
    steps = [real]
    for op in (aten.select, aten.view_as_real, aten._fft_c2c):
        if get_packet(steps[-1]) is not op:
            return None
        steps.append(steps[-1].args[0])
    _, _, transform, padded = steps
    if get_packet(padded) is not aten.slice_scatter or len(padded.args) != 5 or transform.args[3]:
        return None
    zeros, copy, *place = padded.args
    shape, axis = list_tensors(padded)[0].shape, transform.args[1][-1]
    is_half = isinstance(shape[axis], int) and place == [axis, 0, shape[axis] // 2 + 1]
    is_padded = get_packet(zeros) is aten.new_zeros and get_packet(copy) is aten.copy
    is_real = real.args[1] in (-1, len(shape)) and real.args[2] == 0
    if not (is_half and is_padded and is_real) or not _are_alike(copy, copy.args[1]):
        return None
    return copy.args[1], transform


def _invert(graph: Graph, half: Node, transform: Any, like: torch.Tensor) -> Node:
    _, axes, normalisation, _ = transform.args
    add, options = functools.partial(_add, graph), {"dtype": like.dtype, "device": like.device}
    points = like.shape[axes[-1]]
    orders = points // 2 + 1
    # An `irfft` counts each order twice, unless it is its own mirror image.
    halves = add(aten.full.default, [(points - 1) // 2], 0.5, **options)
    shares = add(aten.constant_pad_nd.default, halves, [1, 1 - points % 2], 1.0)
    shares = add(aten.view.default, shares, [orders, *[1] * (like.dim() - 1 - axes[-1])])
    return add(
        aten._fft_c2r.default, add(aten.mul.Tensor, half, shares), axes, normalisation, points
    )


def shorten_rfft_gradients(graph: Graph) -> None:
    """Rewrites the graph of a backward pass."""
    for real in list(graph.nodes):
        if not is_backward(real) or not (found := _find_half_spectrum(real)):
            continue
        (half, transform), (y,) = found, list_tensors(real)
        with graph.inserting_before(real), y.fake_mode:
            real.replace_all_uses_with(_invert(graph, half, transform, y))
        _erase_unused(real)


def _erase_unused(node: Node) -> None:
    operands = node.all_input_nodes
    if node.op == "call_function" and not node.users and not node._erased:
        node.graph.erase_node(node)
        for operand in operands:
            _erase_unused(operand)
