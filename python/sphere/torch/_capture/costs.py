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

from sphere.torch._capture.constants import is_integer
from sphere.torch._capture.nodes import (
    CONVOLUTIONS,
    FOURIER_TRANSFORMS,
    MATRIX_PRODUCTS,
    find_base,
    get_packet,
    is_layer,
    is_next_to_layer,
    is_view,
)
from sphere.torch._capture.prices import PASSES_OVER_RESULT, PRICES, Price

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
# Sphere separates the parts of complex numbers, and makes a complex FFT of two real ones.
_COMPLEX_ELEMENT, _COMPLEX_FFT_ELEMENT = 2.0, 3.5
# A convolution with windows is slower by these shares, and pays for each tap of each input.
_WINDOWS_FORWARD, _WINDOWS_BACKWARD, _TAP = 0.5, 1.5, 0.15
# A mask enters and leaves a stretch as floats, and PyTorch converts it.
_MASK_ELEMENT = 0.4
# Reading indices from a GPU leaves it idle. This is the time that one core needs for the 300 MB
# that a GPU could move in the 100 microseconds that are assumed for that.
_WAIT = 6e6
# The passes of a stretch are counted this much higher, so that a close call goes to PyTorch.
_MARGIN = 1.25
# Ops that lose a little stay in their stretches, until they use up this share of the other gains.
_TOLERATED = 0.25


class _Tensor(NamedTuple):
    shape: list[int]
    strides: list[int]
    dtype: torch.dtype
    is_on_cpu: bool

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
        self._apart: dict[Node, bool] = {}

    def estimate(self, node: Node) -> Estimate:
        """Returns what sphere gains by running `node` in the middle of a stretch."""
        tensors = self._describe([node, *node.all_input_nodes])
        moved = tensors
        if get_packet(node) in PASSES_OVER_RESULT:
            tensors = tensors[:1]
            moved = tensors * PASSES_OVER_RESULT[get_packet(node)]
        saved = DISPATCH + sum(x.time for x in moved)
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
        masks = [x for x in self._describe([*operands, *results]) if x.dtype == torch.bool]
        boundary += _MASK_ELEMENT * sum(x.size for x in masks)
        gain = sum(self.estimate(node).gain for node in work) - CALL - boundary
        return max(gain, DISPATCH) if any(map(is_layer, work)) else gain

    def time_passes(self, nodes: Iterable[Node]) -> float:
        return sum(x.time for x in self._describe(nodes))

    def _describe(self, nodes: Iterable[Any]) -> list[_Tensor]:
        return [
            _Tensor(list(map(_guess, x.shape)), list(map(_guess, x.stride())), x.dtype, x.is_cpu)
            for x in tree_leaves(list(map(self._find_value, nodes)))
            if isinstance(x, torch.Tensor) and x.layout == torch.strided
        ]

    def _list_wastes(self, node: Node, largest: _Tensor) -> Mapping[str, float]:
        rows, passes, element = PRICES.get(get_packet(node), Price())
        if element < 0 and not (largest.is_on_cpu and largest.strides[-1:] == [1]):
            element = 0
        waits = any(map(self._waits_for, node.all_input_nodes))
        return {
            "PyTorch's kernel for it is faster": passes * largest.time + element * largest.size,
            "its last axis is too short for sphere": rows * _ROW * largest.size / largest.row,
            "PyTorch is faster at complex arithmetic": self._price_parts(node, largest)
            * largest.size,
            "its indices would have to be fetched from the GPU": waits * _WAIT,
        }

    def _price_parts(self, node: Any, largest: _Tensor) -> float:
        """Returns what an op wastes on each element by holding complex numbers as two parts."""
        if get_packet(node) in FOURIER_TRANSFORMS:
            complex_axes = len(node.args[1]) - (get_packet(node) is not aten._fft_c2c)
            return _COMPLEX_FFT_ELEMENT * complex_axes
        is_split = largest.dtype.is_complex and get_packet(node) is not aten.clone
        return _COMPLEX_ELEMENT if is_split and not self._has_parts_apart(node) else 0

    def _has_parts_apart(self, node: Node) -> bool:
        """Returns whether `node` follows an `rfft` of one axis, which gives the parts apart."""
        if node not in self._apart:
            operands = [
                x
                for x in node.all_input_nodes
                if any(each.dtype.is_complex for each in self._describe([x]))
            ]
            is_source = get_packet(node) is aten._fft_r2c and len(tree_leaves(node.args[1])) == 1
            self._apart[node] = is_source or any(map(self._has_parts_apart, operands))
        return self._apart[node]

    def _waits_for(self, node: Node) -> bool:
        """Returns whether `node` holds integers that come from an operand on a GPU."""
        x = self._find_value(node)
        if not isinstance(x, torch.Tensor) or not is_integer(x):
            return False
        if node.op != "call_function":
            return not x.is_cpu
        return any(map(self._waits_for, node.all_input_nodes))

    def _list_wastes_of_product(self, node: Node) -> Mapping[str, float]:
        """Sees the product as rows of a first factor, times columns that lie along the vectors."""
        rate, is_convolution = _EAGER_RATE, get_packet(node) in CONVOLUTIONS
        if is_convolution:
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
        windows = _price_windows(node, x, weight, time) if is_convolution else 0
        return {
            "PyTorch's kernel for it is faster": windows or time * (rate - 1),
            "its last axis is too short for sphere": time * rate * (padded / max(columns, 1) - 1),
            "it has too few rows for sphere": (
                time * max(_TILE_ROWS / max(rows, 1) - 1, 0) + copy * second.size
            ),
        }


def _price_windows(node: Any, x: _Tensor, weight: _Tensor, time: float) -> float:
    """Returns what a convolution wastes unless it is 1 x 1. `time` is that of its products."""
    is_backward = get_packet(node) is aten.convolution_backward
    stride, padding, _, is_transposed = node.args[3 + is_backward : 7 + is_backward]
    taps = math.prod(weight.shape[2:])
    if taps == 1 and set(stride) == {1} and not any(padding) and not is_transposed:
        return 0
    waste = time * (_WINDOWS_BACKWARD if is_backward else _WINDOWS_FORWARD) + _TAP * taps * x.size
    # Spreading the points also multiplies the zeros between them.
    spread = math.prod(stride) ** ((len(weight.shape) - 2) // len(stride))
    return waste + (spread - 1) * (time + waste) * (is_backward or is_transposed)


def _guess(number: Any) -> int:
    """Returns the value of a size in the traced call, or 1 if it depends on the data."""
    hint = number.node.hint if isinstance(number, torch.SymInt) else number
    return 1 if hint is None else int(hint)
