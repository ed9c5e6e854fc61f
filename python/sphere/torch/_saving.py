"""Says which operands the gradient of a formula reads, so that autograd saves no others.

A tensor that is not saved takes no memory, and may be changed in place before the backward pass.
"""

import functools
from collections.abc import Sequence

import torch

from sphere.torch._formula import read

_LINEAR = (
    "integrate",
    "isht",
    "pad",
    "s2_fft",
    "s2_ifft",
    "s2_rft",
    "sht",
    "so3_fft",
    "so3_ifft",
    "so3_integrate",
    "so3_rft",
    "so3_rotation",
)
_PRODUCT_PLUS_BIAS = ((1,), (0,), ())
# For each operand of an op, this lists the operands that the gradient by it reads. The gradients
# of an op that is not listed read all of its operands.
_READS: dict[str, Sequence[Sequence[int]]] = {
    **dict.fromkeys(_LINEAR, ((),)),
    "disco_conv": _PRODUCT_PLUS_BIAS,
    "s2_convolution": _PRODUCT_PLUS_BIAS,
    "so3_convolution": _PRODUCT_PLUS_BIAS,
    "mix_and_synthesise": ((1,), (0,)),
    "s2_mm": ((1,), (0,)),
    "so3_mm": ((1,), (0,)),
    "spectral_conv": ((1, 2), (0, 2), (0, 1)),
}


def _list_fan_reads(counts: Sequence[int]) -> list[Sequence[int]]:
    """The input's gradient reads every weight, and each weight's gradient reads the input."""
    by_parameter = [reads for count in counts for reads in _PRODUCT_PLUS_BIAS[1 : 1 + count]]
    return [[i for i, reads in enumerate(by_parameter, 1) if reads], *by_parameter]


@functools.lru_cache(4096)
def _list_unread(formula: str, wanted: tuple[bool, ...]) -> tuple[int, ...]:
    node = read(formula)
    is_bilinear_blend = node.get("op") == "resample" and node["arguments"]["mode"] == "bilinear"
    reads = ((),) if is_bilinear_blend else _READS.get(node.get("op"))
    if "fan" in node:
        reads = _list_fan_reads(node["fan"])
    if reads is None:
        return ()
    needed = {j for i, is_wanted in enumerate(wanted) if is_wanted for j in reads[i]}
    return tuple(i for i in range(len(wanted)) if i not in needed)


@torch.compiler.assume_constant_result
def list_unread(formula: str, wanted: tuple[bool, ...]) -> tuple[int, ...]:
    """Returns the positions of the operands that the gradients marked in `wanted` do not read."""
    return _list_unread(formula, wanted)
