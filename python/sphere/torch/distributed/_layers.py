"""The distributed layers, which are the serial ones with shardings added.

They contain no communication of their own: the compiler inserts it.
"""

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
    """Returns the layout that splits the last two axes over the polar and the azimuth group."""
    return Layout([(-2, ["polar"], shards[0]), (-1, ["azimuth"], shards[1])])


class _Distributed(Layer):
    """A mixin that shards a serial layer, once that layer's constructor has defined its formula.

    It must come before the serial layer among the bases of a class.
    """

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
        """Adds the shardings to the formula. A `target` of None leaves the result whole."""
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
    """`sphere.torch.DiscreteContinuousConvS2` on fields that are split among the ranks.

    It takes that layer's arguments, with the shapes of the whole fields, and maps this rank's shard
    of the input to its shard of the output. Every rank holds all the parameters, which must be
    equal on all of them, and gets its own term of their gradients.

    The further argument `polar_mode` is `"halo-exchange"` or `"reduce-scatter"`. It has no effect,
    since the compiler chooses how the ranks exchange rings.

    Attributes:
        lat_in_shapes: The number of input rings on each rank of the polar group.
        lon_in_shapes: The number of input longitudes on each rank of the azimuth group.
        lat_out_shapes: The same for the rings of the output.
        lon_out_shapes: The same for the longitudes of the output.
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
            raise ValueError(
                f"unknown polar_mode {polar_mode!r}; expected halo-exchange or reduce-scatter"
            )
        shapes = (in_channels, out_channels, in_shape, out_shape, kernel_shape)
        super().__init__(
            *shapes, basis_type, basis_norm_mode, groups, grid_in, grid_out, bias, theta_cutoff
        )


class DistributedDiscreteContinuousConvTransposeS2(
    _BetweenGrids, disco.DiscreteContinuousConvTransposeS2
):
    """`sphere.torch.DiscreteContinuousConvTransposeS2` on fields that are split among the ranks.

    It takes that layer's arguments. Its shards, parameters and gradients are as for
    `DistributedDiscreteContinuousConvS2`.
    """


class DistributedResampleS2(_BetweenGrids, resample.ResampleS2):
    """`sphere.torch.ResampleS2` on fields that are split among the ranks.

    It takes that layer's arguments, and an input with any leading axes. Its shards, and the
    attributes that list them, are as for `DistributedDiscreteContinuousConvS2`.
    """


class _Transform(_Distributed, sht._Transform):
    def _finish(self) -> None:
        points = self.lat_shapes, self.lon_shapes = self._split_field(self.nlat, self.nlon)
        modes = self.l_shapes, self.m_shapes = self._split_field(self.lmax, self.mmax)
        self.nlat_local, self.nlon_local = self._take_own(points)
        self.lmax_local, self.mmax_local = self._take_own(modes)
        self._place(*((modes, points) if self._is_inverse else (points, modes)))


class DistributedRealSHT(_Transform, sht._Analysis):
    """`sphere.torch.RealSHT` on fields that are split among the ranks, with the same arguments.

    It maps `[..., nlat_local, nlon_local]` to `[..., lmax_local, mmax_local]`. The polar group
    splits the degrees of the coefficients, and the azimuth group their orders.

    Attributes:
        lat_shapes: The number of rings on each rank of the polar group.
        lon_shapes: The number of longitudes on each rank of the azimuth group.
        l_shapes: The number of degrees on each rank of the polar group.
        m_shapes: The number of orders on each rank of the azimuth group.
        nlat_local: The number of rings on this rank.
        nlon_local: The number of longitudes on this rank.
        lmax_local: The number of degrees on this rank.
        mmax_local: The number of orders on this rank.
    """


class DistributedInverseRealSHT(_Transform):
    """`sphere.torch.InverseRealSHT` on coefficients that are split among the ranks.

    It maps `[..., lmax_local, mmax_local]` to `[..., nlat_local, nlon_local]`, and has the
    arguments and attributes of `DistributedRealSHT`.
    """

    _is_inverse = True


class DistributedRealVectorSHT(_Transform, sht._Analysis):
    """`sphere.torch.RealVectorSHT` on fields that are split among the ranks.

    It maps `[..., 2, nlat_local, nlon_local]` to `[..., 2, lmax_local, mmax_local]`, and has the
    arguments and attributes of `DistributedRealSHT`.
    """

    _is_vector = True


class DistributedInverseRealVectorSHT(_Transform):
    """`sphere.torch.InverseRealVectorSHT` on coefficients that are split among the ranks.

    It maps `[..., 2, lmax_local, mmax_local]` to `[..., 2, nlat_local, nlon_local]`, and has the
    arguments and attributes of `DistributedRealSHT`.
    """

    _is_inverse = _is_vector = True


class DistributedQuadratureS2(_Distributed, quadrature.QuadratureS2):
    """`sphere.torch.QuadratureS2` on fields that are split among the ranks.

    It takes that layer's arguments, but refuses the grid `"equiangular-trapezoidal"`. Each rank
    passes its shard, and gets the integral over the whole sphere. `quad_weight` holds only the
    weights of this rank's points.
    """

    def _finish(self) -> None:
        if self.grid == "equiangular-trapezoidal":
            raise ValueError(
                "DistributedQuadratureS2 does not support the grid 'equiangular-trapezoidal'"
            )
        self.img_shape = self._source
        points = self.lat_shapes, self.lon_shapes = self._split_field(*self._source)
        rows = torch.split(self.quad_weight, self.lat_shapes, -2)[self.comm_rank_polar]
        self.quad_weight = rows[..., : self._take_own(points)[1]].contiguous()
        self._place(points, None)


class DistributedSpectralConvS2(_Distributed, spectral_convolution.SpectralConvS2):
    """`sphere.torch.SpectralConvS2` on fields that are split among the ranks.

    It takes that layer's arguments, and maps this rank's shard of the input to its shard of the
    output. The parameters are split too. `weight` holds this rank's `lmax_local` degrees, and
    `spectral_bias` those degrees and its `mmax_local` orders. They start as shards of the
    parameters that the serial layer would get from the same seed.

    The ranks of an azimuth group hold the same part of `weight`, and each gets its own term of that
    part's gradient.
    """

    _parts: Any = (DistributedRealSHT, DistributedInverseRealSHT, DistributedQuadratureS2)

    def _finish(self) -> None:
        modes = self.l_shapes, self.m_shapes = self._split_field(self.lmax, self.mmax)
        self.lmax_local, self.mmax_local = self._take_own(modes)
        self._keep_own_modes(self.l_shapes, self.comm_rank_polar, self._take_own(modes))
        layouts = [Layout([(-1, ["polar"], self.l_shapes)]), tile(modes)]
        fields = [self._split_field(*shape[-2:]) for shape in (self._source, self._target)]
        self._place(fields[0], fields[1], layouts[: len(list(self.parameters()))])
