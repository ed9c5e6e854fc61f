"""Computes, inverts and rearranges Kronecker factors, with the library's ops.

A factor is symmetric, so it is kept packed as its lower triangle, with one row for each block.
"""

import math
from typing import Any

import torch
from torch import Tensor

from sphere.torch._formula import write_op
from sphere.torch._op import evaluate

# The library's ops refuse a larger factor.
MOST_ROWS = 32000


def call(method: str, shape: tuple[int, ...], *operands: Tensor, **arguments: Any) -> Tensor:
    return evaluate(write_op(method, batched=False, **arguments), shape, *operands)


def find_packed_shape(blocks: int, rows: int) -> tuple[int, int]:
    return blocks, rows * (rows + 1) // 2


def pack(square: Tensor) -> Tensor:
    return square[:, torch.ones_like(square[0], dtype=torch.bool).triu_()]


def unpack(packed: Tensor) -> Tensor:
    rows = math.isqrt(2 * packed.shape[1])
    return call("kfac_unpack", (len(packed), rows, rows), packed)


def invert(packed: Tensor, damping: Tensor, eigen: bool) -> Tensor:
    return unpack(call("kfac_inverse", tuple(packed.shape), packed, damping, eigen=eigen))
