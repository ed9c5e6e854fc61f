"""Pads a tensor that is split among ranks, given as a DTensor or as one rank's shard."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from sphere.torch._layout import Layout, write_placement
from sphere.torch._pad import pad_shape, pad_with_placement
from sphere.torch._versions import DTensor, Partial, Replicate, Shard
from sphere.torch.distributed import utils


def pad_split_shapes(shapes: Sequence[int], low: int, high: int) -> list[int]:
    """Returns the extents that the shards of an axis have after `pad`.

    Every element stays on its rank, so the first shard gains the low padding and the last the high.
    A crop takes from the shards at that end, and may leave some of them empty.

    Args:
        shapes: The extent of each rank's shard before padding.
        low: The number of entries that are added at the start of the axis; negative for a crop.
        high: The same at its end.
    """
    extent = max(sum(shapes) + low + high, 0)
    inner = (min(max(at + low, 0), extent) for at in itertools.accumulate(shapes[:-1]))
    return [end - begin for begin, end in itertools.pairwise([0, *inner, extent])]


def _chunk(extent: int, counts: Sequence[int]) -> list[int]:
    """Returns the extents of a DTensor's shards along one axis.

    `counts` has the sizes of the mesh axes that split it. Each cuts the shards of the one before.
    """
    shards = [extent]
    for count in counts:
        shards = [
            min(max(n - i * -(-n // count), 0), -(-n // count))
            for n in shards
            for i in range(count)
        ]
    return shards


def _find_own_shape(
    shape: Sequence[int], layout: Layout, mesh: Mapping[str, int], place: Mapping[str, int]
) -> list[int]:
    own = list(shape)
    for axis, names, extents in layout.splits:
        shard = 0
        for name in names:
            shard = shard * mesh[name] + place[name]
        own[axis] = extents[shard]
    return own


def _pad_whole(x: DTensor, options: dict[str, Any]) -> DTensor:
    mesh = {f"axis{i}": size for i, size in enumerate(x.device_mesh.shape)}
    splitting: dict[int, list[str]] = {}
    for name, placement in zip(mesh, x.placements, strict=True):
        if type(placement) is Shard:
            splitting.setdefault(placement.dim % x.dim() - x.dim(), []).append(name)
        elif placement not in (Replicate(), Partial()):
            raise RuntimeError(
                f"cannot pad a DTensor with the placement {placement}; "
                "expected Shard, Replicate or a Partial sum"
            )
    terms = [
        name for name, placement in zip(mesh, x.placements, strict=True) if placement.is_partial()
    ]
    shape = [max(extent, 0) for extent in pad_shape(x.shape, options["pad"])]
    source, target = (
        Layout(
            [
                (axis, names, _chunk(extents[axis], [mesh[name] for name in names]))
                for axis, names in splitting.items()
            ],
            terms,
        )
        for extents in (x.shape, shape)
    )
    place = dict(zip(mesh, x.device_mesh.get_coordinate() or (), strict=True))
    placement = write_placement(mesh, x.device_mesh.mesh.flatten().tolist(), [source], target)
    by_gradient = [Replicate() if each.is_partial() else each for each in x.placements]
    local = pad_with_placement(
        x.to_local(grad_placements=by_gradient),
        _find_own_shape(shape, target, mesh, place),
        placement,
        **options,
    )
    stride = torch.empty(shape, device="meta").stride()
    return DTensor.from_local(
        local, x.device_mesh, x.placements, shape=torch.Size(shape), stride=stride
    )


@torch.compiler.disable
def pad(
    input: torch.Tensor,
    pad: Sequence[int],
    mode: str = "constant",
    value: float | None = None,
    *,
    pole_rows: Sequence[bool] | None = None,
    vector_channels: Sequence[int] = (),
    splits: Mapping[str, tuple[int, Sequence[int]]] | None = None,
) -> torch.Tensor:
    """Pads a tensor that is split among the ranks, as `sphere.torch.pad` would pad the whole.

    Every rank must make this call. `pad`, `mode`, `value`, `pole_rows` and `vector_channels` are
    the arguments of `sphere.torch.pad`, and refer to the whole tensor.

    Args:
        input: A `DTensor`, or this rank's shard as a plain tensor.
        splits: How a plain shard was cut; leave it out for a `DTensor`. It maps `"polar"`,
            `"azimuth"` or both to the axis that this group splits and the extents of all its
            shards, as in `{"polar": (-2, [3, 2])}`. Shards may be uneven or empty.

    Returns:
        For a `DTensor`, one with the same placements. For a plain shard, this rank's shard of the
        result, whose extents `pad_split_shapes` gives.

    Raises:
        ValueError: If `splits` is missing for a plain shard, is given for a `DTensor`, or does not
            fit the groups.
    """
    options: dict[str, Any] = {
        "pad": pad,
        "mode": mode,
        "value": value,
        "pole_rows": pole_rows,
        "vector_channels": vector_channels,
    }
    if isinstance(input, DTensor) == (splits is not None):
        raise ValueError("expected either a DTensor without splits, or a plain shard with splits")
    if splits is None:
        return _pad_whole(input, options)
    mesh = {"polar": utils.polar_group_size(), "azimuth": utils.azimuth_group_size()}
    if any(len(extents) != mesh.get(name) for name, (_, extents) in splits.items()):
        raise ValueError(
            f"the splits {dict(splits)} do not fit the groups {mesh}; "
            "each must name a group, and list one extent for each of its ranks"
        )
    source = Layout(
        [
            (axis % input.dim() - input.dim(), [name], list(extents))
            for name, (axis, extents) in splits.items()
        ]
    )
    if len({axis for axis, _, _ in source.splits}) < len(splits):
        raise ValueError("the two groups must split different axes")
    amounts = [*pad, *[0] * 2 * input.dim()]
    target = Layout(
        [
            (axis, names, pad_split_shapes(extents, amounts[-2 * axis - 2], amounts[-2 * axis - 1]))
            for axis, names, extents in source.splits
        ]
    )
    place = {"polar": utils.polar_group_rank(), "azimuth": utils.azimuth_group_rank()}
    shape = _find_own_shape(pad_shape(input.shape, pad), target, mesh, place)
    return pad_with_placement(
        input, shape, write_placement(mesh, utils._groups.ranks, [source], target), **options
    )
