"""Estimates the time that sphere would gain over PyTorch's eager kernels, in nanoseconds.

Compiling an op saves its dispatch, and the passes over its operands and results. Against that stand
the call of the stretch, the passes over the tensors that enter and leave it, and whatever sphere's
kernel wastes on the op's shape. Arithmetic that both do equally fast is left out. The prices are
those of one core with its data in the cache, where fusion gains least.
"""

import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from sphere.torch._capture.nodes import (
    CONVOLUTIONS,
    MATRIX_PRODUCTS,
    find_base,
    get_packet,
    is_layer,
    is_next_to_layer,
    is_view,
)

aten = torch.ops.aten

DISPATCH = 2_000.0
CALL = 40_000.0
BYTE = 0.02
# Sphere's vectors run along the last axis, so each row has a price however short it is.
_ROW = 1.5
_LANES, _STRIP, _TILE_ROWS = 16, 32, 8
_OPERATION = 0.01
# PyTorch prepares a product at each call, and runs it at about this share of sphere's best rate.
_PRODUCT_DISPATCHES, _EAGER_RATE = 5, 0.8
# Its matrix products of 16 bits are a little faster than sphere's, though its convolutions are not.
_EAGER_RATE_OF_16_BITS = 1.05
# Sphere copies a second factor that lies transposed, and interleaves the rows of one of 16 bits.
_TRANSPOSED_ELEMENT, _INTERLEAVED_ELEMENT = 2.0, 0.5
_COMPLEX_ELEMENT = 3.0
# The passes of a stretch are counted this much higher, so that a close call goes to PyTorch.
_MARGIN = 1.25
# Ops that lose a little stay in their stretches, until they use up this share of the other gains.
_TOLERATED = 0.25


class _Kernel(NamedTuple):
    # How many times it pays for each row.
    rows: float = 1
    # How many more passes over its largest tensor it makes than PyTorch's kernel does.
    passes: float = 0


_KERNELS: dict[object, _Kernel] = {
    **dict.fromkeys(
        (aten.gelu, aten.gelu_backward, aten.silu, aten.silu_backward, aten.sigmoid), _Kernel(3)
    ),
    **dict.fromkeys((aten.exp, aten.tanh, aten.erf, aten.sin, aten.cos), _Kernel(3, -3)),
    **dict.fromkeys((aten.sum, aten.mean), _Kernel(2, 0.5)),
    **dict.fromkeys((aten.slice_backward, aten.select_backward), _Kernel(1, 6)),
    **dict.fromkeys((aten.native_batch_norm, aten._native_batch_norm_legit), _Kernel(3, -6)),
    **dict.fromkeys((aten.native_group_norm, aten.native_layer_norm), _Kernel(3, 0.5)),
    **dict.fromkeys(
        (aten.native_batch_norm_backward, aten.native_group_norm_backward), _Kernel(4, 1.5)
    ),
    aten.native_layer_norm_backward: _Kernel(4, 6),
    aten.cat: _Kernel(1, 1),
}


class _Tensor(NamedTuple):
    shape: list[int]
    strides: list[int]
    dtype: torch.dtype

    @property
    def size(self) -> int:
        """The number of elements in memory, of which an expanded tensor has fewer."""
        return math.prod(n for n, stride in zip(self.shape, self.strides, strict=True) if stride)

    @property
    def time(self) -> float:
        return BYTE * self.size * self.dtype.itemsize

    @property
    def row(self) -> int:
        """The extent of the axis that varies fastest in memory."""
        axes = [(s, n) for n, s in zip(self.shape, self.strides, strict=True) if n > 1 and s]
        return min(axes, default=(1, 1))[1]


class Estimate(NamedTuple):
    gain: float
    # The cause of the largest waste, as a clause that can follow "because".
    cause: str


class Costs:
    """The estimates for one graph. `find_value` gives a node's fake result."""

    def __init__(self, find_value: Callable[[Node], object] = lambda x: x.meta.get("val")) -> None:
        self._find_value = find_value

    def estimate(self, node: Node) -> Estimate:
        """Returns what sphere gains by running `node` in the middle of a stretch."""
        tensors = self._describe([node, *node.all_input_nodes])
        saved = DISPATCH + sum(x.time for x in tensors)
        if is_layer(node):
            return Estimate(saved + CALL, "")
        if get_packet(node) in MATRIX_PRODUCTS + CONVOLUTIONS:
            saved += (_PRODUCT_DISPATCHES - 1) * DISPATCH
            wastes = self._list_wastes_of_product(node)
        else:
            wastes = self._list_wastes(node, max(tensors, key=lambda x: x.size))
        return Estimate(saved - sum(wastes.values()), max(wastes, key=wastes.__getitem__))

    def find_losers(self, nodes: Iterable[Node]) -> dict[Node, str]:
        """Returns the ops that lose so much that a stretch is better cut there, with the causes."""
        estimates = {node: self.estimate(node) for node in nodes}
        allowance = _TOLERATED * sum(max(each.gain, 0) for each in estimates.values())
        losers = {}
        for node, (gain, cause) in sorted(estimates.items(), key=lambda item: -item[1].gain):
            if gain < -CALL:
                allowance += gain
                if allowance < 0:
                    losers[node] = cause
        return losers

    def estimate_stretch(self, nodes: Collection[Node], results: Iterable[Node]) -> float:
        """Returns the gain of a stretch. One with a layer gains, as that calls a program anyway."""
        work = [x for x in nodes if not is_view(x) and x.target is not operator.getitem]
        inside = {*work, *(x for x in nodes if x.target is operator.getitem and x.args[0] in work)}
        operands = {x for node in work for x in node.all_input_nodes if find_base(x) not in inside}
        boundary = _MARGIN * self.time_passes([*operands, *results])
        gain = sum(self.estimate(node).gain for node in work) - CALL - boundary
        return max(gain, DISPATCH) if any(map(is_layer, work)) else gain

    def time_passes(self, nodes: Iterable[Node]) -> float:
        return sum(x.time for x in self._describe(nodes))

    def _describe(self, nodes: Iterable[Any]) -> list[_Tensor]:
        return [
            _Tensor(list(map(_guess, x.shape)), list(map(_guess, x.stride())), x.dtype)
            for x in tree_leaves(list(map(self._find_value, nodes)))
            if isinstance(x, torch.Tensor) and x.layout == torch.strided
        ]

    def _list_wastes(self, node: Node, largest: _Tensor) -> Mapping[str, float]:
        kernel = _KERNELS.get(get_packet(node), _Kernel())
        is_split = largest.dtype.is_complex and get_packet(node) is not aten.clone
        return {
            "PyTorch's kernel for it is faster": kernel.passes * largest.time,
            "its last axis is too short for sphere": (
                kernel.rows * _ROW * largest.size / largest.row
            ),
            "PyTorch is faster at complex arithmetic": is_split * _COMPLEX_ELEMENT * largest.size,
        }

    def _list_wastes_of_product(self, node: Node) -> Mapping[str, float]:
        """Sees the product as rows of a first factor, times columns that lie along the vectors."""
        rate = _EAGER_RATE
        if get_packet(node) in CONVOLUTIONS:
            is_backward = get_packet(node) is aten.convolution_backward
            x, weight = self._describe(node.args[is_backward : is_backward + 2])
            wanted: Any = node.args[-1]
            count = sum(wanted[:2]) if is_backward else 1
            points = math.prod(x.shape) // max(x.shape[1], 1)
            products = count * weight.size * points
            # With the channels last, the weight is the second factor, and lies transposed.
            is_transposed = x.strides[1] == 1
            rows, columns = (points, weight.shape[0]) if is_transposed else (weight.shape[0], x.row)
            second, dtype = weight, x.dtype
        else:
            first, second = self._describe(node.args[-2:])
            rows, columns, dtype = first.shape[-2], second.shape[-1], first.dtype
            products = math.prod(first.shape) * columns
            is_transposed = second.strides[-2] == 1 and second.strides[-1] != 1
            # Sphere reads the operands of an `einsum` as they were before PyTorch transposed them.
            is_transposed &= not is_next_to_layer(node)
            rate = _EAGER_RATE_OF_16_BITS if dtype.itemsize == 2 else rate
        time = _OPERATION * 2 * products * dtype.itemsize / 4 * (2 if dtype.is_complex else 1)
        padded = max(_STRIP, _LANES * math.ceil(columns / _LANES))
        copy = (
            _TRANSPOSED_ELEMENT if is_transposed else _INTERLEAVED_ELEMENT * (dtype.itemsize == 2)
        )
        return {
            "PyTorch's kernel for it is faster": time * (rate - 1),
            "its last axis is too short for sphere": time * rate * (padded / max(columns, 1) - 1),
            "it has too few rows for sphere": (
                time * max(_TILE_ROWS / max(rows, 1) - 1, 0) + copy * second.size
            ),
        }


def _guess(number: Any) -> int:
    """Returns the value of a size in the traced call, or 1 if it depends on the data."""
    hint = number.node.hint if isinstance(number, torch.SymInt) else number
    return 1 if hint is None else int(hint)
