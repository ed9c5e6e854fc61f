"""A small transformer on the sphere, on the layers of either library."""

import math
from dataclasses import dataclass
from types import ModuleType

import torch
from torch import Tensor, nn

GAUSS = "legendre-gauss"
LOCAL_BLOCKS = 2


@dataclass(frozen=True)
class Size:
    grid: tuple[int, int]
    variables: int
    width: int
    heads: int


SIZES = {
    "full": Size((180, 360), 73, 512, 16),
    "wide": Size((48, 96), 73, 512, 16),
    "medium": Size((48, 96), 73, 128, 8),
    "reduced": Size((48, 96), 73, 64, 4),
    "tiny": Size((8, 12), 3, 6, 2),
}


def normalise(x: Tensor) -> Tensor:
    """Divides each point by the root mean square of its channels."""
    return x * torch.rsqrt((x * x).mean(1, keepdim=True) + 1e-6)


class Block(nn.Module):
    def __init__(self, attention: nn.Module, width: int) -> None:
        super().__init__()
        self.attention = attention
        self.mlp = nn.Sequential(
            nn.Conv2d(width, 2 * width, 1), nn.GELU(), nn.Conv2d(2 * width, width, 1)
        )

    def forward(self, x: Tensor, others: Tensor | None = None) -> Tensor:
        """Attends to `others`, or else to `x` itself."""
        query = normalise(x)
        keys = query if others is None else normalise(others)
        x = x + self.attention(query, keys, keys)
        return x + self.mlp(normalise(x))


class Transformer(nn.Module):
    """One step of a state on the Gauss grid.

    Its blocks first attend to their neighbourhoods. A block on a grid of a quarter the resolution
    then attends to the whole sphere, and a last one brings that back to the fine grid.
    """

    def __init__(self, library: ModuleType, size: Size) -> None:
        super().__init__()
        fine, width = size.grid, size.width
        coarse = (fine[0] // 4 + 1, fine[1] // 4)
        shared = {"grid_in": GAUSS, "grid_out": GAUSS, "num_heads": size.heads, "bias": False}

        def attend_nearby(source: tuple[int, int], target: tuple[int, int]) -> Block:
            cutoff = 2 * math.pi / min(source[0], target[0])
            layer = library.NeighborhoodAttentionS2(
                width, source, target, theta_cutoff=cutoff, use_qknorm=True, **shared
            )
            return Block(layer, width)

        self.encoder = nn.Conv2d(size.variables, width, 1)
        # Attention knows nothing of where a point lies, unless its features say so.
        self.position = nn.Parameter(0.02 * torch.randn(width, fine[0], 1))
        self.local = nn.Sequential(*(attend_nearby(fine, fine) for _ in range(LOCAL_BLOCKS)))
        self.coarsen = library.ResampleS2(*fine, *coarse, GAUSS, GAUSS)
        self.down = attend_nearby(fine, coarse)
        whole = library.AttentionS2(width, in_shape=coarse, out_shape=coarse, **shared)
        self.whole = Block(whole, width)
        self.up = attend_nearby(coarse, fine)
        self.decoder = nn.Conv2d(width, size.variables, 1)
        self.input_shapes = [(size.variables, *fine)]

    def forward(self, state: Tensor) -> Tensor:
        x = self.local(self.encoder(state) + self.position)
        summary = self.whole(self.down(self.coarsen(x), x))
        return self.decoder(normalise(self.up(x, summary)))
