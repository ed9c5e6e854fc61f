"""`sphere.torch.v092.legendre` with the numbers of torch-harmonics 0.8.0."""

import torch

from sphere.torch.legendre import dlegpoly as _dlegpoly
from sphere.torch.v092.legendre import _precompute_legpoly, clm, legpoly

__all__ = ["_precompute_dlegpoly", "_precompute_legpoly", "clm", "legpoly"]


def _precompute_dlegpoly(
    mmax: int,
    lmax: int,
    t: torch.Tensor,
    norm: str = "ortho",
    inverse: bool = False,
    csphase: bool = True,
) -> torch.Tensor:
    table = _dlegpoly(mmax, lmax, t, norm, inverse, csphase)
    if norm == "schmidt":
        # That release gives the second function the factor of the next degree.
        widths = 2 * torch.arange(lmax, dtype=table.dtype, device=table.device)[:, None] + 1
        table[1] *= (widths / (widths + 2)) ** (-0.5 if inverse else 0.5)
    return table
