"""The attention layers, with the arguments and the numbers of torch-harmonics 0.8.0."""

import math
from collections.abc import Callable
from typing import Any

import torch

from sphere.torch import attention as _current
from sphere.torch.v092 import attention as _later

__all__ = ["AttentionS2", "NeighborhoodAttentionS2"]


class _OldAttention(_current._Attention):
    def _find_bound(self, outputs: int, inputs: int) -> float:
        return math.sqrt(3 / inputs)


class AttentionS2(_current.AttentionS2, _OldAttention):
    """`sphere.torch.AttentionS2` without `use_qknorm`, and with the initial weights of 0.8.0."""

    def __init__(
        self,
        in_channels: int,
        num_heads: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        scale: torch.Tensor | float | None = None,
        bias: bool = True,
        k_channels: int | None = None,
        out_channels: int | None = None,
        drop_rate: float = 0.0,
    ) -> None:
        first = (in_channels, num_heads, in_shape, out_shape, grid_in, grid_out, scale)
        super().__init__(*first, False, bias, k_channels, out_channels, drop_rate)


class NeighborhoodAttentionS2(_later.NeighborhoodAttentionS2, _OldAttention):
    """`sphere.torch.v092.NeighborhoodAttentionS2` as it was up to torch-harmonics 0.9.0.

    It has no `use_qknorm`, and other initial weights. `scale` multiplies the query before its
    projection, so not that projection's bias, and is `1 / sqrt(k_channels)` by default, however
    many heads there are. `optimized_kernel` has no effect.

    Raises:
        ValueError: If the two grids differ in their longitudes. Those releases then centre the
            caps on the wrong points.
    """

    def __init__(
        self,
        in_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        num_heads: int = 1,
        scale: torch.Tensor | float | None = None,
        bias: bool = True,
        theta_cutoff: float | None = None,
        k_channels: int | None = None,
        out_channels: int | None = None,
        optimized_kernel: bool = True,
    ) -> None:
        if in_shape[1] != out_shape[1]:
            raise ValueError(
                f"expected equal numbers of longitudes, but got {in_shape[1]} and {out_shape[1]}; "
                "torch-harmonics before 0.9.1 misplaces the caps between such grids"
            )
        first = (in_channels, in_shape, out_shape, grid_in, grid_out, num_heads, scale, False, bias)
        super().__init__(*first, theta_cutoff, k_channels, out_channels, optimized_kernel)
        if scale is None:
            self.scale = 1 / math.sqrt(self.k_channels)

    def _prepare(self, inputs: Any, share: Callable[[Any], Any]) -> Any:
        scale = share(self.scale) if isinstance(self.scale, torch.Tensor) else self.scale
        return [inputs[0] * scale, inputs[1], inputs[2]]

    def _get_scale(self) -> float:
        return 1.0
