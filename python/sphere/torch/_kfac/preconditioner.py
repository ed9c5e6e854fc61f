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
from sphere.torch._kfac.schedule import Damping, Intervals


class KFAC:
    """Call `step` between `loss.backward()` and `optimizer.step()`, for a loss that is a mean.

    The options are those of docs/kfac.md. `disable_layers` names modules, and `skipped` says which
    keep their plain gradients, and why. With a `process_group`, the factors are averaged over its
    ranks, whose gradients must be averaged already, as `DistributedDataParallel` does.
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
        disable_layers: Collection[str] = (),
        process_group: dist.ProcessGroup | None = None,
    ) -> None:
        if not 0 <= kronecker_decay < 1 or not clip > 0:
            raise ValueError("expected a kronecker_decay in [0, 1), and a positive clip")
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
        self._optimizer, self._group = optimizer, process_group
        self._steps = 0
        self._layers: dict[str, Any] = {}
        self.skipped: dict[str, str] = {}
        self._choose_layers(model, disable_layers)
        self._state: dict[str, dict[str, Tensor]] = {name: {} for name in self._layers}
        # The factors of each backward pass through a layer since the last step.
        self._seen: dict[str, list[dict[str, Tensor]]] = {name: [] for name in self._layers}
        self._hooks = [
            layer.register_forward_hook(partial(self._watch, name), with_kwargs=True)
            for name, layer in self._layers.items()
        ]

    def _choose_layers(self, model: torch.nn.Module, disabled: Collection[str]) -> None:
        modules = dict(model.named_modules())
        if unknown := set(disabled) - set(modules):
            raise ValueError(f"the model has no module {min(unknown)!r} to disable")
        owners = Counter(p for module in modules.values() for p in module.parameters(recurse=False))
        for name, module in modules.items():
            own = list(module.parameters(recurse=False))
            reason = "it is disabled" if name in disabled else factors.find_obstacle(module)
            if not reason and (owners[module.weight] > 1 or self._find_rate(module) is None):
                reason = "its weight is shared, or is not the optimizer's"
            if not reason:
                self._layers[name] = module
            elif own:
                self.skipped[name] = reason

    def _find_rate(self, layer: Any) -> float | None:
        groups = self._optimizer.param_groups
        return next(
            (float(g["lr"]) for g in groups if any(p is layer.weight for p in g["params"])), None
        )

    @torch.compiler.disable
    def _watch(self, name: str, layer: Any, args: Any, kwargs: Any, y: Tensor) -> None:
        is_due = self._intervals.refreshes(self._steps) or "A_inv" not in self._state[name]
        if not (y.requires_grad and is_due):
            return
        moments = factors.find_input_factor(layer, next(iter([*args, *kwargs.values()])))
        y.register_hook(
            lambda e: self._seen[name].append(
                {"A": moments, "G": factors.find_error_factor(layer, e)}
            )
        )

    @torch.no_grad()
    def step(self) -> None:
        for name, layer in self._layers.items():
            if self._seen[name]:
                self._refresh(name)
            if layer.weight.grad is not None and "A_inv" in self._state[name]:
                self._precondition(name, layer)
        self._steps += 1

    def _average(self, name: str) -> None:
        state, passes = self._state[name], self._seen[name]
        for side in "AG":
            factor = torch.stack([seen[side] for seen in passes]).mean(0)
            # Each of several passes is one part of the batch, and its errors have that share.
            factor *= len(passes) ** 2 if side == "G" else 1
            if self._group is not None:
                dist.all_reduce(factor, group=self._group)
                factor /= dist.get_world_size(self._group)
            if not factor.isfinite().all():
                warnings.warn(
                    f"K-FAC leaves out a factor of {name!r} that is not finite", stacklevel=5
                )
            else:
                state[f"{side}_avg"] = torch.lerp(
                    factor, state.get(f"{side}_avg", factor), self._decay
                )
        passes.clear()

    def _refresh(self, name: str) -> None:
        self._average(name)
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
                    stacklevel=4,
                )
                boost[~exists] *= 10
                inverse[~exists] = state.get(f"{side}_inv", torch.zeros_like(inverse))[~exists]
            state[f"{side}_inv"] = inverse

    def _precondition(self, name: str, layer: Any) -> None:
        state = self._state[name]
        gradients = [
            layer.weight.grad,
            *([layer.bias.grad] if factors.has_trained_bias(layer) else []),
        ]
        blocks = [gradient.reshape(*state["G_inv"].shape[:2], -1) for gradient in gradients]
        direction = (
            self._factor * state["G_inv"] @ torch.cat(blocks, 2).to(state["G_inv"]) @ state["A_inv"]
        )
        rate = self._find_rate(layer)
        longest = math.sqrt(self._clip) / rate if rate else math.inf
        for gradient, part in zip(
            gradients, direction.split([b.shape[2] for b in blocks], 2), strict=True
        ):
            gradient.copy_((part * (longest / part.norm()).clamp(max=1)).reshape(gradient.shape))

    def state_dict(self) -> dict[str, Any]:
        layers = {
            name: {key: x.clone() for key, x in state.items()}
            for name, state in self._state.items()
        }
        return {"version": 1, "steps": self._steps, "layers": layers}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """One that does not fit is refused, and changes nothing."""
        if state.get("version") != 1 or set(state["layers"]) != set(self._layers):
            raise ValueError(f"expected version 1 of the state of the layers {list(self._layers)}")
        loaded = {}
        for name, layer in self._layers.items():
            groups = getattr(layer, "groups", 1)
            rows = {
                "A": layer.weight[0].numel() + factors.has_trained_bias(layer),
                "G": len(layer.weight) // groups,
            }
            for key, x in state["layers"][name].items():
                n = rows.get(key[0], 0)
                if x.shape != {
                    "avg": (groups, n * (n + 1) // 2),
                    "inv": (groups, n, n),
                    "boost": (groups,),
                }.get(key[2:]):
                    raise ValueError(f"{key} of {name!r} does not fit the layer")
            loaded[name] = {
                key: x.to(layer.weight.device, copy=True)
                for key, x in state["layers"][name].items()
            }
        self._state, self._steps = loaded, int(state["steps"])

    def remove(self) -> None:
        """Takes the hooks off the model."""
        for hook in self._hooks:
            hook.remove()
