"""Replaces the gradients of a model's layers by K-FAC's directions."""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from sphere.torch._kfac import factors
from sphere.torch._kfac.coverage import find_form
from sphere.torch._kfac.observer import Observer
from sphere.torch._kfac.scale import LossScale
from sphere.torch._kfac.schedule import Damping, Intervals


class KFAC:
    """Preconditions the gradients of a model by K-FAC, so that training needs fewer steps.

    K-FAC stands for Kronecker-factored approximate curvature. It replaces a layer's gradient by
    `G⁻¹ (gradient) A⁻¹`. The factor `A` is the second moment of the layer's inputs, and `G` that of
    the errors, which are the loss's gradients at the layer's output. Any optimiser then takes the
    step::

        kfac = th.KFAC(model, optimizer, use_pi=True)
        loss.backward()
        kfac.step()
        optimizer.step()

    The loss must be a mean over the batch. K-FAC handles `Linear`, `Conv1d` to `Conv3d`, s2cnn's
    convolutions, and the DISCO and spectral convolutions that run on one rank. All other modules
    keep their plain gradients.

    A step *refreshes* the factors and their inverses if its number, counted from 0, is a multiple
    of both `compute_interval` and the update interval. Other steps reuse the last inverses.

    Args:
        model: The model, on whose layers K-FAC puts hooks.
        optimizer: The model's optimiser. K-FAC reads its parameters and learning rates.
        damping_act: The number that is added to the diagonal of `A` before it is inverted. A pair
            `(first, last)` makes it fall geometrically from the first towards the last.
        damping_err: The same for `G`.
        damping_warmup_steps: How slowly a pair of dampings falls. Every `compute_interval` steps,
            the distance to the last shrinks by the fraction
            `2 * log10(first / last) / damping_warmup_steps`, which must be at most 1.
        kronecker_decay: The weight of the past in the running averages of the factors, at least 0
            and below 1. With 0, only the latest batch counts.
        use_pi: Whether to balance the two dampings by the sizes of the factors. That of `A` is then
            multiplied, and that of `G` divided, by the root of the ratio of their mean diagonals.
            Turn this on for fields, where `A` is large and `G` is small.
        use_eigen_decomposition: Whether to invert by eigenvalues and not by Cholesky's method. That
            is slower, but accepts a factor that rounding has made indefinite.
        learning_rate_factor: A number by which every preconditioned gradient is multiplied.
        clip: Limits the norm of each preconditioned gradient to `sqrt(clip) / learning_rate`. While
            the limit acts, a step of SGD has the same length whatever the learning rate is.
            `math.inf` turns it off.
        update_intervals: The update interval, in steps. A pair `(first, last)` makes it move
            linearly from one to the other, rounded down.
        update_interval_steps: The number of steps over which it moves. A pair needs this.
        compute_interval: A second, fixed interval, as described above.
        degree_bands: The most pairs of factors that a spectral convolution has for each group of
            channels. Neighbouring degrees share a pair, unless there are no more degrees than this.
        disable_layers: The modules that keep their plain gradients, by their names in
            `model.named_modules()`.
        process_group: The ranks over which the factors are averaged, in data-parallel training.
            They need equal batches, and their gradients must be averaged already, as
            `DistributedDataParallel` does.
        grad_scaler: The `GradScaler` that scales the loss, if there is one. Call `step` before the
            scaler's own `step`.

    Attributes:
        skipped: The names of the modules whose parameters keep their plain gradients, each with the
            reason. `step` adds those that show only during training.

    Raises:
        ValueError: If an option is out of its range, or `disable_layers` names no module.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        *,
        damping_act: float | Sequence[float] = 0.03,
        damping_err: float | Sequence[float] = 0.03,
        damping_warmup_steps: int = 100,
        kronecker_decay: float = 0.99,
        use_pi: bool = False,
        use_eigen_decomposition: bool = False,
        learning_rate_factor: float = 1,
        clip: float = 0.001,
        update_intervals: int | Sequence[int] = 1,
        update_interval_steps: int = 0,
        compute_interval: int = 1,
        degree_bands: int = 16,
        disable_layers: Collection[str] = (),
        process_group: dist.ProcessGroup | None = None,
        grad_scaler: torch.amp.GradScaler | None = None,
    ) -> None:
        if not 0 <= kronecker_decay < 1 or not clip > 0:
            raise ValueError(
                "expected a kronecker_decay in [0, 1) and a positive clip, "
                f"but got {kronecker_decay} and {clip}"
            )
        if degree_bands < 1 or degree_bands % 1:
            raise ValueError(f"degree_bands must be a positive integer, but is {degree_bands!r}")
        self._dampings = {
            "A": Damping.warm_up("damping_act", damping_act, damping_warmup_steps),
            "G": Damping.warm_up("damping_err", damping_err, damping_warmup_steps),
        }
        self._intervals = Intervals(compute_interval, update_intervals, update_interval_steps)
        self._decay, self._uses_pi, self._uses_eigen = (
            kronecker_decay,
            use_pi,
            use_eigen_decomposition,
        )
        self._factor, self._clip = learning_rate_factor, clip
        self._model, self._optimizer, self._group = model, optimizer, process_group
        self._scale = LossScale(grad_scaler, optimizer)
        self._steps = 0
        self._layers: dict[str, Observer] = {}
        self._skipped_from_the_start: dict[str, str] = {}
        self._choose_layers(disable_layers, int(degree_bands))
        # A layer has no entry here if a loaded state had none, and then keeps its plain gradient.
        self._state: dict[str, dict[str, Tensor]] = {name: {} for name in self._layers}
        self.skipped = self._list_known_skips()

    def _choose_layers(self, disabled: Collection[str], degree_bands: int) -> None:
        modules = dict(self._model.named_modules())
        if unknown := set(disabled) - set(modules):
            raise ValueError(f"the model has no module {min(unknown)!r} to disable")
        owners = Counter(p for module in modules.values() for p in module.parameters(recurse=False))
        for name, module in modules.items():
            own = list(module.parameters(recurse=False))
            form = "it is disabled" if name in disabled else find_form(module, degree_bands)
            if isinstance(form, str):
                reason = form
            elif any(owners[parameter] > 1 for parameter in own):
                reason = "it shares a parameter with another module"
            elif self._find_rate(form.weight) is None:
                reason = "its weight is not among the optimizer's parameters"
            else:
                is_due = partial(self._is_due, name)
                self._layers[name] = Observer(name, form, is_due, self._scale.unscale)
                continue
            if own:
                self._skipped_from_the_start[name] = reason

    def _list_known_skips(self) -> dict[str, str]:
        skips = dict(self._skipped_from_the_start)
        for name, layer in self._layers.items():
            if name not in self._state:
                skips[name] = "the state that was loaded has no factors for it"
            elif plain := layer.form.list_plain_parameters():
                skips[name] = f"K-FAC has factors for its weight, but none for its {plain[0]}"
        return skips

    def _find_rate(self, weight: object) -> float | None:
        groups = self._optimizer.param_groups
        return next((float(g["lr"]) for g in groups if any(p is weight for p in g["params"])), None)

    def _is_due(self, name: str) -> bool:
        if name not in self._state:
            return False
        return self._intervals.refreshes(self._steps) or "A_inv" not in self._state[name]

    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    @torch.autocast("cuda", enabled=False)
    def step(self) -> None:
        """Replaces the gradients in place. Call it between `backward` and the optimiser's step.

        With a `grad_scaler`, it first unscales the gradients unless you have, and leaves a step
        that overflowed for the scaler to skip.

        Numerical faults give a warning, and training goes on. A factor that is not finite is left
        out of the average. If a factor cannot be inverted, its last inverse stays in use and its
        damping is multiplied by 10. If a gradient is not finite, all gradients are set to zero.
        """
        for layer in self._layers.values():
            self._scale.look_for_scaler(layer.weight, layer.norm_after_backward)
        seen = {name: layer.take_factors() for name, layer in self._layers.items()}
        self._scale.unscale_gradients()
        if self._scale.is_scaled and not _are_finite(self._list_gradients()):
            # The scaler skips this step, and lowers its scale.
            return
        preconditioned: set[Tensor | None] = set()
        for name, layer in self._layers.items():
            if self._is_due(name) and (batch := self._share(layer, seen[name])):
                self._average(name, batch)
                self._refresh(name)
            if layer.weight.grad is not None and "A_inv" in self._state.get(name, ()):
                self._precondition(name, layer)
                preconditioned |= {layer.weight, layer.bias}
                self._scale.expect_unchanged(layer.weight)
        if not _are_finite(gradients := self._list_gradients()):
            warnings.warn(
                "a gradient is not finite, so K-FAC sets all gradients to zero", stacklevel=5
            )
            for gradient in gradients:
                gradient.zero_()
        self._report_plain_gradients(preconditioned)
        self._steps += 1

    def _list_gradients(self) -> list[Tensor]:
        parameters = (p for group in self._optimizer.param_groups for p in group["params"])
        return [p.grad for p in parameters if p.grad is not None]

    def _report_plain_gradients(self, preconditioned: Collection[Tensor | None]) -> None:
        """Updates `skipped`, and warns of modules that newly keep their plain gradients.

        Some show only during training, such as a layer whose weight another module uses without
        calling it.
        """
        late: dict[str, str] = {}
        for path, parameter in self._model.named_parameters():
            name, _, own = path.rpartition(".")
            is_plain = parameter.grad is not None and parameter not in preconditioned
            if is_plain and not self._is_known_to_be_plain(name, own):
                late.setdefault(name, f"its {own} has a gradient, but no factors")
        for name, reason in late.items():
            if self.skipped.get(name) != reason:
                warnings.warn(f"K-FAC skips {name!r}: {reason}", stacklevel=6)
        self.skipped.clear()
        self.skipped.update(self._list_known_skips() | late)

    def _is_known_to_be_plain(self, name: str, parameter: str) -> bool:
        if name in self._state:
            return parameter in self._layers[name].form.list_plain_parameters()
        return name in self._layers or name in self._skipped_from_the_start

    def _share(self, layer: Observer, own: dict[str, Tensor] | None) -> dict[str, Tensor] | None:
        """Averages the factors over the ranks. One that did not use the layer has errors of 0."""
        if self._group is None:
            return own
        like = layer.weight.new_empty((), dtype=layer.form.dtype)
        users = like.new_tensor(float(own is not None))
        dist.all_reduce(users, group=self._group)
        if not users:
            return None
        shared = own or {side: like.new_zeros(layer.form.find_shapes(side)["avg"]) for side in "AG"}
        for factor in shared.values():
            dist.all_reduce(factor, group=self._group)
        return {"A": shared["A"] / users, "G": shared["G"] / dist.get_world_size(self._group)}

    def _average(self, name: str, batch: Mapping[str, Tensor]) -> None:
        state = self._state[name]
        for side, factor in batch.items():
            if not factor.isfinite().all():
                warnings.warn(
                    f"K-FAC leaves out a factor of {name!r} that is not finite", stacklevel=6
                )
            else:
                state[f"{side}_avg"] = torch.lerp(
                    factor, state.get(f"{side}_avg", factor), self._decay
                )

    def _refresh(self, name: str) -> None:
        state = self._state[name]
        if "A_avg" not in state or "G_avg" not in state:
            return
        pi = state["A_avg"].new_ones(len(state["A_avg"]))
        if self._uses_pi:
            a, g = (factors.unpack(state[f"{side}_avg"]).diagonal(0, 1, 2).mean(1) for side in "AG")
            pi = torch.where((a > 0) & (g > 0), (a / g).sqrt(), pi)
        for side, scale in (("A", pi), ("G", 1 / pi)):
            boost = state.setdefault(f"{side}_boost", torch.ones_like(pi))
            damping = (
                self._dampings[side].get(self._steps // self._intervals.compute + 1) * scale * boost
            )
            inverse = factors.invert(state[f"{side}_avg"], damping, self._uses_eigen)
            exists = inverse.flatten(1).isfinite().all(1)
            if not exists.all():
                warnings.warn(
                    f"K-FAC cannot invert a factor of {name!r}, and raises its damping",
                    stacklevel=6,
                )
                boost[~exists] *= 10
                inverse[~exists] = state.get(f"{side}_inv", torch.zeros_like(inverse))[~exists]
            state[f"{side}_inv"] = inverse

    def _precondition(self, name: str, layer: Observer) -> None:
        state = self._state[name]
        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            for parameter in (layer.weight, layer.bias)
            if parameter is not None
        ]
        directions = layer.form.precondition(state["G_inv"], gradients, state["A_inv"])
        rate = self._find_rate(layer.weight)
        longest = math.sqrt(self._clip) / rate if rate else math.inf
        for gradient, direction in zip(gradients, directions, strict=True):
            part = direction.mul_(self._factor)
            gradient.copy_(part.mul_((longest / part.norm()).clamp(max=1)))

    def state_dict(self) -> dict[str, Any]:
        """Returns a copy of the averages, the inverses and the count of steps, for a checkpoint.

        The options are not part of it.
        """
        layers = {
            name: {key: x.clone() for key, x in state.items()}
            for name, state in self._state.items()
        }
        return {"version": 1, "steps": self._steps, "layers": layers}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores the state that `state_dict` returned.

        A state of release 0.1 has no factors for spectral, S2 and SO(3) convolutions. Those layers
        then keep their plain gradients, as they did in that run, and are listed in `skipped`. To
        precondition one from now on, first set `state["layers"][name] = {}`.

        Raises:
            ValueError: If the state has another version, other layers or other shapes. Nothing has
                then changed.
        """
        saved = state["layers"] if state.get("version") == 1 else None
        needed = {name for name, layer in self._layers.items() if not layer.form.may_lack_state}
        known = self._layers.keys() | self._skipped_from_the_start.keys()
        if saved is None or not needed <= saved.keys() <= known:
            raise ValueError(
                f"expected a K-FAC state of version 1 for the layers {list(self._layers)}, "
                "but got another version or other layers"
            )
        loaded = {}
        for name, layer in self._layers.items():
            if name not in saved:
                continue
            for key, x in saved[name].items():
                shapes = layer.form.find_shapes(key[0]) if key[:2] in ("A_", "G_") else {}
                if x.shape != shapes.get(key[2:]):
                    raise ValueError(f"the saved {key} of {name!r} does not fit the layer")
            loaded[name] = {
                key: x.to(layer.weight.device, copy=True) for key, x in saved[name].items()
            }
        if lacking := [name for name in self._layers if name not in loaded]:
            warnings.warn(
                f"the state has no factors for {lacking}, so they keep their plain gradients; to "
                'precondition one, set state["layers"][name] = {} before loading',
                stacklevel=2,
            )
        self._state, self._steps = loaded, int(state["steps"])
        self.skipped.clear()
        self.skipped.update(self._list_known_skips())

    def remove(self) -> None:
        """Removes K-FAC's hooks from the model and the optimiser. Call it to stop using K-FAC."""
        for hooks in (self._scale.hooks, *(layer.hooks for layer in self._layers.values())):
            for hook in hooks:
                hook.remove()


def _are_finite(gradients: Sequence[Tensor]) -> bool:
    numbers = (each.coalesce().values() if each.is_sparse else each for each in gradients)
    # The list starts every check before `all` waits for the first, so a GPU is never left idle.
    return all([each.isfinite().all() for each in numbers])  # noqa: C419
