"""The rules for ops that fill a tensor. Those with other contents, such as `arange`, are folded."""

import torch

from sphere.torch._capture.constants import UNINITIALISED, to_element
from sphere.torch._capture.parts import Parts, cast, fill, find_element
from sphere.torch._capture.translation import Operand, Translation, rule

aten = torch.ops.aten
_NUMBERS = {
    **dict.fromkeys((*UNINITIALISED, aten.zeros, aten.zeros_like, aten.new_zeros, aten.zero), 0),
    **dict.fromkeys((aten.ones, aten.ones_like, aten.new_ones), 1),
}


def spread(call: Translation, value: Operand) -> Parts:
    """Returns a number or a tensor in the shape and the type of the result."""
    dtype = call.example.dtype
    if isinstance(value, tuple):
        return call.align(cast(call.graph, value, dtype))[0]
    number = complex(to_element(value, dtype))
    parts = (number.real, number.imag)[: 1 + dtype.is_complex]
    return tuple(fill(call.graph, part, call.shape, find_element(dtype)) for part in parts)


@rule(*_NUMBERS)
def _fill_plainly(call: Translation, *arguments: object, **options: object) -> Parts:
    return spread(call, _NUMBERS[call.packet])


@rule(aten.full, aten.full_like, aten.new_full, aten.fill, aten.scalar_tensor)
def _fill(call: Translation, *arguments: Operand, **options: object) -> Parts:
    return spread(call, arguments[-1])


@rule(aten.copy)
def _copy(call: Translation, x: Parts, source: Operand, non_blocking: bool = False) -> Parts:
    return spread(call, source)
