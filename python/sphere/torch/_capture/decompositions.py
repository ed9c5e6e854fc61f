"""The ATen ops that are decomposed into simpler ones, for which `rules` has translations."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table, get_decompositions
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten

_BY_PYTORCH = (
    aten._log_softmax,
    aten._log_softmax_backward_data,
    aten._native_batch_norm_legit,
    aten._softmax,
    aten._softmax_backward_data,
    aten.addcdiv,
    aten.addcmul,
    aten.elu,
    aten.elu_backward,
    aten.gelu,
    aten.gelu_backward,
    aten.hardtanh,
    aten.hardtanh_backward,
    aten.lerp,
    aten.native_batch_norm,
    aten.native_batch_norm_backward,
    aten.native_group_norm_backward,
    aten.native_layer_norm,
    aten.native_layer_norm_backward,
    aten.rsub,
    aten.sigmoid_backward,
    aten.silu,
    aten.silu_backward,
    aten.softplus,
    aten.softplus_backward,
    aten.tanh_backward,
)
_NORMS = (
    aten._native_batch_norm_legit,
    aten.native_batch_norm,
    aten.native_group_norm,
    aten.native_layer_norm,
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


def _normalise_by_statistics(x: Tensor, *arguments: Any) -> Any:
    """Decomposes a batch norm in inference. PyTorch's own way leads over an op that writes."""
    *tensors, momentum, epsilon = arguments
    return aten.native_batch_norm(x, *tensors, False, momentum, epsilon)


def _add_product(bias: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """Decomposes `addmm`. PyTorch's own decomposition would widen factors of 16 bits."""
    product = a.mm(b) if alpha == 1 else a.mm(b) * alpha
    return product if beta == 0 else product.add(bias, alpha=beta)


def _compute_wide(decomposition: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Keeps what lies between the steps of an op in f32, as PyTorch's kernel for it does."""
    args, options = tree_map_only(
        Tensor, lambda x: x.float() if x.dtype.itemsize == 2 else x, (args, options)
    )
    return decomposition(*args, **options)


@functools.cache
def list_decompositions(is_exporting: bool) -> dict[Any, Callable[..., Any]]:
    """Returns the decompositions, whose results may be wider than those of their ops.

    An export takes all of PyTorch's. The back end takes only those that its cost model has prices
    for.
    """
    wide = {**get_decompositions(_BY_PYTORCH), aten.native_group_norm.default: _normalise_groups}
    # An op that PyTorch itself builds from others is decomposed into those.
    others = {
        op: each
        for op, each in decomposition_table.items()
        if isinstance(op, torch._ops.OpOverload) and not op._can_decompose()
    }
    return {
        **(others if is_exporting else {}),
        **{op: functools.partial(_compute_wide, each) for op, each in wide.items()},
        **get_decompositions([aten.stack, aten.nan_to_num]),
        aten.addmm.default: _add_product,
        aten._native_batch_norm_legit_no_training.default: _normalise_by_statistics,
    }


def correct_types(op: Any, args: Any, results: Any) -> Any:
    """Gives the fake results of a norm the types of the real ones.

    They differ for an input of 16 bits with weights of f32, as under autocast on the CPU. The real
    kernels then keep their statistics in f32, and give the input a gradient of its own type.
    """
    if op.overloadpacket in _NORMS and any(
        isinstance(x, Tensor) and x.dtype == torch.float32 for x in args
    ):
        return (results[0], *(y.float() for y in results[1:]))
    if op.overloadpacket is aten.native_group_norm_backward and results[0] is not None:
        return (results[0].to(args[1].dtype), *results[1:])
    return results
