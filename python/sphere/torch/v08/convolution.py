"""The DISCO convolutions, with the defaults and the normalisation of torch-harmonics 0.8."""

from collections.abc import Sequence

from sphere.torch.v08.filter_basis import get_filter_basis
from sphere.torch.v092.disco.convolution import _EvenCutoff

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]

_NORMS = {"none": "none", "individual": "nodal", "mean": "mean", "support": "support"}


class _OldConvolution(_EvenCutoff):
    _rules = "v08"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        kernel_shape: int | Sequence[int],
        basis_type: str = "piecewise linear",
        basis_norm_mode: str = "mean",
        groups: int = 1,
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        bias: bool = True,
        theta_cutoff: float | None = None,
        optimized_kernel: bool = True,
    ) -> None:
        if basis_norm_mode not in _NORMS:
            raise ValueError(
                f"unknown basis_norm_mode {basis_norm_mode!r}; "
                f"torch-harmonics 0.8 has only {', '.join(_NORMS)}"
            )
        basis, norm = get_filter_basis(kernel_shape, basis_type), _NORMS[basis_norm_mode]
        shapes = (in_channels, out_channels, in_shape, out_shape, kernel_shape)
        super().__init__(*shapes, basis, norm, groups, grid_in, grid_out, bias, theta_cutoff)


class DiscreteContinuousConvS2(_OldConvolution):
    """`sphere.torch.DiscreteContinuousConvS2` as it was in torch-harmonics 0.8.

    It differs in these ways:

    - `basis_type` is `"piecewise linear"`, `"morlet"` or `"zernike"`, and cannot be an object.
    - `basis_norm_mode` is `"mean"`, which is the default, `"individual"`, `"support"` or `"none"`.
      `"individual"` is what later releases call `"nodal"`.
    - Normalising adds 1e-9 to the divisor instead of clamping it, `"none"` leaves out the
      quadrature weights too, and the Zernike functions do not have unit norm.
    - The default `theta_cutoff` is `π / (nlat - 1)` for the output's `nlat`, on every kind of grid.
    - There is no argument `fused`.
    """


class DiscreteContinuousConvTransposeS2(_OldConvolution):
    """`sphere.torch.DiscreteContinuousConvTransposeS2` as it was in torch-harmonics 0.8.

    It differs as this module's `DiscreteContinuousConvS2` does, except that the default
    `theta_cutoff` takes the input's `nlat`.
    """

    _is_transposed = True
