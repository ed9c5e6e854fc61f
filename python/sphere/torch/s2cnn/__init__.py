"""The layers, transforms and kernel grids of s2cnn, for networks that commute with rotations.

They have s2cnn's arguments, layouts and numbers, and this one module holds the names of `s2cnn`,
`s2cnn.soft` and their submodules. SO(3) is the set of all rotations, each written as
`Rz(alpha) Ry(beta) Rz(gamma)`. A *bandwidth* of `b` means the degrees `l < b`.

- A *signal* of the bandwidth `b` has `2b` samples of each angle. On the sphere it ends in the axes
  `[beta, alpha]`, and on SO(3) in `[beta, alpha, gamma]`. `s2_soft_grid` and `so3_soft_grid` list
  those points.
- A *spectrum* holds a signal's coefficients, and has the shape `[length, ..., 2]`. On the sphere
  the length is `b**2`, and the degree `l` and order `m` are at `l**2 + l + m`. On SO(3) the length
  is `b * (4 * b**2 - 1) // 3`, and the orders `m` and `n` are at
  `l * (4 * l**2 - 1) // 3 + (l + m) * (2 * l + 1) + l + n`.
- A complex number is a last axis of extent 2 in a real tensor, and not a complex type.

Everything here is differentiable. An input of the wrong shape raises `RuntimeError`.
"""

from sphere.so3 import (
    s2_equatorial_grid,
    s2_near_identity_grid,
    s2_soft_grid,
    so3_equatorial_grid,
    so3_near_identity_grid,
    so3_soft_grid,
)
from sphere.torch.s2cnn._functions import (
    S2_fft_real,
    S2_ifft_real,
    SO3_fft_real,
    SO3_ifft_real,
    s2_fft,
    s2_ifft,
    s2_mm,
    s2_rft,
    so3_fft,
    so3_ifft,
    so3_integrate,
    so3_mm,
    so3_rfft,
    so3_rft,
    so3_rifft,
    so3_rotation,
)
from sphere.torch.s2cnn._layers import S2Convolution, SO3Convolution, SO3Shortcut

__all__ = [
    "S2Convolution",
    "S2_fft_real",
    "S2_ifft_real",
    "SO3Convolution",
    "SO3Shortcut",
    "SO3_fft_real",
    "SO3_ifft_real",
    "s2_equatorial_grid",
    "s2_fft",
    "s2_ifft",
    "s2_mm",
    "s2_near_identity_grid",
    "s2_rft",
    "s2_soft_grid",
    "so3_equatorial_grid",
    "so3_fft",
    "so3_ifft",
    "so3_integrate",
    "so3_mm",
    "so3_near_identity_grid",
    "so3_rfft",
    "so3_rft",
    "so3_rifft",
    "so3_rotation",
    "so3_soft_grid",
]
