"""Collects a layer's factors from the backward passes that make up its gradient.

Several uses of a layer within one backward pass, as in a rollout, count as more positions of the
same samples. Further backward passes before a step count as more samples.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from sphere.torch._kfac.form import Form

_NO_PASS = -1


@dataclass
class _Use:
    """What is remembered of one call of the layer until its error arrives."""

    input_factor: Tensor
    accumulator: torch.autograd.graph.Node
    # Reentrant checkpointing calls the layer within a pass, and starts another one for it.
    outer_pass: int
    identity: object = field(default_factory=object)


@dataclass
class _Sums:
    """The sums of the outer products of inputs, and of errors, over all samples and positions."""

    inputs: Any = 0
    errors: Any = 0
    # The numbers in the errors, which are in proportion to the samples times their positions.
    size: int = 0
    samples_by_pass: dict[int, int] = field(default_factory=dict)
    uses: set[object] = field(default_factory=set)

    def find_factors(self) -> dict[str, Tensor]:
        samples = sum(self.samples_by_pass.values())
        return {"A": self.inputs / samples, "G": self.errors * (samples**2 / self.size)}


class Observer:
    """Hooks into one layer, and sums its factors in the steps that refresh them."""

    def __init__(
        self, name: str, form: Form, is_due: Callable[[], bool], unscale: Callable[[Tensor], Tensor]
    ) -> None:
        self.form, self.weight, self.bias = form, form.weight, form.bias
        self._name, self._is_due, self._unscale = name, is_due, unscale
        # The first sums are of the passes that added to `weight.grad`. The second are of calls of
        # `autograd.grad`, whose result the user may have stored there.
        self._accumulated, self._returned = _Sums(), _Sums()
        self.norm_after_backward: Tensor | None = None
        self.hooks = [
            form.layer.register_forward_hook(self._watch, with_kwargs=True, prepend=True),
            self.weight.register_post_accumulate_grad_hook(self._measure),
        ]

    def take_factors(self) -> dict[str, Tensor] | None:
        """Returns the factors of the current gradient, if any, and starts afresh for the next."""
        self._forget_if_cleared()
        sums = self._accumulated if self._accumulated.size else self._returned
        self._accumulated, self._returned, self.norm_after_backward = _Sums(), _Sums(), None
        return sums.find_factors() if sums.size and self.weight.grad is not None else None

    def _forget_if_cleared(self) -> None:
        """Drops the sums if the gradient that they belong to was cleared, as by `zero_grad`."""
        gradient, norm = self.weight.grad, self.norm_after_backward
        if self._accumulated.size and (gradient is None or (norm and not gradient.any())):
            self._accumulated = _Sums()

    def _measure(self, weight: Any) -> None:
        if self._accumulated.size:
            self.norm_after_backward = weight.grad.detach().norm()

    @torch.compiler.disable
    def _watch(self, layer: Any, args: Any, kwargs: Any, y: Tensor) -> Tensor:
        # A copy of the model has this hook too, and `functional_call` brings other weights.
        is_own = getattr(layer, self.form.weight_name) is self.weight
        is_trained = is_own and self.weight.requires_grad and y.requires_grad
        if not (is_trained and y.numel() and self._is_due()):
            return y
        if torch._C._are_functorch_transforms_active():
            return y
        x = next(iter([*args, *kwargs.values()]))
        use = _Use(
            self.form.find_input_factor(self.form.add_batch(x, "A")),
            torch.autograd.graph.get_gradient_edge(self.weight).node,
            torch._C._current_graph_task_id(),
        )
        # A view would lose its hook if a later op changed it in place.
        y = y.clone() if y._is_view() else y
        y.register_hook(lambda error: self._add(use, error))
        return y

    @torch.compiler.disable
    def _add(self, use: _Use, error: Tensor | None) -> None:
        this_pass = use.outer_pass
        if this_pass == _NO_PASS:
            this_pass = torch._C._current_graph_task_id()
        if this_pass not in self._accumulated.samples_by_pass:
            self._forget_if_cleared()
        sums = self._choose_sums(use)
        if sums is None or error is None:
            return
        if use.identity in sums.uses and sums is self._accumulated:
            warnings.warn(
                f"one call of {self._name!r} is in several backward passes, which K-FAC counts as "
                "different samples; add the losses, and call backward once",
                stacklevel=1,
            )
        error = self._unscale(self.form.add_batch(error, "G"))
        samples, size = len(error), error.numel()
        sums.inputs = sums.inputs + use.input_factor * samples
        sums.errors = sums.errors + self.form.find_error_factor(error) * (size / samples**2)
        sums.size += size
        sums.samples_by_pass[this_pass] = max(samples, sums.samples_by_pass.get(this_pass, 0))
        sums.uses.add(use.identity)

    def _choose_sums(self, use: _Use) -> _Sums | None:
        """Returns the sums for this pass, or None if it computes no gradient of the weight."""
        try:
            will_accumulate = torch._C._will_engine_execute_node(use.accumulator)
        except RuntimeError:
            # PyTorch refuses to answer for the leaves that `autograd.grad` was asked about.
            return self._returned
        return self._accumulated if will_accumulate else None
