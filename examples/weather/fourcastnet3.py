"""FourCastNet 3 (Bonev et al., 2025), on the layers of `torch_harmonics` or of `sphere.torch`."""

import math
from dataclasses import dataclass
from types import ModuleType

import torch
from torch import Tensor, nn

EQUIANGULAR, GAUSS = "equiangular", "legendre-gauss"
LEVEL_VARIABLES, SURFACE_VARIABLES, AUXILIARY_VARIABLES = 5, 7, 12
BLOCKS, SPECTRAL_BLOCKS = 10, (0, 5)


@dataclass(frozen=True)
class Size:
    """The blocks work on a Gauss grid of half the resolution."""

    rings: int
    levels: int
    # The channels that an encoder makes of each variable.
    per_level_variable: int = 9
    per_surface_variable: int = 8
    per_auxiliary_variable: int = 3

    @property
    def grid(self) -> tuple[int, int]:
        return self.rings, 2 * (self.rings - 1)

    @property
    def latent_grid(self) -> tuple[int, int]:
        return self.rings // 2, self.rings - 1


SIZES = {
    "full": Size(721, 13),
    "wide": Size(91, 13),
    "medium": Size(91, 3),
    "reduced": Size(91, 2),
    "tiny": Size(17, 2, 2, 1, 1),
}


def _convolve(
    library: ModuleType,
    channels: tuple[int, int],
    shapes: tuple[tuple[int, int], tuple[int, int]],
    grids: tuple[str, str],
    cutoff: float,
    groups: int = 1,
) -> nn.Module:
    return library.DiscreteContinuousConvS2(
        *channels,
        *shapes,
        kernel_shape=(3, 3),
        basis_type="morlet",
        basis_norm_mode="mean",
        groups=groups,
        grid_in=grids[0],
        grid_out=grids[1],
        bias=False,
        theta_cutoff=cutoff,
    )


def _build_encoder(library: ModuleType, size: Size, variables: int, each: int) -> nn.Module:
    channels, cutoff = (variables, each * variables), 2 * math.pi / (size.rings - 1)
    shapes = (size.grid, size.latent_grid)
    return _convolve(library, channels, shapes, (EQUIANGULAR, GAUSS), cutoff, variables)


def _build_decoder(library: ModuleType, size: Size, variables: int, each: int) -> nn.Module:
    channels, cutoff = (each * variables, variables), 2 * math.pi / (size.rings - 1)
    return nn.Sequential(
        library.ResampleS2(*size.latent_grid, *size.grid, GAUSS, EQUIANGULAR),
        _convolve(library, channels, (size.grid,) * 2, (EQUIANGULAR,) * 2, cutoff, variables),
    )


class Block(nn.Module):
    def __init__(
        self,
        library: ModuleType,
        grid: tuple[int, int],
        width: int,
        auxiliary_width: int,
        is_spectral: bool,
    ) -> None:
        super().__init__()
        joint = width + auxiliary_width
        if is_spectral:
            self.convolution = library.SpectralConvS2(grid, grid, joint, joint, 1, GAUSS, GAUSS)
        else:
            cutoff = 4 * math.pi / (grid[0] - 1)
            self.convolution = _convolve(library, (joint,) * 2, (grid,) * 2, (GAUSS,) * 2, cutoff)
        self.mlp = nn.Sequential(
            nn.Conv2d(joint, 2 * joint, 1), nn.GELU(), nn.Conv2d(2 * joint, width, 1)
        )
        # In this unit the state stays finite even if all weights are standard normal, as those of
        # `sphere-run --random-inputs` are.
        self.scale_unit = joint**-1.5
        self.scale = nn.Parameter(torch.full((width, 1, 1), 0.1 / self.scale_unit))

    def forward(self, x: Tensor, auxiliary: Tensor) -> Tensor:
        update = self.mlp(self.convolution(torch.cat([x, auxiliary], 1)))
        return x + self.scale_unit * self.scale * update


class FourCastNet3(nn.Module):
    """One step. A state has the five variables of each level in turn, then seven at the surface.

    The auxiliary input holds what is not forecast: the land, the sun and the noise.
    """

    def __init__(self, library: ModuleType, size: Size) -> None:
        super().__init__()
        level = (library, size, LEVEL_VARIABLES, size.per_level_variable)
        surface = (library, size, SURFACE_VARIABLES, size.per_surface_variable)
        self.level_encoder, self.surface_encoder = _build_encoder(*level), _build_encoder(*surface)
        self.auxiliary_encoder = _build_encoder(
            library, size, AUXILIARY_VARIABLES, size.per_auxiliary_variable
        )
        self.variables = [size.levels * LEVEL_VARIABLES, SURFACE_VARIABLES]
        self.widths = [
            self.variables[0] * size.per_level_variable,
            self.variables[1] * size.per_surface_variable,
        ]
        auxiliary_width = AUXILIARY_VARIABLES * size.per_auxiliary_variable
        self.blocks = nn.ModuleList(
            Block(
                library, size.latent_grid, sum(self.widths), auxiliary_width, i in SPECTRAL_BLOCKS
            )
            for i in range(BLOCKS)
        )
        self.level_decoder, self.surface_decoder = _build_decoder(*level), _build_decoder(*surface)
        self.levels = size.levels
        self.input_shapes = [(sum(self.variables), *size.grid), (AUXILIARY_VARIABLES, *size.grid)]

    def _apply_by_level(self, layer: nn.Module, x: Tensor) -> Tensor:
        batch, _, *grid = x.shape
        y = layer(x.reshape(batch * self.levels, -1, *grid))
        return y.reshape(batch, -1, *y.shape[-2:])

    def forward(self, state: Tensor, auxiliary: Tensor) -> Tensor:
        levels, surface = state.split(self.variables, 1)
        x = torch.cat(
            [self._apply_by_level(self.level_encoder, levels), self.surface_encoder(surface)], 1
        )
        auxiliary = self.auxiliary_encoder(auxiliary)
        for block in self.blocks:
            x = block(x, auxiliary)
        levels, surface = x.split(self.widths, 1)
        return torch.cat(
            [self._apply_by_level(self.level_decoder, levels), self.surface_decoder(surface)], 1
        )
