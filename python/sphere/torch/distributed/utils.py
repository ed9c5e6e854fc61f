"""The two process groups among which the distributed layers split a field.

The polar group splits the rings, and the azimuth group the longitudes.
"""

import os
from dataclasses import dataclass, field
from typing import TypeAlias

import torch.distributed as dist

__all__ = [
    "azimuth_group",
    "azimuth_group_rank",
    "azimuth_group_size",
    "config",
    "finalize",
    "init",
    "is_distributed_azimuth",
    "is_distributed_polar",
    "is_initialized",
    "polar_group",
    "polar_group_rank",
    "polar_group_size",
]

Group: TypeAlias = dist.ProcessGroup | None


@dataclass
class _Config:
    debug: bool = os.environ.get("TORCH_HARMONICS_DISTRIBUTED_DEBUG") == "1"


@dataclass
class _Groups:
    polar: Group = None
    azimuth: Group = None
    is_initialized: bool = False
    # These are the global ranks of the whole mesh, with the azimuth axis varying fastest.
    ranks: list[int] = field(default_factory=lambda: [0])


config = _Config()
"""The settings of the collectives, of which there is one.

Set `config.debug = True` to make them check the extents that you give them against those that the
other ranks really hold. It starts as True if `TORCH_HARMONICS_DISTRIBUTED_DEBUG` is 1 in the
environment.
"""
_groups = _Groups()


def init(polar_process_group: Group, azimuth_process_group: Group) -> None:
    """Sets the process groups that the distributed layers and the collectives use.

    Every rank of the mesh must call this, after `torch.distributed.init_process_group` and before
    it makes a distributed layer.

    Args:
        polar_process_group: The ranks that hold the same longitudes as this one, and split the
            rings among them from north to south. None leaves the rings whole.
        azimuth_process_group: The ranks that hold the same rings as this one, and split the
            longitudes among them. None leaves the longitudes whole.
    """
    global _groups
    _groups = _Groups(polar_process_group, azimuth_process_group, True)
    if azimuth_process_group is not None:
        _groups.ranks = dist.get_process_group_ranks(azimuth_process_group)
    elif polar_process_group is not None:
        _groups.ranks = [dist.get_rank()]
    if polar_process_group is not None:
        rows: list[list[int]] = [[]] * polar_group_size()
        dist.all_gather_object(rows, _groups.ranks, polar_process_group)
        _groups.ranks = [rank for row in rows for rank in row]


def finalize() -> None:
    """Destroys the two process groups that `init` was given, and forgets them."""
    global _groups
    for group in {_groups.polar, _groups.azimuth} - {None}:
        dist.destroy_process_group(group)
    _groups = _Groups()


def is_initialized() -> bool:
    """Returns whether `init` has been called, and `finalize` has not been called since."""
    return _groups.is_initialized


def _count_ranks(group: Group) -> int:
    return 1 if group is None else dist.get_world_size(group)


def _find_rank(group: Group) -> int:
    return 0 if group is None else dist.get_rank(group)


def polar_group() -> Group:
    """Returns the process group that splits the rings, or None if there is none."""
    return _groups.polar


def polar_group_size() -> int:
    """Returns the number of ranks in the polar group, or 1 if there is no such group."""
    return _count_ranks(_groups.polar)


def polar_group_rank() -> int:
    """Returns this rank's number in the polar group, from 0 in the north, or 0 without one."""
    return _find_rank(_groups.polar)


def is_distributed_polar() -> bool:
    """Returns whether `init` was given a polar group, even one of a single rank."""
    return _groups.polar is not None


def azimuth_group() -> Group:
    """Returns the process group that splits the longitudes, or None if there is none."""
    return _groups.azimuth


def azimuth_group_size() -> int:
    """Returns the number of ranks in the azimuth group, or 1 if there is no such group."""
    return _count_ranks(_groups.azimuth)


def azimuth_group_rank() -> int:
    """Returns this rank's number in the azimuth group, or 0 if there is no such group."""
    return _find_rank(_groups.azimuth)


def is_distributed_azimuth() -> bool:
    """Returns whether `init` was given an azimuth group, even one of a single rank."""
    return _groups.azimuth is not None
