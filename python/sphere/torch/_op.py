"""The one custom op behind every layer. Its derivatives are calls of it with other formulas.

The op has an autograd kernel of its own, as PyTorch's built-in ops do. That is what lets every
transform of `torch.func` see through it, also inside `torch.compile`. `torch.library.custom_op`
has no forward mode, and would give tangents of zero.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.utils.flop_counter import flop_registry

from sphere.torch import _batching, _programs
from sphere.torch._compiled import copy_densely
from sphere.torch._formula import describe_results, read, write_derivative, write_under_autocast
from sphere.torch._saving import list_unread
from sphere.torch._settings import is_autocasting_on_gpu

Tensors = Sequence[torch.Tensor]

_library = torch.library.Library("sphere", "DEF")
_library.define(
    "evaluate(str formula, SymInt[] shape, Tensor[] operands) -> Tensor[]",
    tags=torch.Tag.pt2_compliant_tag,
)
_op = torch.ops.sphere.evaluate.default

# The library takes at most this many axes. The stand-in for an unread operand has one axis more
# than the operand, so an operand at the limit is saved instead.
_MOST_AXES = 16
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_PLAIN_KEYS = DispatchKeySet(DispatchKey.ADInplaceOrView)
for _name in ("CPU", "CUDA"):
    for _prefix in ("", "Autograd", "Autocast"):
        _PLAIN_KEYS |= DispatchKeySet(getattr(DispatchKey, _prefix + _name))
# Sets of keys cannot be compared, and before PyTorch 2.6 only their text shows what they hold.
_show_keys = getattr(DispatchKeySet, "raw_repr", repr)
_SHOWN_PLAIN_KEYS = _show_keys(_PLAIN_KEYS)


def is_plain(tensors: Tensors) -> bool:
    """Returns whether these are ordinary tensors, with no mode or transform watching their ops.

    Only then may sphere read their memory without going through PyTorch's dispatcher.
    """
    if torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active():
        return False
    for x in tensors:
        if type(x) not in _PLAIN_TYPES:
            return False
        if _show_keys(torch._C._dispatch_keys(x) | _PLAIN_KEYS) != _SHOWN_PLAIN_KEYS:
            return False
    return True


def _run(formula: str, shape: Sequence[int], operands: Tensors) -> list[torch.Tensor]:
    return _programs.run(formula, operands)


def _describe(formula: str, shape: Sequence[int], operands: Tensors) -> list[torch.Tensor]:
    """Returns empty tensors like the results. This is the op's kernel for fake tensors."""
    _programs.check_devices([x.device for x in operands])
    results = describe_results(read(formula), operands, shape)
    return [operands[0].new_empty(extents, dtype=dtype) for extents, dtype in results]


class SphereLayer(_SingleLevelFunction):
    """The autograd function of a formula, for both the backward pass and forward mode.

    Its arguments are the formula, the shape of the root op's result, the function that evaluates
    the formula, and then the operands. Profiles and tracebacks show the name of this class.
    """

    @staticmethod
    def forward(
        ctx: Any,
        formula: str,
        shape: Sequence[int],
        run: Callable[[str, Sequence[int], Tensors], Tensors],
        *operands: torch.Tensor,
    ) -> Tensors:
        ctx.formula, ctx.shape = formula, shape
        if run is _run:
            # The backward pass may run after the layer has been freed, so the context keeps the
            # programs alive. It does not in a trace, which would keep them for ever.
            ctx.shelf = _programs.find_shelf(formula)
        ctx.unread = {
            i: (operands[i].shape, operands[i].dtype)
            for i in list_unread(formula, ctx.needs_input_grad[3:])
            if operands[i].dim() < _MOST_AXES
        }
        ctx.save_for_backward(*[None if i in ctx.unread else x for i, x in enumerate(operands)])
        ctx.save_for_forward(*operands)
        # A tangent of zeros would cost a product, and turn an infinity into NaN.
        ctx.set_materialize_grads(False)
        return tuple(run(formula, shape, operands))

    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> Any:
        wanted = ctx.needs_input_grad[3:]
        given = next((each for each in cotangents if each is not None), None)
        if given is None:
            return (None,) * (3 + len(wanted))
        operands = list(ctx.saved_tensors)
        for i, (shape, dtype) in ctx.unread.items():
            operands[i] = torch.empty((0, *shape), dtype=dtype, device=given.device)
        seeds = list(cotangents)
        if len(seeds) > 1:
            results = describe_results(read(ctx.formula), operands, ctx.shape)
            seeds = [
                torch.zeros(shape, dtype=dtype, device=given.device) if seed is None else seed
                for seed, (shape, dtype) in zip(seeds, results, strict=True)
            ]
        variables = tuple([i for i, is_wanted in enumerate(wanted) if is_wanted])
        formula = write_derivative("pull", ctx.formula, len(wanted), variables, tuple(ctx.unread))
        gradients = iter(_call(formula, ctx.shape, operands + seeds))
        return None, None, None, *[next(gradients) if is_wanted else None for is_wanted in wanted]

    @staticmethod
    @torch.compiler.disable
    def jvp(ctx: Any, *tangents: torch.Tensor | None) -> Tensors:
        given = {i: tangent for i, tangent in enumerate(tangents[3:]) if tangent is not None}
        formula = write_derivative("push", ctx.formula, len(tangents) - 3, tuple(given))
        # PyTorch turns forward mode off here, and an outer `jvp` would get tangents of zero.
        with forward_ad._set_fwd_grad_enabled(True):
            primals = [torch._unpack_dual(x, 0)[0] for x in ctx.saved_tensors]
            return tuple(_call(formula, ctx.shape, [*primals, *given.values()]))


def _differentiate(formula: str, shape: Sequence[int], operands: Tensors) -> Tensors:
    """Serves as the op's autograd kernel, which runs once for each level of `torch.func`."""
    is_taped, is_forward = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    def go_below(formula: str, shape: Sequence[int], operands: Tensors) -> Any:
        # A function's `forward` turns both modes off, but the outer levels need them.
        with (
            torch.set_grad_enabled(is_taped),
            forward_ad._set_fwd_grad_enabled(is_forward),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            return _op(formula, shape, operands)

    with enable_single_level_autograd_function():
        return list(SphereLayer.apply(formula, tuple(shape), go_below, *operands))


def _call(formula: str, shape: Sequence[int], operands: Tensors) -> Any:
    """Calls the op. Plain tensors skip the dispatcher, which costs more than a tiny layer does."""
    return (_call_directly if is_plain(operands) else _op)(formula, shape, operands)


def _call_directly(formula: str, shape: Sequence[int], operands: Tensors) -> Any:
    is_taped = torch.is_grad_enabled() and any(x.requires_grad for x in operands)
    if is_taped or forward_ad._current_level >= 0:
        return SphereLayer.apply(formula, shape, _run, *operands)
    return _programs.run(formula, operands)


def _count_operations(formula: str, shape: Sequence[int], operands: Tensors, out_val: Any) -> int:
    return _programs.count_operations(formula, operands)


_library.impl("evaluate", torch.compiler.disable(_run), "CompositeExplicitAutograd")
_library.impl("evaluate", torch.compiler.disable(_differentiate), "Autograd")
_library.impl("evaluate", _batching.map_over_legacy_batch, "Batched")
flop_registry[torch.ops.sphere.evaluate] = _count_operations
torch.library.register_fake(_op, _describe, lib=_library)
# PyTorch 2.4 has no such rules, and its `vmap` refuses the op.
if hasattr(torch.library, "register_vmap"):
    torch.library.register_vmap(_op, _batching.map_over_batch, lib=_library)

_COMPLEX = {torch.float32: torch.complex64, torch.float64: torch.complex128}
_NARROW = (torch.bfloat16, torch.float16)


def _convert(x: torch.Tensor, real: torch.dtype) -> torch.Tensor:
    dtype = _COMPLEX[real] if x.is_complex() else real
    is_taken = x.dtype == dtype or (dtype == torch.float32 and x.dtype in _NARROW)
    return x if is_taken else x.to(dtype)


def check_dense(x: torch.Tensor) -> None:
    if x.layout != torch.strided or x.is_nested:
        raise RuntimeError("expected a dense tensor, but got a sparse or a nested one")


def evaluate(
    formula: str,
    shape: Sequence[int],
    *operands: torch.Tensor,
    cast: torch.dtype | None = None,
    shields: bool = True,
) -> torch.Tensor:
    """Returns the single result of `formula`, which has the shape `shape`.

    It is computed in the precision of the first operand. If that is narrower than f32, it is
    computed in f32, and a real result is then rounded to the operand's type. `cast` is a type of 16
    bits to which all operands are rounded first, as autocast does. Without `shields`, the caller
    promises that nothing changes the first operand in place before the backward pass.
    """
    return evaluate_several(formula, shape, operands, cast, shields)[0]


def evaluate_several(
    formula: str, shape: Sequence[int], operands: Tensors, cast: torch.dtype | None, shields: bool
) -> Tensors:
    """Is like `evaluate`, but returns all results. `shape` is that of the first."""
    x = operands[0]
    dtype = x.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(f"expected a floating-point tensor, but got {dtype}")
    real = torch.float64 if dtype in (torch.float64, torch.complex128) else torch.float32
    converted = [each.to(cast) if cast else _convert(each, real) for each in operands]
    is_tracing = torch.jit.is_tracing()
    is_direct = not (is_tracing or torch.compiler.is_compiling()) and is_plain(converted)
    if shields and converted[0] is x and (is_tracing or torch.is_grad_enabled()):
        # A trace serves later calls too, whichever gradients they need.
        wanted = tuple([is_tracing or each.requires_grad for each in converted])
        if any(wanted) and 0 not in list_unread(formula, wanted):
            # torch-harmonics saves a tensor of its own and not the input, so `x += layer(x)`
            # works there. Saving a copy makes it work here too.
            converted[0] = (
                copy_densely(x) if is_direct else x.clone(memory_format=torch.contiguous_format)
            )
    if is_tracing:
        shape = list(map(int, shape))
    if x.is_cuda and is_autocasting_on_gpu():
        formula = write_under_autocast(formula)
    results: Tensors = (_call_directly if is_direct else _op)(formula, shape, converted)
    if dtype.itemsize == 1 and not cast:
        return [y if y.is_complex() else y.to(dtype) for y in results]
    return results
