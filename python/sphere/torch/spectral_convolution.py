"""A mix of the channels for each degree."""

import math
from typing import Any

import torch

from sphere.torch._checks import find_grid
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer
from sphere.torch.quadrature import QuadratureS2
from sphere.torch.sht import InverseRealSHT, RealSHT
from sphere.torch.truncation import truncate_sht

__all__ = ["SpectralConvS2"]


@torch.fx.wrap
def _make_real(x: torch.Tensor) -> torch.Tensor:
    return x if x.is_floating_point() else x.float()


class SpectralConvS2(Layer):
    """Analysis, mix and synthesis, as one graph. The bias scales with the input's integral."""

    _parts: Any = (RealSHT, InverseRealSHT, QuadratureS2)

    def __init__(
        self,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        in_channels: int,
        out_channels: int,
        num_groups: int = 1,
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        bias: bool = False,
    ) -> None:
        super().__init__()
        if num_groups < 1 or in_channels % num_groups or out_channels % num_groups:
            raise ValueError(
                f"{num_groups} groups do not divide {in_channels} and {out_channels} channels"
            )
        self.in_channels, self.out_channels, self.num_groups = in_channels, out_channels, num_groups
        self.lmax = self.mmax = min(
            *truncate_sht(*in_shape, grid=grid_in), *truncate_sht(*out_shape, grid=grid_out)
        )
        analysis, synthesis, quadrature = self._parts
        self.sht = analysis(*in_shape, self.lmax, self.mmax, grid_in)
        self.isht = synthesis(*out_shape, self.lmax, self.mmax, grid_out)
        formula = write_op(
            "spectral_conv",
            source=find_grid(grid_in, *in_shape),
            target=find_grid(grid_out, *out_shape),
        )

        inputs = in_channels // num_groups
        scales = torch.full((self.lmax,), math.sqrt(1 / inputs))
        scales[0] *= math.sqrt(2)
        shape = (num_groups, inputs, out_channels // num_groups, self.lmax)
        self.weight = torch.nn.Parameter(torch.randn(shape, dtype=torch.complex64) * scales.float())
        if bias:
            zeros = torch.zeros(1, in_channels, self.lmax, self.mmax, dtype=torch.complex64)
            self.spectral_bias = torch.nn.Parameter(zeros)
            self.quadrature = quadrature(in_shape, grid_in)
        self._define(formula, (in_channels, *in_shape), (out_channels, *out_shape))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        is_grouped = 1 < self.num_groups < max(self.in_channels, self.out_channels)
        weight = self._shield(self.weight, x) if is_grouped else self.weight
        # torch-harmonics casts any other type to f32, and the result back.
        y = self._evaluate(_make_real(x), weight, getattr(self, "spectral_bias", None))
        return y.type_as(x)
