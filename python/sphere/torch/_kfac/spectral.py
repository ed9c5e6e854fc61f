"""The form of a spectral convolution, which is a linear layer for each degree.

The positions of a degree are its orders. Neighbouring degrees share their factors, in bands.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sphere.torch._formula import read, write_derivative, write_op
from sphere.torch._kfac import factors
from sphere.torch._kfac.form import Form
from sphere.torch._op import evaluate


def split_into_bands(degrees: int, most: int) -> list[slice]:
    """Returns bands that widen geometrically, since spectra tend to fall as a power of the degree.

    The trainer has the same rule, in passes/kfac/SpectralForm.cpp.
    """
    ends = [0]
    for left in range(min(most, degrees), 0, -1):
        first = ends[-1] + 1
        ends.append(max(first, round(first * ((degrees + 1) / first) ** (1 / left)) - 1))
    return [slice(*pair) for pair in itertools.pairwise(ends)]


class SpectralForm(Form):
    """Has a block for each band of each group of channels."""

    has_complex_weight = may_lack_state = True

    def __init__(self, layer: Any, most_bands: int) -> None:
        super().__init__(layer, 4)
        self._groups, inputs, outputs, self._degrees = self.weight.shape
        self._input_rank, self._result_rank = len(layer._source) - 1, len(layer._target) - 1
        self._batched_ranks = {"A": 2 + self._input_rank, "G": 2 + self._result_rank}
        self._bands = split_into_bands(self._degrees, most_bands)
        self.blocks, self.rows = self._groups * len(self._bands), {"A": inputs, "G": outputs}
        grids, size = read(layer._formula)["arguments"], self._degrees
        self._analysis = write_op(
            "sht", result="complex", grid=grids["source"], lmax=size, mmax=size
        )
        self._integral = write_op("integrate", grid=grids["source"])
        synthesis = write_op("isht", result="real", grid=grids["target"])
        self._adjoint_synthesis = write_derivative("pull", synthesis, 1, (0,))

    def list_plain_parameters(self) -> list[str]:
        return ["spectral_bias"] if hasattr(self.layer, "spectral_bias") else []

    def _count_copies(self, like: Tensor) -> Tensor:
        """Returns for how many of the orders from -l to l each coefficient `[l, m]` stands."""
        copies = like.new_full((self._degrees, self._degrees), 2).tril_()
        copies[:, 0] = 1
        # A ring grid has no order that is its own mirror image.
        nyquist = self.layer._target[-1] / 2
        if self._result_rank == 2 and self._degrees > nyquist and nyquist.is_integer():
            copies[int(nyquist) :, int(nyquist)] = 1
        return copies

    def _sum_over_bands(self, coefficients: Tensor, weights: Tensor, side: str) -> Tensor:
        """Returns `[groups, bands, packed]`, the sums of `weights * Re(c c^H)`."""
        parts = torch.view_as_real(coefficients.flatten(0, -4)) * weights.sqrt()[..., None]
        features = parts.unflatten(1, (self._groups, -1)).permute(0, 1, 3, 2, 5, 4).flatten(1, 3)
        count = self._groups * self._degrees
        shape = factors.find_packed_shape(count, self.rows[side])
        means = factors.call("kfac_factor", shape, features, groups=count)
        means = means.unflatten(0, (self._groups, -1))
        return len(features) * torch.stack([means[:, band].sum(1) for band in self._bands], 1)

    def find_input_factor(self, x: Tensor) -> Tensor:
        fields = x.shape[: -self._input_rank]
        coefficients = evaluate(self._analysis, (*fields, self._degrees, self._degrees), x)
        if (bias := getattr(self.layer, "spectral_bias", None)) is not None:
            coefficients += evaluate(self._integral, fields, x)[..., None, None] * bias.detach()[0]
        sums = self._sum_over_bands(coefficients, self._count_copies(x), "A")
        widths = x.new_tensor([band.stop - band.start for band in self._bands])
        return (sums / (len(x) * widths[:, None])).flatten(0, 1)

    def find_error_factor(self, error: Tensor) -> Tensor:
        shape = (*error.shape[: -self._result_rank], self._degrees, self._degrees)
        unread = error.new_zeros(shape, dtype=error.dtype.to_complex())
        # The gradient by a coefficient has a term for each order that it stands for.
        gradients = evaluate(self._adjoint_synthesis, error.shape, unread, error)
        copies = self._count_copies(error)
        sums = self._sum_over_bands(gradients, torch.where(copies > 0, 1 / copies, 0), "G")
        orders = torch.stack([copies[band].sum() for band in self._bands])
        positions = math.prod(shape[1:-3]) * orders
        return (sums * (len(error) / positions[:, None])).flatten(0, 1)

    def precondition(self, g: Tensor, gradients: Sequence[Tensor], a: Tensor) -> list[Tensor]:
        parts = torch.view_as_real(gradients[0].resolve_conj()).to(g)
        g, a = (inverses.unflatten(0, (self._groups, -1)) for inverses in (g, a))
        direction = torch.empty_like(parts)
        for i, band in enumerate(self._bands):
            left = torch.einsum("gji,giolc->gjolc", a[:, i], parts[:, :, :, band])
            direction[:, :, :, band] = torch.einsum("gpo,gjolc->gjplc", g[:, i], left)
        return [torch.view_as_complex(direction)]
