"""The one custom op behind every layer. Its derivatives are calls of it with other formulas."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from sphere.torch import _programs
from sphere.torch._formula import describe_results, read, write_derivative

_PLAIN = (torch.Tensor, torch.nn.Parameter)
Tensors = Sequence[torch.Tensor]
Gradients = list[torch.Tensor | None]


@torch.library.custom_op("sphere::evaluate", mutates_args=())
def _evaluate(
    formula: str, shape: Sequence[int], operands: list[torch.Tensor]
) -> list[torch.Tensor]:
    return _programs.run(formula, operands)


@_evaluate.register_fake
def _describe(formula: str, shape: Sequence[int], operands: Tensors) -> list[torch.Tensor]:
    results = describe_results(read(formula), operands, shape)
    return [operands[0].new_empty(extents, dtype=dtype) for extents, dtype in results]


def _remember(ctx: Any, formula: str, shape: Sequence[int], operands: Tensors) -> None:
    ctx.formula, ctx.shape = formula, shape
    ctx.save_for_backward(*operands)


def _pull_back(ctx: Any, wanted: Sequence[bool], cotangents: Tensors, evaluate: Any) -> Gradients:
    operands = ctx.saved_tensors
    variables = tuple(i for i, is_wanted in enumerate(wanted) if is_wanted)
    formula = write_derivative("pull", ctx.formula, len(operands), variables)
    gradients = iter(evaluate(formula, ctx.shape, [*operands, *cotangents]))
    return [next(gradients) if is_wanted else None for is_wanted in wanted]


def _set_up(ctx: Any, inputs: Any, output: Any) -> None:
    _remember(ctx, *inputs)


def _backward(ctx: Any, cotangents: Tensors) -> Any:
    # PyTorch takes an empty list for one of tensors.
    no_shape: list[None] | None = None if ctx.shape else []
    return None, no_shape, _pull_back(ctx, ctx.needs_input_grad[2], cotangents, _evaluate)


_evaluate.register_autograd(_backward, setup_context=_set_up)


def _run(formula: str, shape: Sequence[int], operands: Tensors) -> Tensors:
    """Goes round the dispatcher unless something is there to see the op."""
    if torch._C._len_torch_dispatch_stack() or any(
        type(x) not in _PLAIN or x.is_meta for x in operands
    ):
        return _evaluate(formula, shape, list(operands))
    return _programs.run(formula, operands)


class _Eager(torch.autograd.Function):
    """`torch.compile` refuses a function that has a `jvp`."""

    @staticmethod
    def forward(ctx: Any, formula: str, shape: Sequence[int], *operands: torch.Tensor) -> Tensors:
        _remember(ctx, formula, shape, operands)
        ctx.save_for_forward(*operands)
        return tuple(_run(formula, shape, operands))

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor) -> Any:
        return None, None, *_pull_back(ctx, ctx.needs_input_grad[2:], cotangents, _evaluate_eagerly)

    @staticmethod
    def jvp(ctx: Any, _formula: None, _shape: None, *tangents: torch.Tensor | None) -> Tensors:
        given = {i: tangent for i, tangent in enumerate(tangents) if tangent is not None}
        formula = write_derivative("push", ctx.formula, len(tangents), tuple(given))
        return tuple(_evaluate_eagerly(formula, ctx.shape, [*ctx.saved_tensors, *given.values()]))


class _Transformed(torch.autograd.Function):
    """The form that `torch.func` needs. A call of it costs more than a tiny layer does."""

    backward = staticmethod(_Eager.backward)
    jvp = staticmethod(_Eager.jvp)

    @staticmethod
    def forward(formula: str, shape: Sequence[int], *operands: torch.Tensor) -> Tensors:
        return tuple(_run(formula, shape, operands))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _remember(ctx, inputs[0], inputs[1], inputs[2:])
        ctx.save_for_forward(*inputs[2:])

    @staticmethod
    def vmap(
        info: Any, in_dims: Any, formula: str, shape: Sequence[int], *operands: torch.Tensor
    ) -> Any:
        axes = in_dims[2:]
        if read(formula).get("batched") and all(axis is None for axis in axes[1:]):
            batch = [operands[0].movedim(axes[0], 0), *operands[1:]]
            results = _evaluate_eagerly(formula, [info.batch_size, *shape], batch)
        else:
            pairs = list(zip(operands, axes, strict=True))
            entries = (
                _evaluate_eagerly(
                    formula, shape, [x if axis is None else x.select(axis, i) for x, axis in pairs]
                )
                for i in range(info.batch_size)
            )
            results = [torch.stack(parts) for parts in zip(*entries, strict=True)]
        return tuple(results), (0,) * len(results)


def _evaluate_eagerly(formula: str, shape: Sequence[int], operands: Tensors) -> Tensors:
    if torch._C._are_functorch_transforms_active():
        return _Transformed.apply(formula, tuple(shape), *operands)
    is_taped = torch.is_grad_enabled() and any(x.requires_grad for x in operands)
    if is_taped or forward_ad._current_level >= 0:
        return _Eager.apply(formula, tuple(shape), *operands)
    return _run(formula, shape, operands)


def _convert(x: torch.Tensor, is_double: bool) -> torch.Tensor:
    if x.is_complex():
        dtype = torch.complex128 if is_double else torch.complex64
    else:
        dtype = torch.float64 if is_double else torch.float32
    return x if x.dtype == dtype else x.to(dtype)


def evaluate(formula: str, shape: Sequence[int], *operands: torch.Tensor) -> torch.Tensor:
    """The one result of `formula`, which has `shape`, in the precision of the first operand.

    Below f32, it is computed in f32; a real result is then rounded.
    """
    dtype = operands[0].dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(f"expected a floating-point tensor, but got {dtype}")
    is_double = dtype in (torch.float64, torch.complex128)
    converted = [_convert(x, is_double) for x in operands]
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    result: torch.Tensor = (_evaluate if is_traced else _evaluate_eagerly)(
        formula, shape, converted
    )[0]
    is_rounded = dtype.is_floating_point and dtype.itemsize < 4 and not result.is_complex()
    return result.to(dtype) if is_rounded else result
