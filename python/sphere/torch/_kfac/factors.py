"""Computes the Kronecker factors of PyTorch's layers and of sphere's, with the library's ops.

A factor is symmetric, so it is kept packed as its lower triangle, with one row for each group.
"""

import math
from typing import Any

import torch
from torch import Tensor

from sphere.torch._formula import read, write_op
from sphere.torch._op import evaluate
from sphere.torch.disco.convolution import _Convolution

_CONVOLUTIONS = (torch.nn.Conv1d, torch.nn.Conv2d, torch.nn.Conv3d)


def find_obstacle(layer: torch.nn.Module) -> str | None:
    """Returns the reason why K-FAC cannot precondition `layer`, or None if it can."""
    kinds = (torch.nn.Linear, _Convolution, *_CONVOLUTIONS)
    if not isinstance(layer, kinds):
        return f"K-FAC has no factors for a {type(layer).__name__}"
    if all(getattr(layer.forward, "__func__", None) is not kind.forward for kind in kinds):
        return "it has a forward of its own, which may do more than the product"
    if isinstance(layer, _Convolution) and read(layer._formula)["placement"]:
        return "it runs on several ranks"
    if "weight" not in dict(layer.named_parameters(recurse=False)) or layer.weight.is_complex():
        return "its weight is complex, or is not a parameter of its own"
    return None if layer.weight.requires_grad else "its weight is not trained"


def has_trained_bias(layer: Any) -> bool:
    return layer.bias is not None and bool(layer.bias.requires_grad)


def _call(method: str, shape: tuple[int, ...], *operands: Tensor, **arguments: Any) -> Tensor:
    return evaluate(write_op(method, batched=False, **arguments), shape, *operands)


def _pack_shape(groups: int, rows: int) -> tuple[int, int]:
    return groups, rows * (rows + 1) // 2


def add_batch(layer: Any, x: Tensor) -> Tensor:
    """Returns `x` detached, with a batch axis, and in the weight's precision but at least f32."""
    rank = 4 if isinstance(layer, _Convolution) else layer.weight.dim()
    x = x.detach().to(torch.promote_types(layer.weight.dtype, torch.float32))
    return x if x.dim() >= rank else x[None]


def find_input_factor(layer: Any, x: Tensor, bias: bool) -> Tensor:
    x = add_batch(layer, x)
    shape = _pack_shape(getattr(layer, "groups", 1), layer.weight[0].numel() + bias)
    if isinstance(layer, _Convolution):
        return _call("kfac_disco_factor", shape, x, bias=bias, **layer._filter)
    if isinstance(layer, torch.nn.Linear):
        return _call("kfac_factor", shape, x, axis=-1, bias=bias)
    mode = "constant" if layer.padding_mode == "zeros" else layer.padding_mode
    padded = torch.nn.functional.pad(x, layer._reversed_padding_repeated_twice, mode)
    windows = {"kernel": layer.kernel_size, "stride": layer.stride, "dilation": layer.dilation}
    return _call("kfac_factor", shape, padded, groups=layer.groups, bias=bias, **windows)


def find_error_factor(layer: Any, error: Tensor) -> Tensor:
    groups = getattr(layer, "groups", 1)
    axis = (
        -1 if isinstance(layer, torch.nn.Linear) else -3 if isinstance(layer, _Convolution) else 1
    )
    shape = _pack_shape(groups, len(layer.weight) // groups)
    return _call(
        "kfac_factor", shape, add_batch(layer, error), axis=axis, groups=groups, errors=True
    )


def unpack(packed: Tensor) -> Tensor:
    rows = math.isqrt(2 * packed.shape[1])
    return _call("kfac_unpack", (len(packed), rows, rows), packed)


def invert(packed: Tensor, damping: Tensor, eigen: bool) -> Tensor:
    return unpack(_call("kfac_inverse", tuple(packed.shape), packed, damping, eigen=eigen))
