"""The serial layers, with shardings. The compiler inserts the communication."""

import json
from collections.abc import Sequence
from typing import Any

import torch

from sphere.torch import disco, quadrature, resample, sht, spectral_convolution
from sphere.torch._formula import read
from sphere.torch._layer import Layer
from sphere.torch._layout import Layout, write_placement
from sphere.torch.distributed import utils
from sphere.torch.distributed._collectives import compute_split_shapes
from sphere.torch.filter_basis import FilterBasis

_Shards = tuple[list[int], list[int]]


def tile(shards: _Shards) -> Layout:
    return Layout([(-2, ["polar"], shards[0]), (-1, ["azimuth"], shards[1])])


class _Distributed(Layer):
    """Comes before a serial layer among the bases, and places it once it is made."""

    _split = staticmethod(compute_split_shapes)

    def _split_field(self, rows: int, columns: int) -> _Shards:
        self.comm_size_polar, self.comm_rank_polar = (
            utils.polar_group_size(),
            utils.polar_group_rank(),
        )
        self.comm_size_azimuth, self.comm_rank_azimuth = (
            utils.azimuth_group_size(),
            utils.azimuth_group_rank(),
        )
        return self._split(rows, self.comm_size_polar), self._split(columns, self.comm_size_azimuth)

    def _take_own(self, shards: _Shards) -> tuple[int, int]:
        return shards[0][self.comm_rank_polar], shards[1][self.comm_rank_azimuth]

    def _place(
        self, source: _Shards, target: _Shards | None, parameters: Sequence[Layout] = ()
    ) -> None:
        mesh = {"polar": self.comm_size_polar, "azimuth": self.comm_size_azimuth}
        result = tile(target) if target else Layout()
        placement = write_placement(
            mesh, utils._groups.ranks, [tile(source), *parameters], result, sums_gradients=False
        )
        self._formula = json.dumps(read(self._formula) | {"placement": placement})
        self._source = (*self._source[:-2], *self._take_own(source))
        if target:
            self._target = (*self._target[:-2], *self._take_own(target))


class _BetweenGrids(_Distributed):
    nlat_in: int
    nlon_in: int
    nlat_out: int
    nlon_out: int

    def _finish(self) -> None:
        source = self.lat_in_shapes, self.lon_in_shapes = self._split_field(
            self.nlat_in, self.nlon_in
        )
        target = self.lat_out_shapes, self.lon_out_shapes = self._split_field(
            self.nlat_out, self.nlon_out
        )
        self._place(source, target, [Layout() for _ in self.parameters()])


class DistributedDiscreteContinuousConvS2(_BetweenGrids, disco.DiscreteContinuousConvS2):
    """The parameters are replicated, and each rank gets its term of their gradients.

    The compiler chooses the schedule, whatever `polar_mode` is.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        kernel_shape: int | Sequence[int],
        basis_type: str | FilterBasis = "piecewise linear",
        basis_norm_mode: str = "nodal",
        groups: int = 1,
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        bias: bool = True,
        theta_cutoff: float | None = None,
        optimized_kernel: bool = True,
        fused: bool = False,
        polar_mode: str = "halo-exchange",
    ) -> None:
        if polar_mode not in ("halo-exchange", "reduce-scatter"):
            raise ValueError(f"unknown polar_mode {polar_mode!r}")
        shapes = (in_channels, out_channels, in_shape, out_shape, kernel_shape)
        super().__init__(
            *shapes, basis_type, basis_norm_mode, groups, grid_in, grid_out, bias, theta_cutoff
        )


class DistributedDiscreteContinuousConvTransposeS2(
    _BetweenGrids, disco.DiscreteContinuousConvTransposeS2
):
    """The parameters are replicated, and each rank gets its term of their gradients."""


class DistributedResampleS2(_BetweenGrids, resample.ResampleS2):
    """Any leading axes will do."""


class _Transform(_Distributed, sht._Transform):
    def _finish(self) -> None:
        points = self.lat_shapes, self.lon_shapes = self._split_field(self.nlat, self.nlon)
        modes = self.l_shapes, self.m_shapes = self._split_field(self.lmax, self.mmax)
        self.nlat_local, self.nlon_local = self._take_own(points)
        self.lmax_local, self.mmax_local = self._take_own(modes)
        self._place(*((modes, points) if self._is_inverse else (points, modes)))


class DistributedRealSHT(_Transform):
    """Degrees are split over the polar group, and orders over the azimuth group."""


class DistributedInverseRealSHT(_Transform):
    """The synthesis of a scalar field."""

    _is_inverse = True


class DistributedRealVectorSHT(_Transform):
    """The analysis of a vector field."""

    _is_vector = True


class DistributedInverseRealVectorSHT(_Transform):
    """The synthesis of a vector field."""

    _is_inverse = _is_vector = True


class DistributedQuadratureS2(_Distributed, quadrature.QuadratureS2):
    """Every rank gets the whole integral."""

    def _finish(self) -> None:
        if self.grid == "equiangular-trapezoidal":
            raise ValueError("the distributed quadrature has no trapezoidal grid")
        self.img_shape = self._source
        points = self.lat_shapes, self.lon_shapes = self._split_field(*self._source)
        rows = torch.split(self.quad_weight, self.lat_shapes, -2)[self.comm_rank_polar]
        self.quad_weight = rows[..., : self._take_own(points)[1]].contiguous()
        self._plain_weights = {}
        self._place(points, None)


class DistributedSpectralConvS2(_Distributed, spectral_convolution.SpectralConvS2):
    """The parameters hold this rank's degrees and orders. The weight's gradient is a term."""

    _parts: Any = (DistributedRealSHT, DistributedInverseRealSHT, DistributedQuadratureS2)

    def _finish(self) -> None:
        modes = self.l_shapes, self.m_shapes = self._split_field(self.lmax, self.mmax)
        self.lmax_local, self.mmax_local = self._take_own(modes)
        degrees = torch.split(self.weight.detach(), self.l_shapes, -1)[self.comm_rank_polar]
        self.weight = torch.nn.Parameter(degrees.clone(memory_format=torch.contiguous_format))
        if hasattr(self, "spectral_bias"):
            zeros = self.weight.new_zeros(1, self.in_channels, *self._take_own(modes))
            self.spectral_bias = torch.nn.Parameter(zeros)
        layouts = [Layout([(-1, ["polar"], self.l_shapes)]), tile(modes)]
        fields = [self._split_field(*shape[-2:]) for shape in (self._source, self._target)]
        self._place(fields[0], fields[1], layouts[: len(list(self.parameters()))])
