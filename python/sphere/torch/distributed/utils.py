"""The polar and the azimuth group of this process."""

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
    """Makes the collectives check the extents that they are given against the other ranks'."""


@dataclass
class _Groups:
    polar: Group = None
    azimuth: Group = None
    is_initialized: bool = False
    # The global ranks of the mesh, the azimuth fastest.
    ranks: list[int] = field(default_factory=lambda: [0])


config = _Config()
_groups = _Groups()


def init(polar_process_group: Group, azimuth_process_group: Group) -> None:
    """Every rank of the mesh calls this. Either group may be None."""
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
    """Destroys and forgets both groups."""
    global _groups
    for group in {_groups.polar, _groups.azimuth} - {None}:
        dist.destroy_process_group(group)
    _groups = _Groups()


def is_initialized() -> bool:
    return _groups.is_initialized


def _count_ranks(group: Group) -> int:
    return 1 if group is None else dist.get_world_size(group)


def _find_rank(group: Group) -> int:
    return 0 if group is None else dist.get_rank(group)


def polar_group() -> Group:
    return _groups.polar


def polar_group_size() -> int:
    return _count_ranks(_groups.polar)


def polar_group_rank() -> int:
    return _find_rank(_groups.polar)


def is_distributed_polar() -> bool:
    return _groups.polar is not None


def azimuth_group() -> Group:
    return _groups.azimuth


def azimuth_group_size() -> int:
    return _count_ranks(_groups.azimuth)


def azimuth_group_rank() -> int:
    return _find_rank(_groups.azimuth)


def is_distributed_azimuth() -> bool:
    return _groups.azimuth is not None
