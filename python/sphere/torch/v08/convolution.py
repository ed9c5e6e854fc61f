"""The DISCO layers, normalised as in 0.8."""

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
    ) -> None:
        if basis_norm_mode not in _NORMS:
            raise ValueError(
                f"unknown basis_norm_mode {basis_norm_mode!r}; 0.8 has {', '.join(_NORMS)}"
            )
        basis, norm = get_filter_basis(kernel_shape, basis_type), _NORMS[basis_norm_mode]
        shapes = (in_channels, out_channels, in_shape, out_shape, kernel_shape)
        super().__init__(*shapes, basis, norm, groups, grid_in, grid_out, bias, theta_cutoff)


class DiscreteContinuousConvS2(_OldConvolution):
    """Centres a filter on each output point."""


class DiscreteContinuousConvTransposeS2(_OldConvolution):
    """Centres a filter on each input point."""

    _is_transposed = True
