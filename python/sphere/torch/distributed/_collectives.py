"""Collectives on shards of uneven sizes, without gradients.

As in torch.distributed, a group of None means the default process group.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from sphere.torch.distributed.utils import Group, config


def compute_split_shapes(size: int, num_chunks: int) -> list[int]:
    """Returns the extents of the shards into which the distributed layers split an axis.

    The split is as even as it can be, and the first shards get the entries that are left over. So
    10 entries on 4 ranks give `[3, 3, 2, 2]`.

    Args:
        size: The extent of the whole axis.
        num_chunks: The number of shards.

    Raises:
        RuntimeError: If there are fewer entries than shards.
    """
    if size < num_chunks:
        raise RuntimeError(
            f"cannot split {size} entries into {num_chunks} chunks, since each needs at least one"
        )
    return [size // num_chunks + (i < size % num_chunks) for i in range(num_chunks)]


def split_tensor_along_dim(tensor: Tensor, dim: int, num_chunks: int) -> tuple[Tensor, ...]:
    """Returns `num_chunks` views of `tensor`, cut along `dim` by `compute_split_shapes`.

    It sends no messages. Use it to cut a whole field into the shards that the layers expect.
    """
    return tuple(torch.split(tensor, compute_split_shapes(tensor.shape[dim], num_chunks), dim))


def get_group_neighbors(group: Group) -> tuple[int, int]:
    """Returns the global ranks that come before and after this one in `group`.

    The order wraps around, so the last rank comes before the first. None means the default group.
    """
    ranks = dist.get_process_group_ranks(group or dist.group.WORLD)
    own = ranks.index(dist.get_rank())
    return ranks[own - 1], ranks[(own + 1) % len(ranks)]


class _Request:
    def __init__(self, works: Sequence[Any]) -> None:
        self._works = works

    def wait(self) -> None:
        for work in self._works:
            work.wait()
        self._works = []


def exchange(
    blocks: Sequence[Tensor], shapes: Sequence[Sequence[int]], group: Group
) -> tuple[list[Tensor], _Request]:
    """Starts to send `blocks[i]` to each rank `i`, and to receive a block of `shapes[i]` from it.

    The received blocks may be read once the request has been waited for.
    """
    own, received, posts = dist.get_rank(group), [], []
    ranks = dist.get_process_group_ranks(group or dist.group.WORLD)
    for i, (peer, block, shape) in enumerate(zip(ranks, blocks, shapes, strict=True)):
        received.append(block if i == own else block.new_empty(shape))
        for post, tensor in ((dist.isend, block), (dist.irecv, received[-1])):
            if i != own and tensor.numel():
                dense = tensor.resolve_conj().contiguous()
                posts.append(
                    dist.P2POp(
                        post,
                        torch.view_as_real(dense) if dense.is_complex() else dense,
                        peer,
                        group,
                    )
                )
    return received, _Request(dist.batch_isend_irecv(posts) if posts else [])


def list_extents(
    x: Tensor, dim: int, given: Sequence[int] | None, group: Group, verify: bool | None = None
) -> Sequence[int]:
    """Returns the extent of the axis `dim` on every rank.

    Extents that are `given` are trusted, unless `verify` or `config.debug` asks for a check. In
    every other case, the ranks exchange theirs.
    """
    if given is not None and not (config.debug if verify is None else verify):
        return given
    extents = [0] * dist.get_world_size(group)
    dist.all_gather_object(extents, x.shape[dim], group)
    if given is not None and list(given) != extents:
        raise RuntimeError(f"the ranks hold {extents} entries of axis {dim}, not {list(given)}")
    return extents


def resize(shape: Sequence[int], dim: int, extent: int) -> list[int]:
    resized = list(shape)
    resized[dim] = extent
    return resized


def transpose(
    x: Tensor, dims: Sequence[int], parts: Sequence[int], extents: Sequence[int], group: Group
) -> tuple[list[Tensor], _Request]:
    """Starts an exchange that cuts the axis `dims[0]` into `parts`, one for each rank.

    `extents` says how much of the axis `dims[1]` each rank holds now. `join` ends the exchange.
    """
    blocks = torch.split(x, list(parts), dims[0])
    own = blocks[dist.get_rank(group)].shape
    return exchange(blocks, [resize(own, dims[1], extent) for extent in extents], group)


def join(started: tuple[list[Tensor], _Request], dim: int) -> Tensor:
    started[1].wait()
    return torch.cat(started[0], dim)


def gather(x: Tensor, dim: int, extents: Sequence[int], group: Group) -> Tensor:
    shapes = [resize(x.shape, dim, extent) for extent in extents]
    return join(exchange([x.contiguous()] * len(extents), shapes, group), dim)


def take_own(x: Tensor, dim: int, extents: Sequence[int], group: Group) -> Tensor:
    return torch.split(x, list(extents), dim)[dist.get_rank(group)].contiguous()


def _widen(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else dtype


def sum_own(x: Tensor, dim: int, extents: Sequence[int], group: Group) -> Tensor:
    blocks = torch.split(x, list(extents), dim)
    terms, request = exchange(blocks, [blocks[dist.get_rank(group)].shape] * len(blocks), group)
    request.wait()
    return torch.stack(terms).sum(0, dtype=_widen(x.dtype)).to(x.dtype)


def _reduce(input_: Tensor, use_fp32: bool = True, group: Group = None) -> Tensor:
    """Returns the sum of `input_` over the ranks of `group`, without a gradient.

    With `use_fp32`, floats narrower than `float32` are added in `float32`; wider ones keep their
    precision. The result has the input's type. A group of None means the default group.
    """
    dtype = _widen(input_.dtype) if use_fp32 else input_.dtype
    total = input_.to(dtype, memory_format=torch.contiguous_format, copy=True)
    dist.all_reduce(total, group=group)
    return total.to(input_.dtype)


def _split(input_: Tensor, dim_: int, group: Group = None) -> Tensor:
    """Returns this rank's shard of the axis `dim_`, split among `group`. It sends nothing."""
    return take_own(
        input_, dim_, compute_split_shapes(input_.shape[dim_], dist.get_world_size(group)), group
    )


def _gather(
    input_: Tensor,
    dim_: int,
    shapes_: Sequence[int] | None,
    group: Group = None,
    verify_shapes: bool | None = None,
) -> Tensor:
    """Joins the shards of the axis `dim_` from all ranks of `group`, without a gradient.

    Args:
        input_: This rank's shard.
        dim_: The axis that is split.
        shapes_: The extent of that axis on each rank, or None to ask the ranks.
        group: The ranks. None means the default group.
        verify_shapes: Whether to check `shapes_` against the ranks. None follows `config.debug`.
    """
    return gather(input_, dim_, list_extents(input_, dim_, shapes_, group, verify_shapes), group)


def _transpose(
    tensor: Tensor,
    dim0: int,
    dim1: int,
    dim1_split_sizes: Sequence[int],
    group: Group = None,
    async_op: bool = False,
    verify_shapes: bool | None = None,
) -> tuple[list[Tensor], list[int], _Request | None]:
    """Exchanges blocks so that `dim0` becomes split and `dim1` whole, without a gradient.

    Args:
        tensor: This rank's shard.
        dim0: The axis that is whole now.
        dim1: The axis that is split now.
        dim1_split_sizes: The extent of `dim1` on each rank.
        group: The ranks. None means the default group.
        async_op: Whether to return before the blocks have arrived.
        verify_shapes: Whether to check `dim1_split_sizes` against the ranks. None follows
            `config.debug`.

    Returns:
        The blocks from all ranks, which you join along `dim1`; the extents into which `dim0` was
        cut; and with `async_op` a request whose `wait()` you must call first, or else None.
    """
    parts = compute_split_shapes(tensor.shape[dim0], dist.get_world_size(group))
    extents = list_extents(tensor, dim1, dim1_split_sizes, group, verify_shapes)
    blocks, request = transpose(tensor, (dim0, dim1), parts, extents, group)
    if not async_op:
        request.wait()
    return blocks, parts, request if async_op else None
