"""A layer that interpolates fields from one grid onto another."""

import math

import torch

from sphere.torch._checks import find_grid, read_grid
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer

__all__ = ["ResampleS2"]


class ResampleS2(Layer):
    """Interpolates fields from one grid onto another.

    Each output point blends the two nearest rings of the input, and then the two nearest
    longitudes. There is no low-pass filter, so a coarser output may alias. A pole that the input
    lacks takes the mean of its nearest ring. The layer has no parameters, and matches that of this
    name in torch-harmonics.

    Args:
        nlat_in: The number of rings of the input.
        nlon_in: The number of longitudes of the input.
        nlat_out: The number of rings of the output.
        nlon_out: The number of longitudes of the output.
        grid_in: The kind of the input's grid, from those that `sphere.torch` lists.
        grid_out: The kind of the output's grid.
        mode: How two neighbours are blended. `"bilinear"` blends them linearly.
            `"bilinear-spherical"` is for fields of angles in radians. It blends along the shorter
            arc between the two angles, and does not wrap the result.

    Raises:
        ValueError: If a grid is unknown.
        NotImplementedError: If the mode is unknown.
    """

    _spherical_mode = "shortest_arc"

    def __init__(
        self,
        nlat_in: int,
        nlon_in: int,
        nlat_out: int,
        nlon_out: int,
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        mode: str = "bilinear",
    ) -> None:
        super().__init__()
        if mode not in ("bilinear", "bilinear-spherical"):
            raise NotImplementedError(
                f"unknown mode {mode!r}; expected bilinear or bilinear-spherical"
            )
        self.nlat_in, self.nlon_in, self.grid_in = nlat_in, nlon_in, grid_in
        self.nlat_out, self.nlon_out, self.grid_out = nlat_out, nlon_out, grid_out
        self.mode = mode
        source, target = (
            find_grid(grid_in, nlat_in, nlon_in),
            find_grid(grid_out, nlat_out, nlon_out),
        )
        blend = mode if mode == "bilinear" else self._spherical_mode
        formula = write_op("resample", source=source, target=target, mode=blend)
        self.skip_resampling = source == target

        (lats_in, _, lons_in), (lats_out, _, lons_out) = read_grid(source), read_grid(target)
        self.expand_poles = bool(lats_out[0] < lats_in[0] or lats_out[-1] > lats_in[-1])
        self.lats_in = torch.tensor(
            [0, *lats_in, math.pi] if self.expand_poles else lats_in, dtype=torch.float64
        )
        self.lons_in, self.lats_out, self.lons_out = map(
            torch.tensor, (lons_in, lats_out, lons_out)
        )
        self._define(formula, (nlat_in, nlon_in), (nlat_out, nlon_out))

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("real", "complex") if self.mode == "bilinear" else ("real",)

    def extra_repr(self) -> str:
        """Returns the layer's shapes, for `print(layer)`."""
        return (
            f"in_shape={(self.nlat_in, self.nlon_in)}, out_shape={(self.nlat_out, self.nlon_out)}"
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Interpolates `x`, of the shape `[..., nlat_in, nlon_in]`.

        In the mode `"bilinear"`, `x` may also be complex.

        Returns:
            A tensor of the shape `[..., nlat_out, nlon_out]`. If the two grids are the same, it is
            `x` itself.
        """
        return x if self.skip_resampling else self._evaluate(x)
