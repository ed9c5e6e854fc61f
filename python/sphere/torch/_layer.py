"""The base class of the layers, which checks an input and evaluates the layer's formula."""

from typing import Any

import torch

from sphere.torch._batch_shards import BatchShards
from sphere.torch._op import check_dense, evaluate
from sphere.torch._programs import keep_programs
from sphere.torch._versions import DTensor


@torch.fx.wrap
def apply_formula(
    formula: str,
    source: tuple[int, ...],
    target: tuple[int, ...],
    takes: tuple[str, ...],
    x: torch.Tensor,
    *parameters: torch.Tensor | None,
    cast: torch.dtype | None = None,
) -> torch.Tensor:
    """Checks `x` and applies a layer's formula. `torch.fx` records this as a single call."""
    check_dense(x)
    leading = x.dim() - len(source)
    if leading < 0 or x.shape[leading:] != source:
        raise RuntimeError(f"expected an input that ends in {source}, but got {tuple(x.shape)}")
    kind = "real" if x.is_floating_point() else "complex" if x.is_complex() else "integer"
    if kind not in takes:
        raise RuntimeError(f"expected a {takes[0]} input, but got {x.dtype}")
    if isinstance(x, DTensor):
        shards = BatchShards(x, leading)
        own = (shards.take(x), *[shards.share(parameter) for parameter in parameters])
        return shards.join(apply_formula(formula, source, target, takes, *own, cast=cast))
    shape = (*x.shape[:leading], *target)
    given = [parameter for parameter in parameters if parameter is not None]
    if kind == takes[0]:
        return evaluate(formula, shape, x, *given, cast=cast)
    if kind == "integer":
        return evaluate(formula, shape, x.float(), *given)
    return torch.complex(*[evaluate(formula, shape, part, *given) for part in (x.real, x.imag)])


@torch.fx.wrap
def copy_if_saved(weight: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """Returns a copy of `weight` if autograd may save it for the gradient by `x`."""
    is_saved = torch.jit.is_tracing() or (torch.is_grad_enabled() and x.requires_grad)
    return weight.clone() if is_saved else weight


class Layer(torch.nn.Module):
    """A module that applies one formula to the last axes of its input, and keeps the others."""

    def _define(self, formula: str, source: tuple[int, ...], target: tuple[int, ...]) -> None:
        """Sets the layer's formula. Each constructor ends with this call.

        `source` and `target` are the extents of the last axes of the input and of the result.
        """
        self._formula, self._source, self._target = formula, tuple(source), tuple(target)
        self._finish()
        keep_programs(self._formula, self)

    def _finish(self) -> None:
        """Does nothing here. A distributed layer overrides it to shard the formula."""

    def _list_input_kinds(self) -> tuple[str, ...]:
        """Returns the kinds of input that the layer accepts, starting with the formula's own.

        Of the other kinds, integers are converted to f32, and the real and imaginary parts of a
        complex input are computed separately.
        """
        return ("real",)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_formula" not in state:
            raise RuntimeError(
                f"this {type(self).__name__} was pickled by torch-harmonics or s2cnn, so sphere "
                "cannot rebuild it; save the model's state_dict there, and load that instead"
            )
        super().__setstate__(state)
        keep_programs(self._formula, self)

    @staticmethod
    def _shield(weight: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """Protects the backward pass from changes in place to `weight` after the call.

        Layers use it wherever torch-harmonics allows such a change.
        """
        shielded: torch.Tensor = copy_if_saved(weight, x)
        return shielded

    def _evaluate(self, x: torch.Tensor, *parameters: torch.Tensor | None) -> torch.Tensor:
        y: torch.Tensor = apply_formula(
            self._formula, self._source, self._target, self._list_input_kinds(), x, *parameters
        )
        return y
