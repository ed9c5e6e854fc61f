"""The distributed form of neighbourhood attention."""

import itertools
from typing import Any

import numpy as np

from sphere.torch import attention
from sphere.torch._checks import read_grid
from sphere.torch.disco.convolution import _RADIUS_BY_CUTOFF
from sphere.torch.distributed._layers import _Distributed, tile


def _find_starts(shapes: list[int]) -> list[int]:
    return [0, *itertools.accumulate(shapes[:-1])]


class DistributedNeighborhoodAttentionS2(_Distributed, attention.NeighborhoodAttentionS2):
    """`sphere.torch.NeighborhoodAttentionS2` on fields that are split among the ranks.

    It takes that layer's arguments, with the shapes of the whole fields. Its shards, its parameters
    and their gradients are as for `DistributedDiscreteContinuousConvS2`. A tensor `scale` has the
    layout and the extents that it has in the serial layer. The layer runs on CPUs too, and its caps
    may reach across any number of shards.

    Attributes:
        lat_in_shapes: The number of input rings on each rank of the polar group. There are also
            `lon_in_shapes`, `lat_out_shapes` and `lon_out_shapes`.
        lat_in_starts: The first input ring of each of those ranks. The other three have theirs too.
        nlat_in_local: The number of input rings on this rank, and likewise for the other three.
        r_lat: The most rings that any rank needs from beyond one edge of its shard.
    """

    def _finish(self) -> None:
        keys = self.lat_in_shapes, self.lon_in_shapes = self._split_field(
            self.nlat_in, self.nlon_in
        )
        queries = self.lat_out_shapes, self.lon_out_shapes = self._split_field(
            self.nlat_out, self.nlon_out
        )
        self.lat_in_starts, self.lon_in_starts = map(_find_starts, keys)
        self.lat_out_starts, self.lon_out_starts = map(_find_starts, queries)
        self.nlat_in_local, self.nlon_in_local = self._take_own(keys)
        self.nlat_out_local, self.nlon_out_local = self._take_own(queries)
        self.r_lat = self._find_reach()
        # The operands are the query, the key, the value, and the result of the first stage.
        self._place(queries, queries, [tile(keys), tile(keys), tile(queries)])
        self._source = (self.in_channels, *self._take_own(keys))

    def _find_reach(self) -> int:
        keys, queries = (read_grid(grid)[0] for grid in self._grids)
        radius, reach = _RADIUS_BY_CUTOFF * float(self.theta_cutoff), 0
        shards = np.split(queries, self.lat_out_starts[1:])
        for own, start, count in zip(shards, self.lat_in_starts, self.lat_in_shapes, strict=True):
            (near,) = np.nonzero((keys >= own[0] - radius) & (keys <= own[-1] + radius))
            if len(near):
                reach = max(reach, start - int(near[0]), int(near[-1]) + 1 - start - count)
        return reach

    def _take_own_scale(self) -> Any:
        scale = self.scale
        for axis, whole, start, count in (
            (-3, self.nlat_out, self.lat_out_starts[self.comm_rank_polar], self.nlat_out_local),
            (-2, self.nlon_out, self.lon_out_starts[self.comm_rank_azimuth], self.nlon_out_local),
        ):
            if scale.dim() >= -axis and scale.shape[axis] == whole:
                scale = scale.narrow(axis, start, count)
        return scale
