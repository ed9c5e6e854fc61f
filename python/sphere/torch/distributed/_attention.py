"""The distributed form of neighbourhood attention."""

import itertools

import torch

from sphere.torch import attention
from sphere.torch._checks import read_grid
from sphere.torch.distributed._layers import _Distributed, tile
from sphere.torch.distributed.primitives import _find_reach
from sphere.torch.quadrature import effective_theta_cutoff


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
        rings = [torch.from_numpy(read_grid(grid)[0]) for grid in self._grids]
        radius = effective_theta_cutoff(float(self.theta_cutoff))
        self.r_lat = _find_reach(rings[0], rings[1], radius, keys[0], queries[0])
        # The operands are the query, the key, the value, and the result of the first stage.
        self._place(queries, queries, [tile(keys), tile(keys), tile(queries)])
        self._source = (self.in_channels, *self._take_own(keys))

    def _take_own_scale(self, scale: torch.Tensor) -> torch.Tensor:
        for axis, whole, start, count in (
            (-3, self.nlat_out, self.lat_out_starts[self.comm_rank_polar], self.nlat_out_local),
            (-2, self.nlon_out, self.lon_out_starts[self.comm_rank_azimuth], self.nlon_out_local),
        ):
            if scale.dim() >= -axis and scale.shape[axis] == whole:
                scale = scale.narrow(axis, start, count)
        return scale
