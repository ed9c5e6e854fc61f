"""Says how the layers of `sphere.torch.rings` split their tensors among the ranks."""

import dataclasses

import numpy as np

from sphere import Grid, RingGrid
from sphere.torch._layout import Layout
from sphere.torch.distributed import utils
from sphere.torch.distributed._collectives import compute_split_shapes
from sphere.torch.distributed._layers import tile


@dataclasses.dataclass(frozen=True)
class Part:
    """This rank's part of the last axes of a tensor."""

    layout: Layout
    index: tuple[slice, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.stop - each.start for each in self.index)


def get_mesh() -> dict[str, int]:
    return {"polar": utils.polar_group_size(), "azimuth": utils.azimuth_group_size()}


def _select(extents: list[int], rank: int) -> slice:
    return slice(sum(extents[:rank]), sum(extents[: rank + 1]))


def _split_points(grid: RingGrid, ranks: int) -> list[int]:
    """Cuts where a ring starts, as near to even shares as that allows."""
    (points,) = grid.shape
    even = np.arange(ranks + 1) * points // ranks
    if grid.kind == "healpix_nested":
        return list(map(int, np.diff(even)))
    starts = np.flatnonzero(np.diff(grid.latitudes(), prepend=np.inf, append=np.inf))
    return list(map(int, np.diff(starts[abs(starts[:, None] - even).argmin(0)])))


def find_part(whole: Grid | RingGrid | tuple[int, int], is_split: bool) -> Part:
    """`whole` is a grid, or the numbers of degrees and of orders."""
    shape = whole.shape if isinstance(whole, Grid | RingGrid) else whole
    if not is_split:
        return Part(Layout(), tuple(slice(0, extent) for extent in shape))
    polar, azimuth = get_mesh().values()
    row, column = utils.polar_group_rank(), utils.azimuth_group_rank()
    if isinstance(whole, RingGrid):
        points = _split_points(whole, polar * azimuth)
        layout = Layout([(-1, ["polar", "azimuth"], points)])
        return Part(layout, (_select(points, row * azimuth + column),))
    rows, columns = compute_split_shapes(shape[0], polar), compute_split_shapes(shape[1], azimuth)
    return Part(tile((rows, columns)), (_select(rows, row), _select(columns, column)))
