"""Tells sphere's layers from those that only look like them."""

from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple

import torch

_MOST_NAMES = 3


class Verdict(NamedTuple):
    # This is empty for a layer of sphere's.
    reason: str
    kind: str


def _is_layer_class(member: object) -> bool:
    return isinstance(member, type) and issubclass(member, torch.nn.Module)


class Judge:
    def __init__(self, stand_ins: Mapping[str, ModuleType]) -> None:
        self._stand_ins = stand_ins
        # Each place that a package might patch, with the class that sphere put there.
        self._places = {
            (module, name): member
            for module in stand_ins
            for name, member in vars(stand_ins[module]).items()
            if _is_layer_class(member)
        }

    def judge(self, layer: torch.nn.Module) -> Verdict | None:
        """Returns None for a module that has nothing to do with the sphere."""
        kind = type(layer)
        full_name = f"{kind.__module__}.{kind.__qualname__}"
        if any(base.__module__.startswith("sphere.torch.") for base in kind.__mro__):
            home = getattr(layer.forward, "__globals__", {}).get("__name__", "a patch")
            if home.startswith("sphere.torch."):
                return Verdict("", kind.__name__)
            return Verdict(
                f"{home} replaces its forward, which may or may not call ours", full_name
            )
        for (module, name), own in self._places.items():
            found = getattr(self._stand_ins[module], name, own)
            if found is not own and isinstance(found, type) and isinstance(layer, found):
                return Verdict(f"its package put it in the place of {module}.{name}", full_name)
        names = {name for _, name in self._places}
        for base in kind.__mro__:
            if base.__name__ in names and base.__module__ in self._stand_ins:
                return Verdict("it was imported before sphere was installed", full_name)
        if kind.__name__ in names:
            return Verdict(
                "its package defines it itself, and only the name is the same", full_name
            )
        return None

    def sort(self, model: torch.nn.Module, path: str = "") -> dict[Verdict, list[str]]:
        """Returns the names of a model's spherical layers, by their verdicts."""
        verdict = self.judge(model)
        found = {verdict: [path or "the model"]} if verdict else {}
        if verdict and not verdict.reason:
            return found
        for name, child in model.named_children():
            for each, names in self.sort(child, f"{path}.{name}".lstrip(".")).items():
                found.setdefault(each, []).extend(names)
        return found

    @staticmethod
    def write(layers: Mapping[Verdict, list[str]]) -> str:
        lines = []
        for (reason, kind), names in sorted(layers.items()):
            listed = ", ".join(names[:_MOST_NAMES])
            listed += f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
            line = f"{kind} ({listed})"
            lines.append(f"not sphere: {line}: {reason}" if reason else f"sphere: {line}")
        return "\n".join(lines) or "no spherical layers"
