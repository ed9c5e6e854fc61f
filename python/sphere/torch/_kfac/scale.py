"""Makes K-FAC work under a `GradScaler`, whose scale would otherwise enter `G` squared."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.amp.grad_scaler import OptState

# A scaler starts at 65536. Averages over ranks, and clipping, rarely shrink a gradient this much.
_SUSPECT_SHRINKAGE = 100


def _view_as_real(parameter: Tensor) -> Tensor:
    if parameter.grad is None or not parameter.is_complex():
        return parameter
    parameter.grad = parameter.grad.resolve_conj()
    view = torch.view_as_real(parameter.detach())
    view.grad = torch.view_as_real(parameter.grad)
    return view


@contextmanager
def _viewing_as_real(optimizer: torch.optim.Optimizer) -> Iterator[None]:
    """Shows a scaler real views of the complex gradients, which it cannot unscale otherwise."""
    originals = [(group, group["params"]) for group in optimizer.param_groups]
    try:
        for group, parameters in originals:
            group["params"] = [_view_as_real(parameter) for parameter in parameters]
        yield
    finally:
        for group, parameters in originals:
            group["params"] = parameters


class LossScale:
    """Removes the scale of the given scaler, or warns of a scaler that it was not given."""

    def __init__(self, scaler: Any, optimizer: torch.optim.Optimizer) -> None:
        self._scaler, self._optimizer = scaler, optimizer
        self.is_scaled = scaler is not None and scaler.is_enabled()
        # Looking for an undeclared scaler waits for the GPU, so it stops at the optimizer's first
        # step.
        self._is_looking = scaler is None
        self._expected: tuple[Tensor, Tensor] | None = None
        self.hooks = [optimizer.register_step_pre_hook(self._look_a_last_time)]

    def unscale(self, error: Tensor) -> Tensor:
        return error / self._scaler.scale(error.new_ones(())) if self.is_scaled else error

    def unscale_gradients(self) -> None:
        """Makes the scaler unscale the gradients, unless the user has done so already."""
        if self.is_scaled:
            stage = self._scaler._per_optimizer_states[id(self._optimizer)]["stage"]
            if stage is OptState.READY:
                with _viewing_as_real(self._optimizer):
                    self._scaler.unscale_(self._optimizer)

    def expect_unchanged(self, weight: Any) -> None:
        if self._is_looking:
            self._expected = weight, weight.grad.norm()

    def look_for_scaler(self, weight: Tensor, earlier_norm: Tensor | None) -> None:
        if not self._is_looking or earlier_norm is None or weight.grad is None:
            return
        if 0 < weight.grad.norm() * _SUSPECT_SHRINKAGE < earlier_norm:
            self._warn()

    def _look_a_last_time(self, optimizer: Any, *_: object) -> None:
        # A scaler lets a fused optimizer unscale the gradients itself.
        if self._is_looking and getattr(optimizer, "grad_scale", None) is not None:
            self._warn()
        if self._expected:
            self.look_for_scaler(*self._expected)
        self._is_looking, self._expected = False, None

    def _warn(self) -> None:
        self._is_looking = False
        warnings.warn(
            "the gradients shrink a lot after the backward pass. If a GradScaler unscales them, "
            "K-FAC's directions are wrong until you give it that scaler as grad_scaler",
            stacklevel=1,
        )
