"""The ATen ops that are decomposed into simpler ones, for which `translate` has rules."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions

aten = torch.ops.aten

_BY_PYTORCH = (
    aten._native_batch_norm_legit,
    aten.addcmul,
    aten.addmm,
    aten.gelu,
    aten.gelu_backward,
    aten.native_batch_norm,
    aten.native_batch_norm_backward,
    aten.native_group_norm_backward,
    aten.native_layer_norm,
    aten.native_layer_norm_backward,
    aten.rsub,
    aten.sigmoid_backward,
    aten.silu,
    aten.silu_backward,
    aten.stack,
    aten.tanh_backward,
)


def _normalise_groups(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    points: int,
    groups: int,
    epsilon: float,
) -> Any:
    """Decomposes a group norm. PyTorch's own decomposition will not do, since it reads strides."""
    if x.dtype.itemsize < 4:
        return NotImplemented
    grouped = x.reshape(batch, groups, channels // groups, *x.shape[2:])
    variance, mean = torch.var_mean(
        grouped, list(range(2, grouped.dim())), correction=0, keepdim=True
    )
    scale = (variance + epsilon).rsqrt()
    y = ((grouped - mean) * scale).reshape(x.shape)
    by_channel = (channels, *[1] * (x.dim() - 2))
    y = y if weight is None else y * weight.reshape(by_channel)
    y = y if bias is None else y + bias.reshape(by_channel)
    return y, mean.reshape(batch, groups), scale.reshape(batch, groups)


@functools.cache
def list_decompositions() -> dict[Any, Callable[..., Any]]:
    return {**get_decompositions(_BY_PYTORCH), aten.native_group_norm.default: _normalise_groups}
