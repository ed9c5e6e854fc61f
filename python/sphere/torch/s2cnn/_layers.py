"""The convolutions onto SO(3). Each is compiled as one graph, which keeps only half spectra."""

import math

import torch

from sphere._attributes import Points
from sphere.torch._layer import Layer
from sphere.torch.s2cnn._functions import _write


class _Convolution(Layer):
    _angles: int

    def __init__(
        self, nfeature_in: int, nfeature_out: int, b_in: int, b_out: int, grid: Points
    ) -> None:
        super().__init__()
        is_on_sphere = self._angles == 2
        if is_on_sphere and b_out > b_in:
            raise ValueError(f"b_out is {b_out}, but a signal on the sphere has only b_in = {b_in}")
        self.nfeature_in, self.nfeature_out = nfeature_in, nfeature_out
        self.b_in, self.b_out, self.grid = b_in, b_out, grid
        growth = b_out**4 / b_in**2 if is_on_sphere else (b_out / b_in) ** 3
        self.scaling = 1 / math.sqrt(len(grid) * nfeature_in * growth)
        self.kernel = torch.nn.Parameter(
            torch.empty(nfeature_in, nfeature_out, len(grid)).uniform_(-1, 1)
        )
        self.bias = torch.nn.Parameter(torch.zeros(1, nfeature_out, 1, 1, 1))
        method = "s2_convolution" if is_on_sphere else "so3_convolution"
        source, target = (nfeature_in, *[2 * b_in] * self._angles), (nfeature_out, *[2 * b_out] * 3)
        self._define(_write(method, bandwidth=int(b_out), points=grid), source, target)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._evaluate(x, self.kernel, self.bias)


class S2Convolution(_Convolution):
    """From [batch, features, beta, alpha] to [batch, features, beta, alpha, gamma]."""

    _angles = 2


class SO3Convolution(_Convolution):
    """Between signals [batch, features, beta, alpha, gamma]."""

    _angles = 3


class SO3Shortcut(torch.nn.Module):
    """The skip path of a residual block: the identity, or a convolution of one point."""

    def __init__(self, nfeature_in: int, nfeature_out: int, b_in: int, b_out: int) -> None:
        super().__init__()
        if b_out > b_in:
            raise ValueError(f"a shortcut cannot raise the bandwidth from {b_in} to {b_out}")
        changes = (nfeature_in, b_in) != (nfeature_out, b_out)
        self.conv = (
            SO3Convolution(nfeature_in, nfeature_out, b_in, b_out, ((0, 0, 0),))
            if changes
            else None
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = x if self.conv is None else self.conv(x)
        return y
