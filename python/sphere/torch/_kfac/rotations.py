"""The form of s2cnn's convolutions, whose positions are the rotations of the output's grid.

Feature `(i, p)` is input `i` correlated with point `p` of the kernel alone. The features are never
computed: by Parseval's identity, A is a sum over the degrees of products of two small moments, one
of the input's spectrum and one of the points' spectra.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sphere.torch._formula import read
from sphere.torch._kfac import factors
from sphere.torch._kfac.form import Form
from sphere.torch.s2cnn import _functions as transforms


def _find_moments(block: Tensor) -> Tensor:
    """Sums `x[m, k, n, i] conj(x[m, q, n, j])` over `m` and `n`, into `[(k, q, part), (i, j)]`."""
    moments = torch.einsum("mkni,mqnj->kqij", block, block.conj())
    return torch.stack([moments.real, moments.imag], 2).flatten(0, 2).flatten(1)


class RotationForm(Form):
    weight_name = "kernel"
    may_lack_state = True

    def __init__(self, layer: Any) -> None:
        super().__init__(layer, 2 + layer._angles)
        inputs, outputs, points = self.weight.shape
        self.blocks, self.rows = 1, {"A": inputs * points + (self.bias is not None), "G": outputs}

    def _find_spectra(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the spectra `[length, samples, inputs]` and `[length, 1, points]`.

        They are in f64, since A is no square here, and rounding could make it indefinite.
        """
        angles, arguments = self.layer._angles, read(self.layer._formula)["arguments"]
        bandwidth, points = arguments["bandwidth"], arguments["points"]
        each_alone = torch.eye(len(points), dtype=torch.float64, device=x.device)[None]
        transform = transforms.s2_rft if angles == 2 else transforms.so3_rft
        of_points = transform(each_alone * self.layer._find_scaling(), bandwidth, points)
        of_input = transforms._analyse(angles, x, True, False, bandwidth).double()
        return torch.view_as_complex(of_input), torch.view_as_complex(of_points)

    def find_input_factor(self, x: Tensor) -> Tensor:
        spectra = self._find_spectra(x)
        inputs, _, points = self.weight.shape
        sums = spectra[0].real.new_zeros(inputs**2, points**2)
        start, bandwidth = 0, self.layer._target[-1] // 2
        for size in range(1, 2 * bandwidth, 2):
            length = size ** (self.layer._angles - 1)
            blocks = (each[start : start + length].unflatten(0, (size, -1)) for each in spectra)
            of_input, of_points = map(_find_moments, blocks)
            sums.addmm_(of_input.T, of_points, alpha=size / len(x))
            start += length
        square = sums.view(inputs, inputs, points, points).transpose(1, 2)
        square = square.reshape(inputs * points, -1)
        if self.bias is not None:
            # The mean of a signal is its coefficient of degree 0.
            means = torch.outer(*(each[0].real.mean(0) for each in spectra)).flatten()
            square = torch.nn.functional.pad(square, (0, 1, 0, 1), value=1)
            square[:-1, -1] = means
        return (factors.pack(square[None]) * (2 * bandwidth) ** 3).to(x.dtype)

    def find_error_factor(self, error: Tensor) -> Tensor:
        return factors.call("kfac_factor", self.find_shapes("G")["avg"], error, errors=True)

    def precondition(self, g: Tensor, gradients: Sequence[Tensor], a: Tensor) -> list[Tensor]:
        kernel, *bias = super().precondition(g, [gradients[0].transpose(0, 1), *gradients[1:]], a)
        return [kernel.transpose(0, 1), *bias]
