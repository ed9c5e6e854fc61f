"""Checks that a stretch can give the result of an op the strides that eager code would."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.nodes import (
    CONVOLUTIONS,
    FOURIER_TRANSFORMS,
    MATRIX_PRODUCTS,
    get_packet,
    is_backward,
    is_layer,
    is_view,
    list_tensors,
)

aten = torch.ops.aten
_MARK = "sphere_hides_layout"


def find_memory_order(x: Tensor) -> list[int] | None:
    """Returns the axes of `x` in the order of its memory, from the slowest to the fastest.

    Returns None if the elements overlap or have gaps between them.
    """
    if x.is_contiguous():
        return list(range(x.dim()))
    order = sorted(range(x.dim()), key=lambda axis: -x.stride(axis))
    return order if x.permute(order).is_contiguous() else None


def make_zeros(x: Tensor, device: Any = None) -> Tensor:
    """Returns real zeros with the shape and the strides of a fake tensor."""
    count = x.untyped_storage().nbytes() // x.itemsize
    layout, options = (x.shape, x.stride()), {"dtype": x.dtype, "device": device or x.device}
    with _disable_current_modes():
        return torch.zeros(count, **options).as_strided(*layout)


def hides_layout(node: Node) -> bool:
    """Returns whether `check_layout` has found that any strides will do for `node`."""
    return _MARK in node.meta


def _is_only_assigned(node: Node) -> bool:
    return all(
        get_packet(user) in (aten.slice_scatter, aten.select_scatter) and user.args[0] is not node
        for user in node.users
    )


def _list_tensors_in(tree: Any) -> list[Tensor]:
    return [x for x in tree_leaves(tree) if isinstance(x, Tensor)]


def _list_strides(tree: Any) -> list[list[int]]:
    """Returns those strides of each tensor that lead from one element to another."""
    return [
        [
            stride
            for stride, extent in zip(x.stride(), x.shape, strict=True)
            if extent > 1 and stride
        ]
        for x in _list_tensors_in(tree)
        if x.numel()
    ]


def _is_predicted(node: Node, operands: Sequence[Tensor]) -> bool:
    """Returns whether the fake results of `node` are sure to have the strides of the real ones."""
    if is_layer(node) or get_packet(node) in MATRIX_PRODUCTS + CONVOLUTIONS:
        return True
    is_row_major = all(each == sorted(each, reverse=True) for each in _list_strides(operands))
    return is_row_major and get_packet(node) not in FOURIER_TRANSFORMS


def check_layout(node: Any, args: Any, options: Any, results: Any) -> None:
    """Raises `UnsupportedError` if the strides could differ. The tensors are those of a trial."""
    if is_view(node):
        return
    if _is_only_assigned(node):
        node.meta[_MARK] = True
        return
    # A write into a slice gives a result that is laid out like that slice.
    is_offset = not all(statically_known_true(y.storage_offset() == 0) for y in list_tensors(node))
    if is_offset or None in map(find_memory_order, _list_tensors_in(results)):
        raise UnsupportedError("its result has gaps between its elements")
    # Nobody sees the strides within a backward pass.
    if is_backward(node) or _is_predicted(node, _list_tensors_in((args, options))):
        return
    # For transposed operands, some of PyTorch's fake kernels differ from its real ones.
    args, options = tree_map_only(Tensor, make_zeros, (args, options))
    with _disable_current_modes():
        real = node.target(*args, **options)
    if _list_strides(real) != _list_strides(results):
        raise UnsupportedError("PyTorch does not foretell the layout of its result")
