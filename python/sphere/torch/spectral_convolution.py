"""A convolution with a global filter, which is applied to spherical harmonic coefficients."""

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


class _Convolution(Layer):
    """What the layer has in common with that for ring grids."""

    lmax: int
    mmax: int

    def __init__(self, in_channels: int, out_channels: int, num_groups: int) -> None:
        super().__init__()
        if num_groups < 1 or in_channels % num_groups or out_channels % num_groups:
            raise ValueError(
                "expected a positive number of groups that divides both numbers of channels, "
                f"but got {num_groups} groups for {in_channels} and {out_channels} channels"
            )
        self.in_channels, self.out_channels, self.num_groups = in_channels, out_channels, num_groups

    def _make_parameters(self, has_bias: bool) -> None:
        inputs = self.in_channels // self.num_groups
        scales = torch.full((self.lmax,), math.sqrt(1 / inputs))
        scales[0] *= math.sqrt(2)
        shape = (self.num_groups, inputs, self.out_channels // self.num_groups, self.lmax)
        self.weight = torch.nn.Parameter(torch.randn(shape, dtype=torch.complex64) * scales.float())
        if has_bias:
            zeros = torch.zeros(1, self.in_channels, self.lmax, self.mmax, dtype=torch.complex64)
            self.spectral_bias = torch.nn.Parameter(zeros)

    def _keep_own_modes(self, degrees: list[int], rank: int, own: tuple[int, ...]) -> None:
        """Cuts the parameters down to the shard `rank` of the `degrees`, whose shape is `own`."""
        weight = torch.split(self.weight.detach(), degrees, -1)[rank]
        self.weight = torch.nn.Parameter(weight.clone(memory_format=torch.contiguous_format))
        if hasattr(self, "spectral_bias"):
            self.spectral_bias = torch.nn.Parameter(weight.new_zeros(1, self.in_channels, *own))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Convolves fields whose last axes are the channels and then those of the input's grid.

        Returns:
            Fields of `out_channels` channels on the output's grid, of the type of `x`.
        """
        is_grouped = 1 < self.num_groups < max(self.in_channels, self.out_channels)
        weight = self._shield(self.weight, x) if is_grouped else self.weight
        # torch-harmonics casts any other type to f32, and the result back.
        y = self._evaluate(_make_real(x), weight, getattr(self, "spectral_bias", None))
        return y.type_as(x)


class SpectralConvS2(_Convolution):
    """A convolution with a global, isotropic filter, as in a spherical Fourier neural operator.

    The layer computes the spherical harmonic coefficients of its input, mixes their channels by a
    learned complex matrix for each degree, and synthesises the output from the result. It keeps as
    many degrees as both grids resolve, by the rule of `truncate_sht`. It matches the layer of this
    name in torch-harmonics, and compiles the three steps as one graph.

    It maps `[..., in_channels, *in_shape]` to `[..., out_channels, *out_shape]`.

    Args:
        in_shape: The input's numbers of rings and of longitudes, `(nlat, nlon)`.
        out_shape: The same for the output.
        in_channels: The number of channels of the input.
        out_channels: The number of channels of the output.
        num_groups: The number of groups into which the channels are split. Each group is mixed on
            its own. It must divide both numbers of channels.
        grid_in: The kind of the input's grid, from those that `sphere.torch` lists.
        grid_out: The kind of the output's grid.
        bias: Whether to learn `spectral_bias`. It is no constant offset: it is multiplied by the
            integral of each input channel, and added to that channel's coefficients before the mix.

    Attributes:
        weight: The complex matrices,
            `[num_groups, in_channels // num_groups, out_channels // num_groups, lmax]`.
        spectral_bias: The complex bias, `[1, in_channels, lmax, mmax]`. It exists only with `bias`.
        lmax: The number of degrees that the layer keeps.
        mmax: The number of orders, which is the same.

    Raises:
        ValueError: If a grid is unknown, or the groups do not divide the channels.
    """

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
        super().__init__(in_channels, out_channels, num_groups)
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
        self._make_parameters(bias)
        if bias:
            self.quadrature = quadrature(in_shape, grid_in)
        self._define(formula, (in_channels, *in_shape), (out_channels, *out_shape))
