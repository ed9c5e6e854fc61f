"""The table that a transform of torch-harmonics holds, for subclasses and patches that read it."""

from collections.abc import Callable
from typing import Any

import torch

from sphere.torch._layer import Layer


class ShowsTable(Layer):
    """A layer with one buffer that it does not use, and computes only when that is first read."""

    _table_name: str
    # Where the buffer would be now, after any calls of `to`.
    _table_device, _table_dtype = torch.device("cpu"), torch.float64
    _checked: tuple[int, int] | None = None

    def _compute_table(self) -> torch.Tensor:
        raise NotImplementedError

    def _could_be_table(self, tensor: torch.Tensor) -> bool:
        """Tells the table, by its shape, from a subclass's own attribute of the same name."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        is_table = name == self._table_name and "_formula" in vars(self)
        if is_table and name not in self._buffers | self._parameters | self._modules:
            with torch.inference_mode(False):
                table = self._compute_table().to(self._table_device, self._table_dtype)
                self._buffers[name] = table.contiguous()
            self._non_persistent_buffers_set.add(name)
            self._checked = _identify(self._buffers[name])
        return super().__getattr__(name)

    def register_parameter(self, name: str, param: torch.nn.Parameter | None) -> None:
        """Lets a subclass use the table's name."""
        # PyTorch would look for an attribute of this name, and so make the table.
        if name == self._table_name and name not in self._buffers:
            self._parameters[name] = None
        super().register_parameter(name, param)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], *args: Any, **kwargs: Any) -> Any:
        probe = fn(torch.empty(0, dtype=self._table_dtype, device=self._table_device))
        self._table_dtype = probe.dtype
        self._table_device = torch.device("cpu") if probe.is_meta else probe.device
        return super()._apply(fn, *args, **kwargs)

    def _evaluate(self, x: torch.Tensor, *parameters: torch.Tensor | None) -> torch.Tensor:
        name = self._table_name
        if name in self._buffers or name in self._parameters or name in self.__dict__:
            _refuse_changed_table(self)
        return super()._evaluate(x, *parameters)


def _identify(table: torch.Tensor) -> tuple[int, int]:
    return id(table), 0 if table.is_inference() else table._version


@torch.compiler.disable
def _refuse_changed_table(layer: ShowsTable) -> None:
    name = layer._table_name
    table = getattr(layer, name)
    if not isinstance(table, torch.Tensor) or not layer._could_be_table(table):
        return
    if table.is_meta or _identify(table) == layer._checked:
        return
    own = layer._compute_table().to(table.device)
    # The table may have passed through f32.
    rounding = max(torch.finfo(table.dtype).eps, torch.finfo(torch.float32).eps)
    is_same = table.shape == own.shape and torch.allclose(
        table.double(), own, rounding, rounding * float(own.abs().max())
    )
    if table.requires_grad or not is_same:
        raise RuntimeError(
            f"the table {name!r} of this {type(layer).__name__} was changed, but sphere's "
            "transform does not read it; apply the change to the coefficients instead"
        )
    layer._checked = _identify(table)
