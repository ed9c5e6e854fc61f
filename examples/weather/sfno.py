"""The spherical Fourier neural operator (Bonev et al., 2023), on the layers of either library."""

from dataclasses import dataclass
from types import ModuleType

from torch import Tensor, nn

GAUSS = "legendre-gauss"
BLOCKS = 8


@dataclass(frozen=True)
class Size:
    grid: tuple[int, int]
    variables: int
    width: int


SIZES = {
    "full": Size((240, 480), 73, 384),
    "wide": Size((96, 192), 73, 384),
    "medium": Size((96, 192), 73, 192),
    "reduced": Size((96, 192), 73, 45),
    "tiny": Size((9, 18), 3, 5),
}


class Block(nn.Module):
    def __init__(self, library: ModuleType, grid: tuple[int, int], width: int) -> None:
        super().__init__()
        self.convolution = library.SpectralConvS2(grid, grid, width, width, 1, GAUSS, GAUSS)
        self.first_norm = nn.InstanceNorm2d(width, affine=True)
        # The norm that follows would remove a last bias.
        self.mlp = nn.Sequential(
            nn.Conv2d(width, 2 * width, 1), nn.GELU(), nn.Conv2d(2 * width, width, 1, bias=False)
        )
        self.second_norm = nn.InstanceNorm2d(width, affine=True)
        self.skip = nn.Conv2d(width, width, 1, bias=False)
        # PyTorch's default shrinks the signal, and f32 gradients then have only three digits.
        nn.init.normal_(self.skip.weight, std=width**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        y = nn.functional.gelu(self.first_norm(self.convolution(x)))
        return self.second_norm(self.mlp(y)) + self.skip(x)


class SFNO(nn.Module):
    """One step of a state on the Gauss grid."""

    def __init__(self, library: ModuleType, size: Size) -> None:
        super().__init__()
        self.encoder = nn.Conv2d(size.variables, size.width, 1)
        self.blocks = nn.Sequential(*(Block(library, size.grid, size.width) for _ in range(BLOCKS)))
        self.decoder = nn.Conv2d(size.width, size.variables, 1)
        self.input_shapes = [(size.variables, *size.grid)]

    def forward(self, state: Tensor) -> Tensor:
        return self.decoder(self.blocks(self.encoder(state)))
