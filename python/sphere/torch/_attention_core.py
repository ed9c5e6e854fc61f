"""Evaluates the core of attention so that its backward pass need not repeat the forward one.

A formula's gradient normally starts again from its operands. For attention that would cost a third
more, so a call that may be differentiated runs in two stages. The first computes the means and
their log-sums, out of autograd's sight. The second takes those as one more operand, and only
copies the means, but has the derivatives of the whole op.
"""

import torch

from sphere.torch._formula import write_shared_keys, write_stage, write_under_autocast
from sphere.torch._op import evaluate
from sphere.torch._settings import is_autocasting_on_gpu


def attend(formula: str, heads: int, *operands: torch.Tensor) -> torch.Tensor:
    """Applies an attention op to a query, a key, a value and perhaps a mask."""
    query, key, value = operands[:3]
    if key is value:
        # The compiler can then fetch the field once, and add its two gradients as it makes them.
        formula, operands = write_shared_keys(formula), (query, key, *operands[3:])
    batch, channels, points = len(query), value.shape[1], query.shape[2:]
    if query.is_cuda and query.dtype.itemsize == 2 and not is_autocasting_on_gpu():
        # The formula computes in f32, which must not keep such tensors off the tensor cores.
        formula = write_under_autocast(formula)
    shape = (batch, channels, *points)
    is_taped = torch.is_grad_enabled() and any(x.requires_grad for x in operands)
    if not (is_taped or torch.jit.is_tracing()):
        return evaluate(formula, shape, *operands, shields=False)
    packed = evaluate(
        write_stage(formula, "pack"),
        (batch, heads, channels // heads + 1, *points),
        *[x.detach() for x in operands],
        shields=False,
    )
    return evaluate(write_stage(formula, "unpack"), shape, *operands, packed, shields=False)
