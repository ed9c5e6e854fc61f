"""The forms of the layers that apply one matrix, for each group of channels, at every point."""

from typing import Any

import torch
from torch import Tensor

from sphere.torch._kfac import factors
from sphere.torch._kfac.form import Form


class _LocalForm(Form):
    def __init__(self, layer: Any, batched_rank: int, channel_axis: int) -> None:
        super().__init__(layer, batched_rank)
        self._axis, self.blocks = channel_axis, getattr(layer, "groups", 1)
        inputs = self.weight.shape[1:].numel() + (self.bias is not None)
        self.rows = {"A": inputs, "G": len(self.weight) // self.blocks}

    def _multiply_inputs(self, method: str, x: Tensor, **arguments: Any) -> Tensor:
        shape = self.find_shapes("A")["avg"]
        return factors.call(method, shape, x, bias=self.bias is not None, **arguments)

    def find_error_factor(self, error: Tensor) -> Tensor:
        shape = self.find_shapes("G")["avg"]
        return factors.call(
            "kfac_factor", shape, error, axis=self._axis, groups=self.blocks, errors=True
        )


class LinearForm(_LocalForm):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer, 2, -1)

    def find_input_factor(self, x: Tensor) -> Tensor:
        return self._multiply_inputs("kfac_factor", x, axis=-1)


class ConvolutionForm(_LocalForm):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer, layer.weight.dim(), 1)

    def find_input_factor(self, x: Tensor) -> Tensor:
        layer = self.layer
        mode = "constant" if layer.padding_mode == "zeros" else layer.padding_mode
        padded = torch.nn.functional.pad(x, layer._reversed_padding_repeated_twice, mode)
        windows = {"kernel": layer.kernel_size, "stride": layer.stride, "dilation": layer.dilation}
        return self._multiply_inputs("kfac_factor", padded, groups=layer.groups, **windows)


class DiscoForm(_LocalForm):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer, 4, -3)

    def find_input_factor(self, x: Tensor) -> Tensor:
        return self._multiply_inputs("kfac_disco_factor", x, **self.layer._filter)
