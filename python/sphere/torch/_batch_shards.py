"""Lets a layer take a DTensor that is sharded over its batch. Each rank computes its samples."""

from typing import Any

import torch

from sphere.torch._versions import DTensor, Partial, Replicate


def replicate_beside(x: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """If `x` is a DTensor and `other` is not, takes `other` to be the same on all its ranks."""
    if not isinstance(x, DTensor) or isinstance(other, DTensor):
        return other
    return DTensor.from_local(other, x.device_mesh, [Replicate()] * x.device_mesh.ndim)


class Whole:
    """Stands in for `BatchShards` where the input is an ordinary tensor, and changes nothing."""

    def take_all(self, fields: list[torch.Tensor]) -> list[torch.Tensor]:
        return fields

    def share(self, parameter: torch.Tensor | None) -> torch.Tensor | None:
        return parameter

    def join(self, y: torch.Tensor) -> torch.Tensor:
        return y


class BatchShards(Whole):
    """The way that the first `axes` axes of a DTensor are split among its ranks."""

    def __init__(self, x: DTensor, axes: int) -> None:
        self._x, self._axes = x, axes
        self._placements = [Replicate() if each.is_partial() else each for each in x.placements]
        for each in self._placements:
            if not each.is_replicate() and not (each.is_shard() and each.dim % x.dim() < axes):
                raise RuntimeError(
                    f"expected a DTensor that is sharded only over its batch, but got {each} for "
                    f"the shape {tuple(x.shape)}; the layers of sphere.torch.distributed take "
                    "shards of a field"
                )

    def take(self, field: torch.Tensor) -> torch.Tensor:
        """Returns this rank's samples of an input."""
        return self._place(field, self._placements).to_local()

    def take_all(self, fields: list[torch.Tensor]) -> list[torch.Tensor]:
        """Does so for several inputs. Those that are one tensor stay one."""
        own: list[torch.Tensor] = []
        for field in fields:
            known = [local for other, local in zip(fields, own, strict=False) if other is field]
            own.append(known[0] if known else self.take(field))
        return own

    def share(self, parameter: torch.Tensor | None) -> torch.Tensor | None:
        """Returns all of a parameter. Its gradient is the sum of the terms of the shards."""
        if parameter is None:
            return None
        if parameter.is_complex() and not isinstance(parameter, DTensor):
            # Older versions of PyTorch cannot add complex tensors across ranks.
            return torch.view_as_complex(self.share(torch.view_as_real(parameter)))
        terms = [Partial() if each.is_shard() else each for each in self._placements]
        return self._place(parameter, [Replicate()] * len(terms)).to_local(grad_placements=terms)

    def _place(self, x: torch.Tensor, placements: list[Any]) -> DTensor:
        whole = replicate_beside(self._x, x)
        # Even a redistribution that moves nothing would add up the terms of the gradient.
        is_placed = list(whole.placements) == placements
        return whole if is_placed else whole.redistribute(placements=placements)

    def join(self, y: torch.Tensor) -> torch.Tensor:
        """Returns the DTensor of which `y` has this rank's samples."""
        # Shards may be uneven, so the whole shape cannot be inferred from this rank's.
        shape = torch.Size([*self._x.shape[: self._axes], *y.shape[self._axes :]])
        stride = torch.empty(shape, device="meta").stride()
        return DTensor.from_local(
            y, self._x.device_mesh, self._placements, shape=shape, stride=stride
        )


def find_shards(x: torch.Tensor, axes: int) -> Whole:
    """Returns how the batch of `x` is split, which is its first `axes` axes."""
    return BatchShards(x, axes) if isinstance(x, DTensor) else Whole()
