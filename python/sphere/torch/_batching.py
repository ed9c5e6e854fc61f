"""The batching rules of the layers' op.

One is for `torch.vmap`. The other is for the older `vmap` that vectorised Jacobians still use.
"""

from collections.abc import Sequence
from typing import Any

import torch

from sphere.torch._formula import describe_results, read

_LEGACY_LEVELS = range(63, -1, -1)


def _map(
    size: int,
    axes: Sequence[int | None],
    formula: str,
    shape: Sequence[int],
    operands: Sequence[torch.Tensor],
) -> list[torch.Tensor]:
    """Applies a formula to each of `size` entries of a batch.

    `axes` has the batch axis of each operand, or None for an operand that all entries share. The
    results have the batch as their first axis. It takes a single call if only the first operand is
    batched and the formula allows leading axes, and otherwise a loop.
    """
    node, op = read(formula), torch.ops.sphere.evaluate.default
    batch = [x if i is None else x.movedim(i, 0) for x, i in zip(operands, axes, strict=True)]
    if node.get("batched") and all(axis is None for axis in axes[1:]):
        return list(op(formula, [size, *shape], batch))
    pairs = list(zip(batch, axes, strict=True))
    if size == 0:
        examples = [x if axis is None else x.sum(0) for x, axis in pairs]
        results = describe_results(node, examples, shape)
        return [batch[0].new_zeros((0, *extents), dtype=dtype) for extents, dtype in results]
    entries = (
        op(formula, shape, [x if axis is None else x[i] for x, axis in pairs]) for i in range(size)
    )
    return [torch.stack(parts) for parts in zip(*entries, strict=True)]


def map_over_batch(info: Any, in_dims: Any, *arguments: Any) -> Any:
    results = _map(info.batch_size, in_dims[2], *arguments)
    return results, [0] * len(results)


def map_over_legacy_batch(
    formula: str, shape: Sequence[int], operands: Sequence[torch.Tensor]
) -> list[torch.Tensor]:
    # PyTorch does not tell at which levels a tensor is batched, so each level is tried. Removing
    # a level that the tensor lacks gives an axis of the size that is asked for, which here is 0.
    for level in _LEGACY_LEVELS:
        opened = [torch._remove_batch_dim(x, level, 0, 0) for x in operands]
        if size := max(len(x) for x in opened):
            axes = [0 if len(x) else None for x in opened]
            given = [new if len(new) else old for new, old in zip(opened, operands, strict=True)]
            results = _map(size, axes, formula, shape, given)
            return [torch._add_batch_dim(y, 0, level) for y in results]
    raise RuntimeError("cannot vectorise over an empty batch; use torch.func instead")
