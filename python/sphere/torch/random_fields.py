"""Random fields on the sphere, whose power falls with the degree."""

from typing import Any

import torch

from sphere.torch.sht import InverseRealSHT

__all__ = ["GaussianRandomFieldS2"]


class GaussianRandomFieldS2(torch.nn.Module):
    """Draws Gaussian fields of mean zero, with `nlat` rings and `2 * nlat` longitudes.

    A coefficient of the degree `l > 0` is a complex normal draw times
    `sigma * (l (l + 1) / radius**2 + tau**2) ** (-alpha / 2)`. The layer gives the fields of
    torch-harmonics from the same seed. So **they are not isotropic**: the orders above 0 get twice
    their share, and the variance on the equator is about twice that at a pole.

    Args:
        nlat: The number of rings.
        alpha: How fast the coefficients fall with the degree. Larger values give smoother fields.
        tau: The inverse of the length over which a field is correlated.
        sigma: The amplitude, by default `tau ** (alpha - 1)`.
        radius: The radius of the sphere.
        grid: The kind of grid, from those that `sphere.torch` lists.
        dtype: The type of the draws, and so of the fields.

    Attributes:
        sqrt_eig: The factor of each coefficient, as a buffer `[1, lmax, mmax]`.
        mean: The mean of the draws, as a buffer `[1]`.
        var: Their standard deviation, in spite of its name.

    Raises:
        ValueError: If `sigma` is left to its default and `alpha` is at most 1.
    """

    _synthesis: Any = InverseRealSHT
    sqrt_eig: torch.Tensor
    mean: torch.Tensor
    var: torch.Tensor

    def __init__(
        self,
        nlat: int,
        alpha: float = 2.0,
        tau: float = 3.0,
        sigma: float | None = None,
        radius: float = 1.0,
        grid: str = "equiangular",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        if sigma is None and alpha <= 1:
            raise ValueError(f"expected an alpha above 1, or a sigma, but got alpha={alpha}")
        self.nlat = nlat
        self.isht = self._synthesis(nlat, 2 * nlat, grid=grid, norm="four-pi")
        # This is what torch-harmonics calls that norm here.
        self.isht.norm = "backward"

        degrees = torch.arange(self.isht.lmax)[:, None]
        amplitudes = (degrees * (degrees + 1) / radius**2 + tau**2) ** (-alpha / 2)
        amplitudes *= tau ** (alpha - 1) if sigma is None else sigma
        is_kept = (degrees > 0) & (torch.arange(self.isht.mmax) <= degrees)
        self.register_buffer("sqrt_eig", torch.where(is_kept, amplitudes, 0)[None])
        self.register_buffer("mean", torch.zeros(1, dtype=dtype))
        self.register_buffer("var", torch.ones(1, dtype=dtype))

    @property
    def gaussian_noise(self) -> torch.distributions.Normal:
        """The distribution of the real and imaginary parts of the draws."""
        return torch.distributions.Normal(self.mean, self.var)

    def forward(self, N: int, xi: torch.Tensor | None = None) -> torch.Tensor:
        """Returns `N` fields, as `[N, nlat, 2 * nlat]`.

        Args:
            N: The number of fields. It is ignored if `xi` is given.
            xi: Complex draws of your own, `[..., lmax, mmax]`.
        """
        if xi is None:
            pairs = self.gaussian_noise.sample((N, *self.sqrt_eig.shape[1:], 2))
            xi = torch.view_as_complex(pairs[..., 0])
        fields: torch.Tensor = self.isht(xi * self.sqrt_eig)
        return fields
