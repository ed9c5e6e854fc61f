"""The convolutions of s2cnn, whose results are signals on SO(3).

Each is compiled as one graph, inside which a real signal needs only half of its spectrum.
"""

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
            raise ValueError(
                "a convolution on the sphere cannot raise the bandwidth, "
                f"but b_in is {b_in} and b_out is {b_out}"
            )
        self.nfeature_in, self.nfeature_out = nfeature_in, nfeature_out
        self.b_in, self.b_out, self.grid = b_in, b_out, grid
        self.scaling = self._find_scaling()
        self.kernel = torch.nn.Parameter(
            torch.empty(nfeature_in, nfeature_out, len(grid)).uniform_(-1, 1)
        )
        self.bias = torch.nn.Parameter(torch.zeros(1, nfeature_out, 1, 1, 1))
        method = "s2_convolution" if is_on_sphere else "so3_convolution"
        source, target = (nfeature_in, *[2 * b_in] * self._angles), (nfeature_out, *[2 * b_out] * 3)
        self._define(_write(method, bandwidth=int(b_out), points=grid), source, target)

    def _find_scaling(self) -> float:
        b_in, b_out = self.b_in, self.b_out
        growth = b_out**4 / b_in**2 if self._angles == 2 else (b_out / b_in) ** 3
        return 1 / math.sqrt(len(self.grid) * self.nfeature_in * growth)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Convolves a batch of real signals. The class has the shapes."""
        return self._evaluate(x, self.kernel, self.bias)


class S2Convolution(_Convolution):
    """Correlates signals on the sphere with every rotation of a learned filter.

    The result has a value for each rotation, and so is a signal on SO(3). Rotating a band-limited
    input rotates the output in the same way. The layer matches that of this name in s2cnn.

    It maps `[batch, nfeature_in, 2 * b_in, 2 * b_in]` to `[batch, nfeature_out, n, n, n]`, where
    `n = 2 * b_out`.

    Args:
        nfeature_in: The number of channels of the input.
        nfeature_out: The number of channels of the output.
        b_in: The bandwidth of the input.
        b_out: The bandwidth of the output, which is at most `b_in`.
        grid: The points `(beta, alpha)` at which the filter has its weights, such as those of
            `s2_near_identity_grid`.

    Attributes:
        kernel: The filter's weights, `[nfeature_in, nfeature_out, len(grid)]`.
        bias: The bias, `[1, nfeature_out, 1, 1, 1]`.
        scaling: The fixed factor by which the layer multiplies `kernel`. Changing it has no effect.

    Raises:
        ValueError: If `b_out` is above `b_in`.
    """

    _angles = 2


class SO3Convolution(_Convolution):
    """Correlates signals on SO(3) with every rotation of a learned filter.

    It maps `[batch, nfeature_in, m, m, m]` to `[batch, nfeature_out, n, n, n]`, where
    `m = 2 * b_in` and `n = 2 * b_out`, and matches the layer of this name in s2cnn.

    The arguments and attributes are those of `S2Convolution`, except that `b_out` may be above
    `b_in`, and that `grid` holds rotations `(beta, alpha, gamma)`, such as those of
    `so3_near_identity_grid`.
    """

    _angles = 3


class SO3Shortcut(torch.nn.Module):
    """The skip path of a residual block on SO(3).

    If the channels and the bandwidth stay the same, it returns its input and has no parameters.
    Otherwise it is an `SO3Convolution` whose filter is the identity rotation alone, which mixes the
    channels and lowers the bandwidth. Its arguments and shapes are those of that layer, without
    `grid`.

    Attributes:
        conv: That convolution, or None.

    Raises:
        ValueError: If `b_out` is above `b_in`.
    """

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
        """Returns `conv(x)`, or `x` itself if there is no convolution."""
        y: torch.Tensor = x if self.conv is None else self.conv(x)
        return y
