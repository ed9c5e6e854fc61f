"""What K-FAC needs to know of one kind of layer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from sphere.torch._kfac import factors


class Form(ABC):
    """Views a layer as blocks of weights, each of which has a factor A and a factor G.

    Attributes:
        blocks: The number of blocks.
        rows: The numbers of rows of "A", with one for a trained bias, and of "G".
    """

    weight_name: ClassVar[str] = "weight"
    has_complex_weight: ClassVar[bool] = False
    # Release 0.1 had no factors for some layers, so the states that it saved lack them.
    may_lack_state: ClassVar[bool] = False

    blocks: int
    rows: dict[str, int]

    def __init__(self, layer: Any, batched_rank: int) -> None:
        self.layer, self._batched_ranks = layer, dict.fromkeys("AG", batched_rank)
        self.weight: Tensor = getattr(layer, self.weight_name)
        bias = getattr(layer, "bias", None)
        self.bias: Tensor | None = bias if bias is not None and bias.requires_grad else None

    @property
    def dtype(self) -> torch.dtype:
        """The type of the factors, which is that of the weight but at least f32."""
        return torch.promote_types(self.weight.dtype.to_real(), torch.float32)

    def list_plain_parameters(self) -> list[str]:
        """Returns the names of the layer's parameters for which this form has no factors."""
        return []

    def add_batch(self, x: Tensor, side: str) -> Tensor:
        """Returns the input of "A" or the error of "G": detached, batched, of the factors' type."""
        x = x.detach().to(self.dtype)
        return x if x.dim() >= self._batched_ranks[side] else x[None]

    def find_shapes(self, side: str) -> dict[str, tuple[int, ...]]:
        """Returns the shapes of the tensors that K-FAC keeps for the factor "A" or "G"."""
        n = self.rows[side]
        packed = factors.find_packed_shape(self.blocks, n)
        return {"avg": packed, "inv": (self.blocks, n, n), "boost": (self.blocks,)}

    @abstractmethod
    def find_input_factor(self, x: Tensor) -> Tensor:
        """Returns the packed A of one call, whose input has been through `add_batch`."""

    @abstractmethod
    def find_error_factor(self, error: Tensor) -> Tensor:
        """Returns the packed G of one call, whose error has been through `add_batch`."""

    def precondition(self, g: Tensor, gradients: Sequence[Tensor], a: Tensor) -> list[Tensor]:
        """Applies the inverses `g` and `a` to the gradients of the weight and of any bias."""
        columns = [gradient.reshape(*g.shape[:2], -1) for gradient in gradients]
        parts = (g @ torch.cat(columns, 2).to(g) @ a).split([x.shape[2] for x in columns], 2)
        return [part.reshape(x.shape) for part, x in zip(parts, gradients, strict=True)]
